"""A sentence encoder's vectors, kept with their graph so that later jobs on it need not encode again."""

import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import torch

from app.errors import DiskFull, NotFound
from app.store import blobs, graphs
from app.store.database import Database, patiently, serialize
from gerdq_core.base.arrays import FloatArray, TextArray
from gerdq_core.features import sentences


@dataclass(frozen=True)
class KeptVectors:
    """An `Embed` that looks among the graph's files first. They go when the graph is deleted."""

    db: Database
    graph_id: str
    embed: sentences.Embed = field(default_factory=sentences.KeptEncoder)

    def __call__(self, encoder: str, texts: TextArray, device: torch.device) -> FloatArray:
        probe = self.embed(encoder, sentences.PROBE, device)
        if texts is sentences.PROBE:
            return probe
        key = json.dumps([encoder, probe.round(3).tolist(), *texts])
        name = f"vectors-{hashlib.sha256(key.encode()).hexdigest()[:32]}.npy"
        try:
            return patiently(lambda: np.load(blobs.find(self.db, self.graph_id, name).open(), allow_pickle=False))
        except NotFound:
            vectors = self.embed(encoder, texts, device)
        with suppress(DiskFull):
            patiently(lambda: self._keep(name, vectors))
        return vectors

    def _keep(self, name: str, vectors: FloatArray) -> None:
        with blobs.Draft(self.db) as draft:
            with draft.create(name) as file:
                np.save(file, vectors, allow_pickle=False)
            with self.db.write() as tx:
                serialize(tx)
                graphs.get(tx, self.graph_id)
                draft.attach(tx, graph_id=self.graph_id)

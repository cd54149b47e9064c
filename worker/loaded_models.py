"""The models that one process holds: as many as its memory budget allows, the least lately used going first."""

import logging
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from cachetools import LRUCache

from app.errors import NotFound
from app.settings import Settings
from app.store import blobs, inputs, jobs, results
from app.store.cache import Cache
from app.store.database import Database
from app.store.layers import StoredGraph
from gerdq_core import preflight
from gerdq_core.base.arrays import FloatArray, TextArray
from gerdq_core.compute.runtime import memory_errors_explained
from gerdq_core.data.graph import Graph
from gerdq_core.data.labels import NO_LABEL
from gerdq_core.data.model_file import ModelFile
from gerdq_core.errors import InputError, ResourceError
from gerdq_core.features.sentences import Embed, KeptEncoder
from gerdq_core.pipeline.explainer import Explainer
from gerdq_core.pipeline.online import Predictor
from worker.answers import Served
from worker.vectors import KeptVectors

_REFUSALS_KEPT = 1000
log = logging.getLogger(__name__)


@dataclass
class _Embedding:
    """Stored vectors for the graph's own texts, and after that the encoder alone: a prediction stores nothing."""

    current: Embed

    def __call__(self, encoder: str, texts: TextArray, device: torch.device) -> FloatArray:
        return self.current(encoder, texts, device)


class LoadedModels:
    """One model loads at a time, on a thread of its own, so that calls to the others go on."""

    def __init__(self, db: Database, settings: Settings) -> None:
        self._db, self._settings, self._budget = db, settings, settings.model_memory()
        self._loader, self._lock = ThreadPoolExecutor(1), threading.Lock()
        self._loading: dict[str, Future[Served]] = {}
        self._loaded: LRUCache[str, Future[Served]] = LRUCache(self._budget, lambda model: model.result().nbytes)
        self._refused: LRUCache[str, str] = LRUCache(_REFUSALS_KEPT)

    def get(self, job_id: str) -> Future[Served]:
        with self._lock:
            if model := self._loaded.get(job_id) or self._loading.get(job_id):
                return model
            model = Future()
            if job_id in self._refused:
                model.set_exception(InputError(self._refused[job_id]))
            else:
                self._loading[job_id] = model
                self._loader.submit(self._keep, job_id, model)
            return model

    def drop_deleted(self) -> None:
        with self._lock:
            held = list(self._loaded)
        for job_id in held:
            try:
                with self._db.read() as tx:
                    jobs.get(tx, job_id)
            except NotFound:
                with self._lock:
                    self._loaded.pop(job_id, None)

    def _keep(self, job_id: str, model: Future[Served]) -> None:
        started, refusal = time.monotonic(), None
        try:
            with memory_errors_explained():
                model.set_result(self._load(job_id))
            facts = {"job_id": job_id, "seconds": round(time.monotonic() - started, 3)}
            log.info("model loaded (%.1f MiB)", model.result().nbytes / 2**20, extra=facts)
        except Exception as error:
            # Neither the job nor the settings can change, so another try would only cost time. Free memory can.
            if isinstance(error, InputError) or (isinstance(error, ResourceError) and error.__cause__ is None):
                refusal = str(error)
            model.set_exception(error)
        with self._lock:
            del self._loading[job_id]
            if refusal:
                self._refused[job_id] = refusal
            elif model.exception() is None:
                self._loaded[job_id] = model

    def _load(self, job_id: str) -> Served:
        with self._db.read() as tx:
            job, fitted = jobs.get(tx, job_id), jobs.get_fitted(tx, job_id)
        model = ModelFile.load(blobs.find(self._db, fitted.id, results.FILES["model"]).open())
        preflight.check_online(model)
        self._settings.require_text_encoder(model.config.get("text_encoder"))
        stored = StoredGraph.open(self._db, job.graph_id)
        self._require_room(job_id, "graph", stored.bytes)
        embed = _Embedding(KeptVectors(self._db, job.graph_id, encoder := KeptEncoder()))
        predictor = Predictor(
            model, stored.graph(), inputs.labels(self._db, job) if model.is_timeline else None, embed=embed
        )
        embed.current = encoder
        self._require_room(job_id, "loaded model", predictor.nbytes)
        return Served(job_id, predictor, partial(self._graph, job), partial(self._explainer, job, fitted))

    def _graph(self, job: jobs.Job) -> Graph:
        return StoredGraph.open(self._db, job.graph_id).graph()

    def _explainer(self, job: jobs.Job, fitted: jobs.Job, predictor: Predictor) -> Explainer:
        """The labels that the model learned from are those of the job that fitted it."""
        own, source = (results.JobResults(self._db, Cache(1), each) for each in (job, fitted))
        previous = np.array([source.positions().get(node, -1) for node in own.node_ids()])
        given = np.append(source.predictions().given, NO_LABEL)[previous]
        return Explainer(predictor, self._graph(job), own.predictions(), given)

    def _require_room(self, job_id: str, what: str, size: int) -> None:
        if size > self._budget:
            raise ResourceError(
                f"The {what} of job {job_id} takes {size:,} bytes, and all models may take {self._budget:,}; "
                "raise GERDQ_MODEL_MEMORY_BYTES, or score a version of the graph with POST /jobs/score."
            )

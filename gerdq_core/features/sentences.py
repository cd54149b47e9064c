"""Text columns as the vectors of a pretrained sentence encoder, by sentence-transformers (Reimers & Gurevych, 2019)."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import torch

from gerdq_core.base.arrays import FloatArray, StateDict, TextArray
from gerdq_core.base.quoting import listing, quoted
from gerdq_core.data.graph import Graph
from gerdq_core.errors import InputError, ResourceError
from gerdq_core.features.embedding import unit_rows

Embed = Callable[[str, TextArray, torch.device], FloatArray]
"""Gives [len(texts), W] vectors from an encoder's name and distinct texts."""
PROBE = np.array(["A payment of 120 was refunded to the new account on Friday."], object)
"""This sentence's vector is an encoder's fingerprint: other files under the same name give another."""


def embed(encoder: str, texts: TextArray, device: torch.device) -> FloatArray:
    """Run the model of that hub name or folder. Its weights must be safetensors, and none of its code is run."""
    return KeptEncoder()(encoder, texts, device)


class KeptEncoder:
    """An `Embed` that loads each model once."""

    def __init__(self) -> None:
        self._models: dict[tuple[str, torch.device], Any] = {}

    def __call__(self, encoder: str, texts: TextArray, device: torch.device) -> FloatArray:
        if (encoder, device) not in self._models:
            self._models[encoder, device] = _load(encoder, device)
        return np.asarray(self._models[encoder, device].encode(texts.tolist(), show_progress_bar=False), np.float32)


def _load(encoder: str, device: torch.device) -> Any:
    # For a hub model without safetensors, transformers would take the weights from an unreviewed conversion.
    os.environ["DISABLE_SAFETENSORS_CONVERSION"] = "true"
    try:
        from sentence_transformers import SentenceTransformer
    except ImportError as error:
        advice = 'run pip install ".[text]" in the project\'s folder, where the job runs'
        raise ResourceError(
            f"text_encoder needs an extra: {advice}. Importing it gave {quoted(str(error), 200)}."
        ) from error
    try:
        return SentenceTransformer(
            encoder, device=str(device), trust_remote_code=False, model_kwargs={"use_safetensors": True}
        )
    except (OSError, ValueError) as error:
        raise InputError(f"The text encoder {quoted(encoder)} cannot be loaded: {quoted(str(error), 300)}.") from error


@dataclass(frozen=True, eq=False)
class Sentences:
    """Each of `columns` as a unit vector about its mean in the fitted graph, `centre` [len(columns), W].

    A blank text gives zeros.
    """

    encoder: str
    columns: tuple[str, ...]
    centre: FloatArray
    embed: Embed = embed
    device: torch.device = torch.device("cpu")
    probe: FloatArray | None = None
    _made: WeakKeyDictionary[Graph, FloatArray] = field(default_factory=WeakKeyDictionary)

    @staticmethod
    def fit(graph: Graph, encoder: str, embed: Embed, device: torch.device) -> "Sentences":
        columns = tuple(name for name, texts in graph.texts.items() if any(map(str.strip, texts)))
        if not columns:
            raise InputError("text_encoder is set, but the graph has no text; upload it with text_columns.")
        vectors = _vectors(graph, columns, encoder, embed, device)
        fitted = Sentences(encoder, columns, np.nanmean(vectors, axis=0), embed, device, embed(encoder, PROBE, device))
        fitted._made[graph] = fitted._centred(vectors)
        return fitted

    @property
    def names(self) -> tuple[str, ...]:
        """A name for each column of `transform`."""
        return tuple(f"{column}[{k}]" for column in self.columns for k in range(self.centre.shape[1]))

    def transform(self, graph: Graph) -> FloatArray:
        """Compute [N, len(names)], once for each graph."""
        if absent := [column for column in self.columns if column not in graph.texts]:
            raise InputError(
                f"The graph lacks text that the model was fitted on: {listing(absent)}. Upload it with text_columns."
            )
        if graph not in self._made:
            self._made[graph] = self._centred(_vectors(graph, self.columns, self.encoder, self.embed, self.device))
        return self._made[graph]

    def state(self) -> StateDict:
        return {"columns": np.array(self.columns, str), "centre": self.centre} | (
            {} if self.probe is None else {"probe": self.probe}
        )

    def share(self, graph: Graph, other: Graph) -> None:
        """Give another graph with the same texts this one's vectors."""
        self._made[other] = self.transform(graph)

    def check(self) -> None:
        found = self.embed(self.encoder, PROBE, self.device)
        is_alike = found.shape[1] == self.centre.shape[1]
        if not is_alike or (
            self.probe is not None and np.abs(found - self.probe).max() > 0.01 * np.abs(self.probe).max()
        ):
            raise InputError(
                f"The text encoder {quoted(self.encoder)} is no longer the one that the model was fitted on; "
                "restore its files, or train again."
            )

    def _centred(self, vectors: FloatArray) -> FloatArray:
        rows = unit_rows(np.nan_to_num(vectors - self.centre).reshape(-1, vectors.shape[2]))
        return rows.reshape(len(vectors), -1) / np.float32(np.sqrt(len(self.columns)))


def _vectors(graph: Graph, columns: tuple[str, ...], encoder: str, embed: Embed, device: torch.device) -> FloatArray:
    """Encode each distinct text once: [N, len(columns), W], with NaN for a blank."""
    texts = np.array([[text.strip() for text in graph.texts[column]] for column in columns], object).T
    distinct, position = np.unique(texts, return_inverse=True)
    return np.where((distinct == "")[:, None], np.nan, embed(encoder, distinct, device))[position.reshape(texts.shape)]

"""Predictions for a few nodes at a time, from a model that is loaded once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any

import lightgbm
import numpy as np
import torch

from gerdq_core import preflight
from gerdq_core.base.arrays import BoolArray, FloatArray
from gerdq_core.base.quoting import listing, quoted
from gerdq_core.base.sizes import held_bytes
from gerdq_core.base.times import micros
from gerdq_core.compute.runtime import memory_errors_explained
from gerdq_core.config import time_of
from gerdq_core.data.graph import Graph
from gerdq_core.data.labels import Labels
from gerdq_core.data.model_file import ModelFile
from gerdq_core.data.predictions import Predictions
from gerdq_core.errors import InputError
from gerdq_core.features import sentences
from gerdq_core.formats.new_nodes.rows import Patch, Row, RowReader
from gerdq_core.formats.new_nodes.scores import SCORE_KEYS, logits_of
from gerdq_core.formats.new_nodes.tables import as_rows, listed
from gerdq_core.pipeline.loaded import LoadedSnapshot, LoadedTimeline

if TYPE_CHECKING:
    import pandas as pd

_MEASURED: dict[type, Any] = {
    RowReader: RowReader.__sizeof__,
    lightgbm.Booster: lambda booster: len(booster.model_to_string()),
    **dict.fromkeys((torch.Tensor, torch.nn.Parameter), lambda tensor: tensor.nbytes),
}


@dataclass(frozen=True, eq=False, repr=False)
class Answer:
    """The `predictions` for the nodes `ids`, in the order given. `warnings` name the values that were not read."""

    ids: tuple[str, ...]
    predictions: Predictions
    warnings: tuple[str, ...]
    patch: Patch

    def __repr__(self) -> str:
        return f"<Answer for {listing(self.ids)}>"

    def rows(self) -> list[dict[str, Any]]:
        """Give a dict for each node. One of a type that gets no class has None for all but its id."""
        return self.predictions.rows(self.ids)

    def frame(self) -> "pd.DataFrame":
        """Give the columns of a job's predictions."""
        from gerdq_core.reporting.tables import predictions_table

        return predictions_table(np.array(self.ids, object), self.predictions).to_pandas()


class Predictor:
    """A model and what it keeps of its graph. `predict` changes nothing, so threads can share one."""

    @memory_errors_explained()
    def __init__(
        self, model: ModelFile, graph: Graph, labels: Labels | None = None, *, embed: sentences.Embed | None = None
    ) -> None:
        """Run the model once over `graph`: the fitted one, or a newer version. A timeline also has `labels`."""
        preflight.check_online(model)
        graph = graph.spelt_as(model.schema)
        self._schema = model.schema
        self._classes, self._takes_scores, self._layout = model.classes, model.takes_scores, graph.schema.layout
        self._types, self.reader = graph.node_type_names, RowReader(graph, model.is_timeline)
        self.loaded: LoadedSnapshot | LoadedTimeline
        if model.is_timeline:
            self.loaded = LoadedTimeline(model, graph, labels or Labels.empty(len(graph.node_ids)))
        else:
            self.loaded = LoadedSnapshot(model, graph, embed or sentences.KeptEncoder())
        self.warnings = self.loaded.warnings

    @property
    def takes_scores(self) -> bool:
        return self._takes_scores

    def as_spelt(self, graph: Graph) -> Graph:
        return graph.spelt_as(self._schema)

    @cached_property
    def nbytes(self) -> int:
        """The memory that it holds. It keeps neither the graph nor the model file."""
        return held_bytes(self, _MEASURED)

    def predict(
        self,
        nodes: "Sequence[Row] | pd.DataFrame" = (),
        edges: "Sequence[Row] | pd.DataFrame" = (),
        *,
        tables: "Mapping[str, Sequence[Row] | pd.DataFrame] | None" = None,
        as_of: str | date | None = None,
    ) -> Answer:
        """Predict new `nodes`, with their `edges` to the graph's nodes or to each other. Rows have the upload's keys.

        For the model of a calibrate job, each node also has `logits` or `probs`, by class. On a timeline the nodes may
        be the graph's own, and are predicted `as_of` a time, by default now. A graph that was made from `tables` takes
        more of their rows.
        """
        nodes, edges, time = listed(nodes), listed(edges), time_of(as_of)
        if self._layout:
            given = {name: listed(rows) for name, rows in (tables or {}).items()}
            nodes, edges = as_rows(
                self._layout, nodes, edges, given, self.reader, self.loaded.born, self.loaded.targets.types
            )
        elif tables:
            raise InputError("This graph was not made from tables with keys; give nodes and edges.")
        patch = self.reader.read(nodes, edges, SCORE_KEYS if self._takes_scores else ())
        target = self._target(patch.nodes)
        if isinstance(self.loaded, LoadedTimeline):
            found = self.loaded.predict(patch, target, micros(datetime.now(UTC)) if time is None else time)
        else:
            found = self.loaded.predict(patch, target, self._logits(nodes, target), time)
        if not np.isfinite(found.probs).all() or not np.isfinite(found.p_unknown).all():
            raise InputError("Some values or weights are too large for the model; give them in the graph's units.")
        return Answer(patch.ids, found, patch.warnings, patch)

    def _logits(self, nodes: Sequence[Row], target: BoolArray | None) -> FloatArray | None:
        if not self._takes_scores:
            return None
        logits = np.zeros((len(nodes), len(self._classes)))
        for k in range(len(nodes)) if target is None else np.flatnonzero(target).tolist():
            logits[k] = logits_of(nodes[k], self._classes, f"nodes[{k}]")
        return logits

    def _target(self, new: Graph) -> BoolArray | None:
        """Mark the new nodes that get a class. A few nodes cannot show whether an unseen type should."""
        targets = self.loaded.targets
        if new.node_type is None or not targets.types or not targets.left_out:
            return None
        if unseen := new.node_type_names[len(self._types) :]:
            raise InputError(
                f"The graph has no node of type {quoted(unseen[0])}; give one of {listing(self._types)}, "
                "or score a new version of the graph."
            )
        return np.isin(new.node_type_names, targets.types)[new.node_type]

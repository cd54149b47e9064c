"""A snapshot's dates, read as ages. A newer graph's are moved back by the time that has passed since the fitted one."""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from gerdq_core.base.times import DAY, NO_TIME, Times, newest, written
from gerdq_core.data.graph import Graph
from gerdq_core.data.model_file import ModelFile
from gerdq_core.errors import InputError

_EDGES = ""


def clock_of(graph: Graph) -> tuple[str | None, int | None]:
    """Choose what tells when the graph stood: its edges' time, or else the date that is latest. Also give that time."""
    clocks = {_EDGES: graph.edge_time} if graph.edge_time is not None else graph.times
    found = {name: time for name, times in clocks.items() if (time := _present(times)) is not None}
    return max(found.items(), key=lambda item: item[1], default=(None, None))


def elapsed(graph: Graph, model: ModelFile, as_of: int | None = None) -> int:
    """Find the time from the fitted graph to this one, or to `as_of`."""
    if as_of is not None and as_of < newest(graph.edge_time):
        raise InputError(
            f"The graph has edges up to {written(newest(graph.edge_time))}, and this model reads them all, so it "
            "cannot "
            f"predict as of {written(as_of)}. Give the labels a time, and train on the timeline."
        )
    times = graph.edge_time if model.clock == _EDGES else graph.times.get(model.clock or "")
    if model.as_of is None or times is None or (present := _present(times)) is None:
        return 0
    # Both ends are measured alike, or the fitted graph itself would seem to have aged.
    return present - model.as_of + (0 if as_of is None else as_of - newest(times))


def aged(graph: Graph, by: int) -> Graph:
    def moved(values: sp.csr_array, names: tuple[str, ...], dates: tuple[str, ...]) -> sp.csr_array:
        shift = (np.isin(names, dates) * (by / DAY)).astype(np.float32)
        return sp.csr_array((values.data - shift[values.indices], values.indices, values.indptr), values.shape)

    if by and graph.dates and graph.feature_names:
        graph = replace(graph, features=moved(graph.features, graph.feature_names, graph.dates))
    if by and graph.edge_dates and graph.edge_features is not None:
        graph = replace(graph, edge_features=moved(graph.edge_features, graph.edge_feature_names, graph.edge_dates))
    return graph


def _present(times: Times) -> int | None:
    """The latest time but a few, so that one wrong date ages nothing."""
    known = times[(times != NO_TIME) & (times <= newest(times))]
    place = len(known) - 1 - min(len(known) // 20, 3 + len(known) // 10_000)
    return int(np.partition(known, place)[place]) if len(known) else None

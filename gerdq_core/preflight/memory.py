"""An estimate of a job's peak memory, from counts alone."""

import psutil

from gerdq_core.config import JobConfig
from gerdq_core.data.graph import GraphSize
from gerdq_core.errors import ResourceError
from gerdq_core.methods import BACKBONES, MOST_TABULAR_CLASSES, BackboneEntry, candidates

_PROCESS = 600 * 2**20
_PER_EDGE_ROW = 100
_PER_FEATURE_VALUE = 24
_PER_NODE = 600
_PER_NODE_AND_CLASS = 80
_ENCODER, _PER_ENCODED_NODE = 500 * 2**20, 10_000
"""For one text column and a small model, with vectors of 384."""
_COMPONENTS = 64
_MOST_COLUMNS, _OF_EDGES, _MOST_SPREAD = 100, 12, 96
_GIB = 2**30


def estimate_bytes(size: GraphSize, classes: int, labelled: int, config: JobConfig | None) -> tuple[int, int]:
    """Estimate what the graph itself takes in a job, and what training adds."""
    graph = _PROCESS + _PER_EDGE_ROW * size.edge_rows + _PER_FEATURE_VALUE * size.feature_values
    graph += size.nodes * (_PER_NODE + _PER_NODE_AND_CLASS * classes)
    if config is None:
        return graph, 0
    hidden = config.training.hidden or 128
    degree = min(2 * size.edge_rows / size.nodes, config.training.max_neighbours or size.nodes)
    training, entries = 0.0, _entries(config)
    if entries[0].has_gcn:
        training = 16 * hidden * min(size.nodes, labelled * (1 + degree)) + 8 * hidden * size.nodes
    elif entries[0].autograd_bytes:
        # Autograd keeps every layer's activations, and attention keeps them for each edge too.
        training = 128 * hidden * size.nodes + entries[0].autograd_bytes * size.edge_rows
    if any(entry.smoothed for entry in entries):
        # Three views of every node in float32, and of the labelled ones twice more, in float64.
        training += 12 * min(size.features or _COMPONENTS, _COMPONENTS) * (size.nodes + 4 * labelled)
    if entries[0].tabular or (any(entry.tabular for entry in entries) and classes <= MOST_TABULAR_CLASSES):
        training = max(training, _tables(size, classes, labelled))
    if config.text_encoder is not None:
        training += _ENCODER + _PER_ENCODED_NODE * size.nodes
    return graph, int(training + 40 * hidden * size.features)


def _tables(size: GraphSize, classes: int, labelled: int) -> int:
    """Estimate what a tabular backbone takes: each node's record three times, its summaries, and the paths."""
    record = min(size.features, _MOST_COLUMNS) + _OF_EDGES
    summaries = record + 6 * min(record, _MOST_SPREAD)
    for_a_node = 4 * record + 12 * min(record, _MOST_SPREAD) + 32 * classes
    for_a_label = 24 * (summaries + 8 * classes)
    return (
        min(4 * summaries * size.nodes, _GIB) + for_a_node * size.nodes + for_a_label * labelled + 90 * size.edge_rows
    )


def require_memory(size: GraphSize, classes: int, labelled: int, config: JobConfig | None, memory: int | None) -> None:
    graph, training = estimate_bytes(size, classes, labelled, config)
    if memory is None or graph + training <= memory:
        return
    advice = "upload fewer nodes, edges or features"
    if config is not None and graph < memory:
        is_gcn = _entries(config)[0].has_gcn
        advice = "set training.max_neighbours or lower training.hidden" if is_gcn else 'set backbone to "gcn"'
        if is_gcn and len(_entries(config)) > 1:
            advice = f'set backbone to "gcn", {advice}'
    raise ResourceError(
        f"This job needs about {(graph + training) / _GIB:.1f} GiB of memory, and {memory / _GIB:.1f} GiB is "
        f"available; {advice}, or give the worker more memory."
    )


def _entries(config: JobConfig) -> list[BackboneEntry]:
    return [BACKBONES[name] for name in candidates(config.backbone, config.preset)]


def available_memory() -> int:
    """Add what this process holds, and what the machine could still give it."""
    return int(psutil.virtual_memory().available + psutil.Process().memory_info().rss)

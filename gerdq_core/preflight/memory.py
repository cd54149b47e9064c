"""An estimate of a job's peak memory: what it holds throughout, and the largest of its steps.

The figures are bytes, fitted to the peaks that `benchmarks/scale.py` prints.
"""

import psutil

from gerdq_core.config import JobConfig
from gerdq_core.data.graph import GraphSize
from gerdq_core.errors import ResourceError
from gerdq_core.preflight.workload import Workload

_PROCESS = 600 * 2**20
_ENCODER, _PER_ENCODED_NODE = 500 * 2**20, 10_000
"""For one text column and a small model, with vectors of 384."""
_GREEDY_EDGES, _PREDICTED_ROWS = 1 << 15, 1 << 14
"""What a Q network and a tabular backbone take at once."""
_GIB = 2**30


def estimate_bytes(work: Workload) -> int:
    return sum(_estimate(work))


def require_memory(size: GraphSize, classes: int, labelled: int, config: JobConfig | None, memory: int | None) -> None:
    """Refuse a job that cannot fit even at its least. The job itself checks again before it goes further."""
    require_room(Workload.of_fitting(size, classes, labelled, config).at_least(), memory)


def require_room(work: Workload, memory: int | None) -> None:
    """Refuse a job that needs more than `memory` bytes, and name the settings that would help."""
    graph, added = _estimate(work)
    if memory is None or graph + added <= memory:
        return
    advice = _advice(work) if work.labelled and graph < memory else "upload fewer nodes, edges or features"
    raise ResourceError(
        f"This job needs about {(graph + added) / _GIB:.1f} GiB of memory, and {memory / _GIB:.1f} GiB is "
        f"available; {advice}, or give the worker more memory."
    )


def available_memory() -> int:
    """Add what this process holds, and what the machine could still give it."""
    return int(psutil.virtual_memory().available + psutil.Process().memory_info().rss)


def agent_bytes(work: Workload) -> float:
    """Estimate the agents' batches, replay buffers and networks, which grow with the `gerdq` settings."""
    if work.config is None or work.config.reweighter != "gerdq":
        return 0
    settings, edges, is_default = work.config.gerdq, work.size.edge_rows, work.config.preset == "default"
    width = 32 if is_default else work.size.features
    greedy = 8 * settings.hidden * min(max(edges, settings.edges_per_step), _GREEDY_EDGES)
    if not work.labelled:
        return greedy
    drawn = settings.edges_per_step if is_default else min(settings.edges_per_step, edges)
    moves = settings.episodes * settings.moves
    batch = settings.batch_size * (14 * settings.hidden + 300)
    replay = 28 * min(settings.replay_size, moves * settings.steps * drawn)
    # The default policy keeps the network of every move.
    networks = (6 + moves * is_default) * (4 * width * settings.hidden + 2000)
    return max(greedy, batch) + 150 * drawn + work.trainings * (replay + networks)


def _estimate(work: Workload) -> tuple[int, int]:
    """Estimate what the graph takes in any job, and what training adds."""
    size, config = work.size, work.config
    held = _PROCESS + 52 * size.edge_rows + (12 if work.dense_width else 20) * size.feature_values
    held += size.nodes * (130 + 8 * work.classes)
    always = max(_open_world(work), 85 * size.edge_rows)
    if config is None:
        return int(held + always), 0
    weights = size.edge_rows * (8 + 4 * work.trainings * bool(work.labelled and work.learns))
    reweighting = _reweighting(work) + agent_bytes(work)
    largest = max(always + weights, reweighting + _first_backbone(work), _stack(work) + weights)
    encoder = _ENCODER + _PER_ENCODED_NODE * size.nodes if config.text_encoder else 0
    parameters = 40 * work.hidden * size.features
    return int(held + always), int(largest - always + encoder + parameters + 16 * work.classes * size.nodes)


def _open_world(work: Workload) -> float:
    """Estimate five embeddings of every node, or three beside the scores of each class."""
    return work.size.nodes * (max(20 * work.components, 12 * work.components + 50 * work.classes) + 100)


def _reweighting(work: Workload) -> float:
    """Estimate the edges' properties, and the weights under each fold's policy."""
    if work.config is None or work.config.reweighter != "gerdq" or not work.learns:
        return 0
    if work.config.preset != "default":
        return 40 * work.size.edge_rows
    describing = 60 * work.size.edge_rows + 16 * work.components * work.size.nodes
    return max(describing - _first_backbone(work), (45 + 6 * work.trainings) * work.size.edge_rows)


def _first_backbone(work: Workload) -> float:
    """Estimate the pass over the whole graph, or the training, of the backbone that chooses the weights."""
    size, hidden = work.size, work.hidden
    if autograd := max((entry.autograd_bytes for entry in work.backbones), default=0):
        # Autograd keeps every layer's activations, and attention keeps them for each edge too.
        return (128 if work.labelled else 32) * hidden * size.nodes + autograd * size.edge_rows
    if not any(entry.has_gcn for entry in work.backbones):
        return _stack(work)
    inner, outer = work.field
    features = 8 * work.dense_width * inner or 16 * size.feature_values * outer / size.nodes + 8 * hidden * outer
    training = (8 * hidden + 24 * work.degree) * inner + features
    predicting = (8 if 0 < work.dense_width <= hidden else 12) * hidden * size.nodes + 8 * size.edge_rows
    return max(min(2, work.trainings) * training, predicting)


def _stack(work: Workload) -> float:
    """Estimate the smoothed features and the tables, which a stack may need at once.

    Message passing counts only where it must run: `auto` seldom gets that far, and it would double the estimate.
    """
    size, total = work.size, 0.0
    if any(entry.smoothed for entry in work.entries):
        # Four views of every node in float32, and three of the labelled ones twice, in float64.
        total += 16 * work.components * (size.nodes + 3 * work.labelled) + 8 * size.edge_rows
    if any(entry.tabular for entry in work.entries):
        summaries = 7 * work.record
        total += (12 * work.record + 16 * work.classes) * size.nodes + 30 * size.edge_rows
        total += 10_000 * min(size.nodes, _PREDICTED_ROWS)
        total += min(4 * summaries * size.nodes, _GIB) + 24 * (summaries + 8 * work.classes) * work.labelled
    if any(entry.passes_messages for entry in work.backbones):
        total += (8 * work.record + 600) * size.nodes + 150 * size.edge_rows
    return total


def _advice(work: Workload) -> str:
    if agent_bytes(work) > _estimate(work)[1] / 2:
        return "lower gerdq.batch_size, gerdq.hidden, gerdq.replay_size, gerdq.edges_per_step or gerdq.episodes"
    if not work.backbones[0].has_gcn:
        return 'set backbone to "gcn"'
    return 'set backbone to "gcn", ' * bool(work.tried) + "set training.max_neighbours or lower training.hidden"

"""How a newer graph's predictions differ from those on the fitted graph."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from gerdq_core.base.arrays import BoolArray, FloatArray, IntArray, StateDict, nest, unnest
from gerdq_core.base.quoting import listing
from gerdq_core.data.feature_names import source_of
from gerdq_core.data.findings import Drift, NewNodes
from gerdq_core.data.graph import Graph
from gerdq_core.data.model_file import ModelFile
from gerdq_core.data.predictions import Predictions

_UNKNOWN_GROWTH = 0.05
_CONFIDENCE_DROP = 0.05
_MIX_SHIFT = 0.10
_CHANGED_SHARE = 0.10
_NEW_SHARE = 0.5
_FEWEST_NEW, _STANDARD_ERRORS = 30, 3
"""The new nodes alone call for retraining only when there are this many, and they pass a limit by this margin."""


@dataclass(frozen=True, eq=False)
class DriftBaseline:
    """What a model remembers of its own graph. The means are over the target nodes that have no label."""

    predicted: IntArray
    label_used: BoolArray
    unknown_share: FloatArray
    confidence: FloatArray
    class_mix: FloatArray

    @classmethod
    def of(cls, predictions: Predictions, nodes: BoolArray | None = None) -> Self:
        nodes, used = predictions.served if nodes is None else nodes, predictions.label_used
        p_unknown = predictions.p_unknown[nodes]
        mix = (1 - p_unknown) @ predictions.probs[nodes]
        means = np.array(p_unknown.mean()), np.array(predictions.confidence[nodes].mean())
        return cls(predictions.predicted.astype(np.int32), used, *means, mix / max(mix.sum(), 1e-12))

    @classmethod
    def restore(cls, file: ModelFile) -> Self:
        return cls(**unnest("baseline", file.state))

    def state(self) -> StateDict:
        return nest("baseline", vars(self))


def missing_shares(graph: Graph, nodes: IntArray | None = None) -> FloatArray:
    """Find [F] the share of the nodes that lack each feature."""
    features = graph.features if nodes is None else graph.features[nodes]
    return np.bincount(features.indices[np.isnan(features.data)], minlength=features.shape[1]) / max(
        features.shape[0], 1
    )


def emptied_columns(file: ModelFile, graph: Graph, previous: IntArray) -> list[str]:
    """Name the columns that the graph, or its new nodes, lack far more often than the fitted graph did."""
    before, new = (
        dict(zip(file.feature_names, file.state.get("missing", ()), strict=False)),
        np.flatnonzero(previous < 0),
    )
    after = missing_shares(graph)
    if len(new) >= _FEWEST_NEW and graph.node_type is None:
        after = np.maximum(after, missing_shares(graph, new))
    emptied = (
        name
        for name, share in zip(graph.feature_names, after, strict=True)
        if 1 - share < (1 - before.get(name, 1)) / 2 - 0.05
    )
    return list(dict.fromkeys(map(source_of, emptied)))


def measure_drift(
    before: DriftBaseline, predictions: Predictions, previous: IntArray, emptied: Sequence[str] = ()
) -> Drift:
    """Compare a newer graph's `predictions`. `previous` [N] is each node's position in the fitted graph, or -1."""
    classes, old = predictions.classes, previous >= 0
    # Where every node had a label, the means before are over those nodes, and so must these be.
    all_labelled = not (old & predictions.unlabelled).any()
    after = DriftBaseline.of(predictions, predictions.classified if all_labelled else None)
    differs = old & predictions.classified & (after.predicted != before.predicted[previous])
    # A labelled node was predicted out of fold, and may differ on the very same graph. On a timeline any node may.
    compared = old & predictions.unlabelled & (predictions.time is None)
    changed = int(differs[compared].sum())
    growth, drop = float(after.unknown_share - before.unknown_share), float(before.confidence - after.confidence)
    shift = float(np.abs(after.class_mix - before.class_mix).sum() / 2)
    signs = [
        (growth > _UNKNOWN_GROWTH, f"the unknown share rose by {100 * growth:.0f} points"),
        (drop > _CONFIDENCE_DROP, f"mean confidence fell by {100 * drop:.0f} points"),
        (shift > _MIX_SHIFT, f"{shift:.0%} of the class mix moved"),
        (changed > _CHANGED_SHARE * compared.sum(), f"{changed:,} of {compared.sum():,} earlier predictions changed"),
        ((~old).mean() > _NEW_SHARE, f"{(~old).mean():.0%} of the nodes are new"),
        (bool(emptied), f"{listing(emptied)} is blank far more often than before"),
    ]
    new, own_reasons = _new_nodes(before, predictions, previous)
    reasons = [reason for shows, reason in signs if shows] + own_reasons
    steady = (
        "No sign that retraining is needed: the unknown share, the confidence and the predicted class mix have held, "
        f"and {differs.sum():,} earlier predictions changed. Only outcomes can show whether they are still right."
    )
    return Drift(
        new_nodes=int((~old).sum()),
        removed_nodes=len(before.predicted) - int(old.sum()),
        changed_predictions=int(differs.sum()),
        unknown_share_before=float(before.unknown_share),
        unknown_share_after=float(after.unknown_share),
        mean_confidence_before=float(before.confidence),
        mean_confidence_after=float(after.confidence),
        class_mix_before=dict(zip(classes, before.class_mix.tolist(), strict=True)),
        class_mix_after=dict(zip(classes, after.class_mix.tolist(), strict=True)),
        retrain=bool(reasons),
        verdict=f"Label a sample of this graph and retrain: {'; '.join(reasons)}." if reasons else steady,
        new=new,
    )


def _new_nodes(
    before: DriftBaseline, predictions: Predictions, previous: IntArray
) -> tuple[NewNodes | None, list[str]]:
    """Describe the new nodes on their own, since a day's few vanish in the means of a large graph."""
    nodes = np.flatnonzero((previous < 0) & predictions.classified)
    if not len(nodes):
        return None, []
    p_unknown, confidence = predictions.p_unknown[nodes], predictions.confidence[nodes]
    known = (1 - p_unknown)[:, None] * predictions.probs[nodes]
    mix = known.sum(axis=0) / max(known.sum(), 1e-12)
    by_class = dict(zip(predictions.classes, mix.tolist(), strict=True))
    new = NewNodes(len(nodes), float(p_unknown.mean()), float(confidence.mean()), by_class)
    growth, drop = new.unknown_share - before.unknown_share, before.confidence - new.mean_confidence
    shift, margin = np.abs(mix - before.class_mix).sum() / 2, _STANDARD_ERRORS / np.sqrt(len(nodes))
    signs = [
        (growth - margin * p_unknown.std() > _UNKNOWN_GROWTH, f"the unknown share is {100 * growth:.0f} points higher"),
        (drop - margin * confidence.std() > _CONFIDENCE_DROP, f"mean confidence is {100 * drop:.0f} points lower"),
        (shift - margin * known.std(axis=0).sum() / 2 > _MIX_SHIFT, f"{shift:.0%} of the class mix differs"),
    ]
    return new, [f"among the new nodes, {reason}" for shows, reason in signs if shows and len(nodes) >= _FEWEST_NEW]

"""How a newer graph's predictions differ from those on the fitted graph."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gerdq_core.base.arrays import BoolArray, FloatArray, IntArray, StateDict, nest, unnest
from gerdq_core.data.findings import Drift, NewNodes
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
    def of(cls, predictions: Predictions) -> Self:
        nodes, used = predictions.served, predictions.label_used
        p_unknown = predictions.p_unknown[nodes]
        mix = (1 - p_unknown) @ predictions.probs[nodes]
        means = np.array(p_unknown.mean()), np.array(predictions.confidence[nodes].mean())
        return cls(predictions.predicted.astype(np.int32), used, *means, mix / max(mix.sum(), 1e-12))

    @classmethod
    def restore(cls, file: ModelFile) -> Self:
        return cls(**unnest("baseline", file.state))

    def state(self) -> StateDict:
        return nest("baseline", vars(self))


def measure_drift(before: DriftBaseline, predictions: Predictions, previous: IntArray) -> Drift:
    """Compare a newer graph's `predictions`. `previous` [N] is each node's position in the fitted graph, or -1."""
    after, classes, old = DriftBaseline.of(predictions), predictions.classes, previous >= 0
    # A labelled node was predicted out of fold, and would differ on the very same graph.
    compared = old & predictions.unlabelled
    changed = int((after.predicted[compared] != before.predicted[previous[compared]]).sum())
    growth, drop = float(after.unknown_share - before.unknown_share), float(before.confidence - after.confidence)
    shift = float(np.abs(after.class_mix - before.class_mix).sum() / 2)
    signs = [
        (growth > _UNKNOWN_GROWTH, f"the unknown share rose by {100 * growth:.0f} points"),
        (drop > _CONFIDENCE_DROP, f"mean confidence fell by {100 * drop:.0f} points"),
        (shift > _MIX_SHIFT, f"{shift:.0%} of the class mix moved"),
        (changed > _CHANGED_SHARE * compared.sum(), f"{changed:,} of {compared.sum():,} earlier predictions changed"),
        ((~old).mean() > _NEW_SHARE, f"{(~old).mean():.0%} of the nodes are new"),
    ]
    new, own_reasons = _new_nodes(before, predictions, previous)
    reasons = [reason for shows, reason in signs if shows] + own_reasons
    steady = "No need to retrain yet: the unknown share, confidence, class mix and earlier predictions have held."
    return Drift(
        new_nodes=int((~old).sum()),
        removed_nodes=len(before.predicted) - int(old.sum()),
        changed_predictions=changed,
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

"""How a newer graph's predictions differ from those on the graph that the model was fitted on."""

import numpy as np

from gerdq_core.base.arrays import FloatArray, IntArray, State
from gerdq_core.data.findings import Drift
from gerdq_core.data.predictions import Predictions

_UNKNOWN_GROWTH = 0.05
_CONFIDENCE_DROP = 0.05
_MIX_SHIFT = 0.10
_CHANGED_SHARE = 0.10
_NEW_SHARE = 0.5


def baseline(predictions: Predictions) -> State:
    """What a model remembers of its own graph. Means leave out labelled nodes, whose p_unknown is given."""
    used = predictions.label_used
    unknown_share, confidence, mix = _means(predictions, ~used if not used.all() else used)
    return {
        "predicted": predictions.predicted.astype(np.int32),
        "label_used": used,
        "unknown_share": np.array(unknown_share),
        "confidence": np.array(confidence),
        "class_mix": mix,
    }


def measure_drift(before: State, predictions: Predictions, previous: IntArray) -> Drift:
    """`previous` [N] is each node's position in the older graph, or -1."""
    after, old = baseline(predictions), previous >= 0
    # A labelled node was predicted out of fold, and would differ on the very same graph.
    compared = old & ~predictions.label_used
    changed = int((predictions.predicted[compared] != before["predicted"][previous[compared]]).sum())
    growth = float(after["unknown_share"] - before["unknown_share"])
    drop = float(before["confidence"] - after["confidence"])
    shift = float(np.abs(after["class_mix"] - before["class_mix"]).sum() / 2)
    signs = [
        (growth > _UNKNOWN_GROWTH, f"the unknown share rose by {100 * growth:.0f} points"),
        (drop > _CONFIDENCE_DROP, f"mean confidence fell by {100 * drop:.0f} points"),
        (shift > _MIX_SHIFT, f"{shift:.0%} of the class mix moved"),
        (changed > _CHANGED_SHARE * compared.sum(), f"{changed:,} of {compared.sum():,} earlier predictions changed"),
        ((~old).mean() > _NEW_SHARE, f"{(~old).mean():.0%} of the nodes are new"),
    ]
    reasons = [reason for shows, reason in signs if shows]
    steady = "No need to retrain yet: the unknown share, confidence, class mix and earlier predictions have held."
    return Drift(
        new_nodes=int((~old).sum()),
        removed_nodes=len(before["predicted"]) - int(old.sum()),
        changed_predictions=changed,
        unknown_share_before=float(before["unknown_share"]),
        unknown_share_after=float(after["unknown_share"]),
        mean_confidence_before=float(before["confidence"]),
        mean_confidence_after=float(after["confidence"]),
        class_mix_before=dict(zip(predictions.classes, before["class_mix"].tolist(), strict=True)),
        class_mix_after=dict(zip(predictions.classes, after["class_mix"].tolist(), strict=True)),
        retrain=bool(reasons),
        verdict=f"Label a sample of this graph and retrain: {'; '.join(reasons)}." if reasons else steady,
    )


def _means(predictions: Predictions, nodes: np.ndarray) -> tuple[float, float, FloatArray]:
    p_unknown = predictions.p_unknown[nodes]
    mix = (1 - p_unknown) @ predictions.probs[nodes]
    return float(p_unknown.mean()), float(predictions.confidence[nodes].mean()), mix / max(mix.sum(), 1e-12)

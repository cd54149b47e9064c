"""`auto`: temperature scaling, unless cross-validation clearly favours another cheap calibrator."""

import numpy as np

from gerdq_core.arrays import FloatArray, IntArray
from gerdq_core.calibrators.cross_validation import pointwise_rows
from gerdq_core.calibrators.ets import Ets
from gerdq_core.calibrators.pointwise import Learner
from gerdq_core.calibrators.temperature import Temperature
from gerdq_core.calibrators.vector import Vector

STANDARD_ERRORS = 2
LEAST_LABELS = 100
LABELS_FOR_EACH_CLASS = 5
MOST_CLASSES = 100


def choose(logits: FloatArray, y: IntArray, keep_classes: bool) -> tuple[str, Learner]:
    """The name and the learner of the calibrator to fit on `logits` [n, C] and `y` [n]."""
    simple: Learner = Temperature.learn
    challengers: dict[str, Learner] = {"ets": Ets.learn} if len(y) >= LEAST_LABELS else {}
    counts = np.bincount(y, minlength=logits.shape[1])
    if challengers and not keep_classes and counts.min() >= LABELS_FOR_EACH_CLASS and len(counts) <= MOST_CLASSES:
        challengers["vector"] = Vector.learn

    def gain(probs: FloatArray, baseline: FloatArray) -> float:
        """The drop in log loss that the labels vouch for."""
        on_label, before = (np.log(p[np.arange(len(y)), y] + 1e-12) for p in (probs, baseline))
        return float((on_label - before).mean() - STANDARD_ERRORS * (on_label - before).std() / np.sqrt(len(y)))

    best, most = "temperature", 0.0
    fitted = simple(logits, y).apply(logits)
    for name, learn in challengers.items():
        # What does not win on the labels that it was fitted on is not worth cross-validating.
        if gain(learn(logits, y).apply(logits), fitted) > 0:
            held_out = gain(pointwise_rows(learn, logits, y), pointwise_rows(simple, logits, y))
            best, most = (name, held_out) if held_out > most else (best, most)
    return best, challengers.get(best, simple)

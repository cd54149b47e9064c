"""Classes that a review taught: all their labels are answers about nodes that looked unknown.

Fifty such labels say what a class looks like, and little about its size. The older labels say that: whatever they
leave unexplained is of a new class or still unknown. So the first detector takes the taught labels as unknown, and a
second one divides its suspects between the two.
"""

from dataclasses import replace

import numpy as np

from gerdq_core.base.arrays import BoolArray, FloatArray, IntArray
from gerdq_core.data.findings import OpenWorld
from gerdq_core.data.labels import NO_LABEL, Supervision
from gerdq_core.open_world.detector import Detector
from gerdq_core.open_world.diagnosis import NOTICEABLE
from gerdq_core.open_world.fitting import Evidence, fit_detector
from gerdq_core.open_world.observed import Observed
from gerdq_core.open_world.search import FEWEST_NODES

_UNSAMPLED = 0.05
"""The least by which the remaining share may be too low: a review misses small groups."""


def taught_classes(supervision: Supervision) -> BoolArray:
    """Mark [C] the classes whose every label comes from a review."""
    everywhere, in_review = (
        np.bincount(supervision.y[nodes], minlength=len(supervision.classes))
        for nodes in (supervision.labelled, supervision.reviewed)
    )
    return (everywhere > 0) & (everywhere == in_review)


def fit_remainder(
    observed: Observed, points: FloatArray, supervision: Supervision, taught: IntArray, suspects: IntArray, seed: int
) -> Detector | FloatArray:
    """Fit the chance that a node of no older class is of no taught class either: a detector, or else one share.

    The queue spreads over the suspects, so answers of "none of these" among its own count as a random sample's.
    """
    refused = np.intersect1d(supervision.unknown, supervision.selected)
    if min(len(taught), len(suspects)) < FEWEST_NODES:
        return np.array((len(refused) + 0.5) / (len(refused) + len(taught) + 1))
    y = np.full(len(supervision.y), NO_LABEL)
    y[taught] = supervision.y[taught]
    sample = np.union1d(taught, refused) if len(refused) else refused
    answers = replace(supervision, y=y, train=taught, val=taught[:0], random=sample, frame=None)
    evidence = Evidence(suspects, np.ones(len(supervision.classes), bool), taught[:0], False, "random")
    return fit_detector(observed, points, answers, evidence, suspects, seed).detector


def divide_unexplained(
    probs: FloatArray, taught: BoolArray, unexplained: FloatArray, remainder: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Give the `taught` classes [C] what is `unexplained` [N], less the share `remainder` [N] of it that stays unknown.

    Returns the class probabilities, given that a node is of a known class, and p_unknown.
    """
    parts = [(probs + 1e-12) * classes for classes in (~taught, taught)]
    masses = np.maximum([1 - unexplained, unexplained * (1 - remainder)], 1e-9)
    mixed = sum(part * (mass / part.sum(axis=1))[:, None] for part, mass in zip(parts, masses, strict=True))
    return mixed / masses.sum(axis=0)[:, None], unexplained * remainder


def summarise_remainder(unexplained: OpenWorld, share: float) -> OpenWorld:
    """Restate the first detector's summary for the `share` of nodes that is still unknown."""
    high = min(1.0, share + max(unexplained.unknown_share_interval[1] - unexplained.unknown_share, _UNSAMPLED))
    return replace(unexplained, detected=share > NOTICEABLE, unknown_share=share, unknown_share_interval=(0.0, high))

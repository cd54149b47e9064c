"""How far to trust a search: an interval for the unknown share, and the assumptions that look broken."""

from dataclasses import dataclass

import numpy as np

from gerdq_core.base.quoting import listing
from gerdq_core.data.labels import Supervision
from gerdq_core.open_world.search import Search

_MISFIT = 0.4
"""Beyond the luck of the draw, the share errs by about this multiple of `Search.doubt`."""
_HIDDEN_LABELS = 15
"""An unknown class can stay hidden until it would have drawn about this many labels."""
_HIDING = 0.75
_LEAST_SKILL = 0.3
_MOSTLY = 0.8
NOTICEABLE = 0.03
_SURE = 0.9


@dataclass(frozen=True)
class Diagnosis:
    detected: bool
    interval: tuple[float, float]
    warnings: tuple[str, ...]


def diagnose(found: Search, supervision: Supervision, share: float, belief: float) -> Diagnosis:
    """Bound the unknown `share`, which is already weighted by the `belief` that any node is unknown."""
    detected = belief > 0.5 or share > NOTICEABLE
    margin = 1.96 * np.hypot(found.fit.share_deviation, _MISFIT * found.doubt)
    low, high, warnings = found.share - margin, found.share + margin, []
    if not detected:
        low, high = 0, max(high, share + _HIDDEN_LABELS / (_HIDDEN_LABELS + len(supervision.labelled)))
        # A class that resembles the known ones hides among them, as their own nodes do among each other.
        high = max(high, share + _HIDING * (1 - _skill(found)))
    elif belief < _SURE:
        low = 0
        warnings.append("The evidence for unknown nodes is thin, and may be chance; more labels would settle it.")
    if _skill(found) < _LEAST_SKILL and not found.fit.uses_energy:
        high = 1
        warnings.append(
            "The features and edges hardly tell the known classes apart, so most unknown nodes would pass for known "
            "ones. The unknown share is only a lower bound and confidences may be too high; an audit measures both."
        )
    elif detected and found.blurred:
        warnings.append(
            "The nodes that look unknown overlap with labelled ones. Either they resemble a known class, or parts "
            "of the graph were just labelled less often; the unknown share is rough until an audit settles it."
        )
    if detected and share > _MOSTLY:
        low = 0
        warnings.append(
            "Most of the graph looks unknown. If the labels come from one part of it, that is why; "
            "label a random sample."
        )
    if detected and (stranded := _stranded(found, supervision)):
        warnings.append(
            f"The labelled nodes of {listing(stranded)} look unknown themselves: there are too few for the part of "
            "the graph that they lie in. Nodes of theirs may be counted as unknown; label more of them."
        )
    interval = float(np.clip(low, 0, share)), float(np.clip(high, share, 1))
    return Diagnosis(detected, interval, tuple(warnings))


def _skill(found: Search) -> float:
    """Measure how well the densities name a labelled node's class: balanced accuracy, from 0 at chance to 1."""
    if len(found.groups) < 2:
        return 1
    fair_odds = np.log(found.counts)
    recalls = [
        np.mean((found.detection.by_class[group.nodes] - fair_odds).argmax(axis=1) == k)
        for k, group in enumerate(found.groups)
    ]
    # A class with a handful of labels says little about the graph.
    accuracy, chance = np.average(recalls, weights=np.minimum(found.counts, 20)), 1 / len(recalls)
    return float((accuracy - chance) / (1 - chance))


def _stranded(found: Search, supervision: Supervision) -> list[str]:
    """List the classes most of whose labelled nodes would be called unknown."""
    labelled = supervision.labelled
    votes = np.bincount(supervision.y[labelled], np.sign(found.log_odds[labelled]))
    return [supervision.classes[k] for k in np.flatnonzero(votes > 0)]

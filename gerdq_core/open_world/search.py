"""One search for the nodes that no label stands for."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from gerdq_core.base.arrays import FloatArray, IntArray
from gerdq_core.data.labels import Supervision
from gerdq_core.open_world.density import Densities, Sample
from gerdq_core.open_world.detection_scores import DetectionScores, label_samples
from gerdq_core.open_world.label_rate import unknown_odds
from gerdq_core.open_world.link import Fit, fit_link
from gerdq_core.open_world.observed import Observed

FEWEST_NODES = 20
"""A search needs this many nodes with a label, and as many without."""


@dataclass(frozen=True, eq=False)
class Search:
    """What was fitted, supposing that some nodes are unknown. No node's values depend on its own label.

    Shapes:
        groups, counts: G samples of known labels, as in `label_samples`, and their sizes.
        log_odds: [N] of being unknown, for a node without a label.
        known_logit: [N] of being known, before it is seen whether the node has a label.
        p_labelled: [N] the chance of having a label; 0 for nodes that the search left out.
    """

    labelled: IntArray
    unlabelled: IntArray
    groups: list[Sample]
    counts: IntArray
    densities: Densities
    detection: DetectionScores
    fit: Fit
    log_odds: FloatArray
    known_logit: FloatArray
    p_labelled: FloatArray

    @property
    def doubt(self) -> float:
        """The mean p (1 - p) of the unlabelled nodes: 0 when each is clearly known or clearly unknown."""
        p = expit(self.log_odds[self.unlabelled])
        return float(np.mean(p * (1 - p)))

    @property
    def share(self) -> float:
        return float(expit(self.log_odds[self.unlabelled]).mean())

    @property
    def blurred(self) -> bool:
        """Whether the labels only thin out where the nodes look unknown, and do not end."""
        return self.doubt > 0.4 * self.share


def search(
    observed: Observed, points: FloatArray, supervision: Supervision, fair: IntArray, unlabelled: IntArray, seed: int
) -> Search:
    """Fit the densities and the link. `points` are the nodes' `positions`, and `fair` is as in `fit_link`."""
    rng = np.random.default_rng(seed)
    samples, counts = label_samples(supervision)
    densities = Densities.fit(points, samples, unlabelled, rng)
    detection = DetectionScores.read(
        observed, densities.log_ratios(points, np.arange(len(points)), observed.device), counts
    )
    fit = fit_link(detection, supervision.labelled, fair, unlabelled, rng)
    known, rate = fit.link.logits(detection)
    searched = np.isin(np.arange(len(points)), np.r_[supervision.labelled, unlabelled])
    odds, p_labelled = unknown_odds(known, rate), expit(known) * expit(rate) * searched
    groups = samples[: len(counts)]
    return Search(supervision.labelled, unlabelled, groups, counts, densities, detection, fit, odds, known, p_labelled)

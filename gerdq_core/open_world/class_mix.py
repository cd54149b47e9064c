"""Correcting for labels whose class mix is not the graph's."""

import numpy as np
from scipy.special import chdtrc

from gerdq_core.arrays import FloatArray
from gerdq_core.labels import Supervision


def adjust_to_class_mix(probs: FloatArray, p_unknown: FloatArray, supervision: Supervision) -> FloatArray:
    """[C] offsets to add to the log probabilities; zeros unless the labels' mix clearly is not the graph's.

    The graph's mix is found by EM (Saerens et al., 2002), with nodes weighted by 1 - p_unknown.
    """
    labelled = supervision.labelled
    none = np.zeros(probs.shape[1])
    if not len(labelled):
        return none
    trained = probs[labelled].mean(axis=0) + 1e-9
    step = max(1, len(probs) // 50_000)
    rows, weight = probs[::step], 1 - p_unknown[::step] + 1e-12
    mix = trained
    for _ in range(20):
        shifted = rows * (mix / trained)
        mix = (weight / shifted.sum(axis=1)) @ shifted / weight.sum() + 1e-9
    if chdtrc(len(mix) - 1, 2 * len(labelled) * trained @ np.log(trained / mix)) > 1e-3:
        return none
    return np.log(mix / trained)

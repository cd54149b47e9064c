"""Correcting for labels whose class mix is not the graph's."""

import numpy as np
from scipy.special import chdtrc

from gerdq_core.base.arrays import FloatArray
from gerdq_core.data.labels import Supervision

_SIGNIFICANCE = 1e-3


def adjust_to_class_mix(probs: FloatArray, p_unknown: FloatArray, supervision: Supervision) -> FloatArray:
    """Find [C] offsets for the log probabilities; zeros unless the labels' mix clearly is not the graph's.

    offset = log(mean probs of the graph's known nodes / mean probs of the labelled nodes), under a G-test.
    That is the first step of the EM of Saerens et al. (2002). With a good model it gives nearly all of the gain,
    and with a weak one further steps run off to a single class.
    """
    labelled, known = supervision.labelled, 1 - p_unknown
    if not len(labelled):
        return np.zeros(probs.shape[1])
    trained = probs[labelled].mean(axis=0) + 1e-9
    offsets = np.log((known @ probs / known.sum() + 1e-9) / trained)
    differs = chdtrc(len(offsets) - 1, -2 * len(labelled) * trained @ offsets) < _SIGNIFICANCE
    return offsets if differs else np.zeros_like(offsets)


def shifted(probs: FloatArray, offsets: FloatArray) -> FloatArray:
    """Add `offsets` [C] to the log of `probs` [N, C], and normalise."""
    scaled = probs * np.exp(offsets)
    return scaled / scaled.sum(axis=1, keepdims=True)

"""Distributions, reduced to the counts that the plots draw."""

from collections.abc import Mapping

import numpy as np
from scipy.special import entr

from gerdq_core.base.arrays import BoolArray, FloatArray
from gerdq_core.data.labels import NO_LABEL, Truth
from gerdq_core.data.predictions import Predictions
from gerdq_core.metrics.calibration import bin_index
from gerdq_core.reporting.report import HISTOGRAM_BINS, Histogram


def histogram(values: FloatArray, groups: Mapping[str, BoolArray]) -> Histogram:
    """Groups without a member are left out."""
    bins = bin_index(values, HISTOGRAM_BINS)
    return {
        name: tuple(np.bincount(bins[members], minlength=HISTOGRAM_BINS).tolist())
        for name, members in groups.items()
        if members.any()
    }


def entropy_histogram(probs: FloatArray, truth: Truth, predictions: Predictions) -> Histogram:
    """Entropy over log C of the right, wrong and unknown nodes in `truth`; of all nodes when that is empty."""
    if len(truth.nodes):
        probs = probs[truth.nodes]
        predicted = probs.argmax(axis=1) if predictions.decided is None else predictions.decided[truth.nodes]
        right, unknown = predicted == truth.y, truth.y == NO_LABEL
        groups = {"right": right, "wrong": ~right & ~unknown, "unknown": unknown}
    else:
        groups = {"all": predictions.classified}
    return histogram(entr(probs).sum(axis=1) / np.log(max(2, probs.shape[1])), groups)

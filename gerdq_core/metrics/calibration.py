"""Calibration errors.

Shapes:
    confidence: [N] float64 in [0, 1], the stated chance of an event.
    correct: [N] whether it happened.
"""

import numpy as np

from gerdq_core.base.arrays import BoolArray, FloatArray, IntArray

BINS = 10
_FINEST_GRID = 10_000


def bin_index(values: FloatArray, n_bins: int = BINS) -> IntArray:
    """Equal-width bins ((b-1)/M, b/M] on [0, 1], numbered from 0. Zero joins the first."""
    # Sharing the input's dtype keeps a value of 0.3 exactly on its boundary.
    return np.searchsorted((np.arange(1, n_bins) / n_bins).astype(values.dtype), values, side="left")


def expected_calibration_error(confidence: FloatArray, correct: BoolArray, n_bins: int = BINS) -> float:
    """ECE = sum_b (n_b / N) |acc_b - conf_b| over equal-width bins (Guo et al., 2017)."""
    return _summed_gaps(bin_index(confidence, n_bins), confidence, correct)


def equal_mass_errors(confidence: FloatArray, correct: BoolArray, n_bins: int = BINS) -> tuple[float, float]:
    """The ECE, and the debiased L2 error of Kumar et al. (2019), over bins cut at quantiles; ties share a bin.

    debiased^2 = sum_b (n_b / N) [(acc_b - conf_b)^2 - acc_b (1 - acc_b) / (n_b - 1)], over bins with n_b > 1.
    """
    bins = np.searchsorted(np.quantile(confidence, np.arange(1, n_bins) / n_bins), confidence, side="left")
    counts = np.bincount(bins)
    n = counts[counts > 1]
    accuracy, stated = (np.bincount(bins, values)[counts > 1] / n for values in (correct, confidence))
    squared = n @ ((accuracy - stated) ** 2 - accuracy * (1 - accuracy) / (n - 1)) / len(confidence)
    return _summed_gaps(bins, confidence, correct), float(np.sqrt(max(0.0, float(squared))))


def smooth_ece(confidence: FloatArray, correct: BoolArray) -> float:
    """The width s at which f(s) = s, for f(s) = integral |mean_i K_s(t, c_i) (y_i - c_i)| dt.

    K_s is a Gaussian reflected at 0 and 1 (Blasiok & Nakkiran, 2023). Reflection makes it a convolution on a
    circle of length 2, so one Fourier transform serves every width.
    """
    cells = np.rint(confidence * _FINEST_GRID).astype(np.intp)
    residual = np.bincount(cells, correct - confidence, 2 * _FINEST_GRID) / len(confidence)
    spectrum = 2 * np.fft.rfft(residual).real

    def error(width: float) -> float:
        points = 2 ** int(np.ceil(np.log2(max(200, 10 / width))))
        kept = spectrum[: points // 2]
        damped = kept * np.exp(-0.5 * (np.pi * width * np.arange(len(kept))) ** 2)
        return float(np.abs(np.fft.irfft(damped, 2 * points)).sum() / 2)

    low, high = 0.001, 1.0
    for _ in range(14):
        middle = (low + high) / 2
        low, high = (middle, high) if error(middle) > middle else (low, middle)
    return error(high)


def classwise_ece(probs: FloatArray, y: IntArray) -> float:
    """The mean over classes k of the ECE of probs[:, k] against [y = k]. Shapes: probs [N, C], y [N]."""
    return float(np.mean([expected_calibration_error(probs[:, k], y == k) for k in range(probs.shape[1])]))


def _summed_gaps(bins: IntArray, confidence: FloatArray, correct: BoolArray) -> float:
    # n_b cancels against both means, so summed gaps suffice.
    return float(np.abs(np.bincount(bins, correct - confidence.astype(np.float64))).sum() / len(confidence))

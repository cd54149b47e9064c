"""Training on the CPU, with the backward pass written out: at these sizes autograd would cost most of the time."""

import numpy as np
from numba import njit

from gerdq_core.backbones.gcn import dropout, first_layer
from gerdq_core.backbones.gcn.field import Field
from gerdq_core.backbones.gcn.parameters import BETA1, BETA2, EPSILON, Parameters, Schedule
from gerdq_core.base.arrays import FloatArray, IntArray, Matrix
from gerdq_core.compute.sparse_product import aligned


def train(x: Matrix, field: Field, y: IntArray, start: Parameters, schedule: Schedule, seed: int) -> Parameters:
    """Full-batch Adam on the mean cross-entropy of the field's targets, whose classes are `y`."""
    first, second = first_layer.cheapest(field.first, x, schedule.hidden), first_layer.Sparse(field.second)
    keys, least, gain = (
        dropout.node_keys(field.inner, seed),
        dropout.threshold(schedule.dropout),
        1 / (1 - schedule.dropout),
    )
    flat, flat_gradient, mean, variance = (aligned(1, sum(part.size for part in start))[0] for _ in range(4))
    flat[:] = np.concatenate([part.ravel() for part in start])
    now, gradient = _views(flat, start), _views(flat_gradient, start)
    hidden, d_hidden = (aligned(len(field.inner), schedule.hidden) for _ in range(2))
    pooled, d_pooled = (aligned(len(y), schedule.hidden) for _ in range(2))
    y = y.astype(np.int64)

    for epoch in range(schedule.epochs):
        first.forward(now.w1, hidden)
        dropout.activate(hidden, now.b1, keys, epoch, least, gain)
        second.forward(hidden, pooled)
        d_logits = pooled @ now.w2
        _cross_entropy_gradient(d_logits, now.b2, y, gradient.b2)
        np.matmul(pooled.T, d_logits, out=gradient.w2)
        np.matmul(d_logits, now.w2.T, out=d_pooled)
        second.backward(d_pooled, d_hidden)
        _through_activation(d_hidden, hidden, gain, gradient.b1)
        first.backward(d_hidden, gradient.w1)
        _adam(flat, flat_gradient, mean, variance, epoch + 1, schedule.learning_rate, schedule.weight_decay)
    return now


def _views(flat: FloatArray, like: Parameters) -> Parameters:
    pieces = np.split(flat, np.cumsum([part.size for part in like])[:-1])
    return Parameters(*(piece.reshape(part.shape) for piece, part in zip(pieces, like, strict=True)))


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _cross_entropy_gradient(scores: FloatArray, bias: FloatArray, y: IntArray, d_bias: FloatArray) -> None:
    """scores <- (softmax(scores + bias) - onehot(y)) / T, in place."""
    count, classes = scores.shape
    d_bias[:] = 0
    for row in range(count):
        top, total = scores[row, 0] + bias[0], np.float32(0)
        for k in range(classes):
            top = max(top, scores[row, k] + bias[k])
        for k in range(classes):
            # The floor keeps denormal numbers, which are slow, out of the products that follow.
            scores[row, k] = np.exp(max(scores[row, k] + bias[k] - top, np.float32(-40)))
            total += scores[row, k]
        for k in range(classes):
            scores[row, k] = (scores[row, k] / total - np.float32(k == y[row])) / np.float32(count)
            d_bias[k] += scores[row, k]


@njit(cache=True, nogil=True, fastmath=True)
def _through_activation(gradient: FloatArray, hidden: FloatArray, gain: float, d_bias: FloatArray) -> None:
    factor, zero = np.float32(gain), np.float32(0)
    total = np.zeros(len(d_bias), np.float32)
    for row in range(len(gradient)):
        for unit in range(gradient.shape[1]):
            value = gradient[row, unit] * (factor if hidden[row, unit] > 0 else zero)
            gradient[row, unit] = value
            total[unit] += value
    for unit in range(len(total)):
        d_bias[unit] = total[unit]


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _adam(
    weights: FloatArray,
    gradient: FloatArray,
    mean: FloatArray,
    variance: FloatArray,
    step: int,
    rate: float,
    decay: float,
) -> None:
    """One step of `torch.optim.Adam`. Weights that only decay are cut to 0 before they turn denormal."""
    correction = np.sqrt(1 - BETA2**step)
    size, epsilon = np.float32(rate * correction / (1 - BETA1**step)), np.float32(EPSILON * correction)
    zero, tiny = np.float32(0), np.float32(1e-14)
    for k in range(len(weights)):
        g = gradient[k] + np.float32(decay) * weights[k]
        m = mean[k] + np.float32(1 - BETA1) * (g - mean[k])
        v = max(variance[k] + np.float32(1 - BETA2) * (g * g - variance[k]), tiny * tiny)
        w = weights[k] - size * m / (np.sqrt(v) + epsilon)
        mean[k], variance[k], weights[k] = m if abs(m) > tiny * tiny else zero, v, w if abs(w) > tiny else zero

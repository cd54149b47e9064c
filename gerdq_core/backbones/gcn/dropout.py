"""Dropout as a hash of (seed, epoch, node, unit) in place of a stream of random numbers.

A node's mask then does not depend on which other nodes are computed. So the receptive field, the whole graph and
the GPU all train the same network, and trainings that differ only in edge weights share their noise.
"""

import numpy as np
import torch
from numba import njit

from gerdq_core.base.arrays import FloatArray, IntArray

_GOLDEN, _MIX1, _MIX2, _LOW_BITS = 0x9E3779B1, 0x21F0AAAD, 0x735A2D97, 0xFFFFFFFF


def node_keys(nodes: IntArray, seed: int) -> IntArray:
    """Hash each node with the seed, to a well-mixed uint32."""
    keys = (nodes.astype(np.uint64) + np.uint64((seed << 32) % 2**64)) * np.uint64(0x9E3779B97F4A7C15)
    keys = (keys ^ keys >> np.uint64(32)) * np.uint64(0xBF58476D1CE4E5B9)
    return (keys >> np.uint64(32)).astype(np.uint32)


def threshold(dropout: float) -> int:
    """Give the least hash at which a unit is kept."""
    return min(int(dropout * 2**32), _LOW_BITS)


@njit(cache=True, nogil=True, fastmath=True)
def activate(hidden: FloatArray, bias: FloatArray, keys: IntArray, epoch: int, least: int, gain: float) -> None:
    """Compute hidden <- dropout(relu(hidden + bias)), in place."""
    width = hidden.shape[1]
    bound, factor, zero = np.uint32(least), np.float32(gain), np.float32(0)
    offsets = (np.arange(epoch * width, (epoch + 1) * width) * _GOLDEN).astype(np.uint32)
    for row in range(len(hidden)):
        key = keys[row]
        for unit in range(width):
            bits = np.uint32(key + offsets[unit])
            bits = np.uint32(np.uint32(bits ^ bits >> np.uint32(16)) * np.uint32(_MIX1))
            bits = np.uint32(np.uint32(bits ^ bits >> np.uint32(15)) * np.uint32(_MIX2))
            value = max(hidden[row, unit] + bias[unit], zero) * factor
            hidden[row, unit] = value if bits >= bound else zero


def kept(keys: torch.Tensor, epoch: torch.Tensor, width: int, least: int) -> torch.Tensor:
    """Compute the mask of `activate`, [*keys.shape, width], from int64 tensors on any device."""
    offsets = (epoch * width + torch.arange(width, device=keys.device)) * _GOLDEN
    bits = (keys[..., None] + offsets) & _LOW_BITS
    bits = (bits ^ bits >> 16) * _MIX1 & _LOW_BITS
    return ((bits ^ bits >> 15) * _MIX2 & _LOW_BITS) >= least

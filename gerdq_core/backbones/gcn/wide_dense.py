"""Products with a wide dense matrix that stays the same for hundreds of epochs.

BLAS would rearrange the matrix on every call, which takes as long as the arithmetic at a GCN's width.
Here it is rearranged once.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic

from gerdq_core.base.arrays import FloatArray
from gerdq_core.compute.sparse_product import aligned, multiply_add, multiply_into

UNITS = 16
"""The hidden width must be a multiple of this."""
_ROWS = 6
"""With `UNITS`, a tile that fills twelve of AVX2's sixteen registers."""
_PANEL, _BLOCK = 64, 768


class WideDense:
    def __init__(self, matrix: FloatArray, hidden: int) -> None:
        rows, columns = matrix.shape
        padded = np.pad(matrix, ((0, -rows % _ROWS), (0, -columns % _PANEL)))
        self._bands = np.ascontiguousarray(padded[:, :columns].reshape(-1, _ROWS, columns).transpose(0, 2, 1))
        self._panels = aligned(*padded.shape).reshape(-1, len(padded), _PANEL)
        self._panels[:] = padded.reshape(len(padded), -1, _PANEL).transpose(1, 0, 2)
        self._out = aligned(len(padded), hidden)

    def forward(self, weights: FloatArray, out: FloatArray) -> None:
        _forward(self._bands, weights, self._out)
        out[:] = self._out[: len(out)]

    def backward(self, gradient: FloatArray, out: FloatArray) -> None:
        """ReLU and dropout zero three quarters of the gradient, and those are skipped."""
        _backward(self._panels, gradient, out)


@intrinsic
def _tile(_: Any, band: Any, weights: Any, out: Any, at: Any) -> Any:
    """out[:_ROWS, at : at + UNITS] = band.T @ weights[:, at : at + UNITS], for a band of [F, _ROWS]."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        band, weights, out = (context.make_array(signature.args[k])(context, builder, values[k]) for k in range(3))
        at, vector = values[3], ir.VectorType(ir.FloatType(), UNITS)
        depth, width = (builder.extract_value(weights.shape, axis) for axis in (0, 1))

        def address(array: Any, line: Any) -> Any:
            offset = builder.add(builder.mul(line, width), at)
            return builder.bitcast(builder.gep(array.data, [offset]), vector.as_pointer())

        totals = [cgutils.alloca_once_value(builder, ir.Constant(vector, None)) for _ in range(_ROWS)]
        with cgutils.for_range(builder, depth) as loop:
            strip = builder.load(address(weights, loop.index), align=4)
            column = builder.gep(band.data, [builder.mul(loop.index, at.type(_ROWS))])
            for row, total in enumerate(totals):
                multiply_add(builder, total, builder.load(builder.gep(column, [at.type(row)])), strip)
        for row, total in enumerate(totals):
            builder.store(builder.load(total), address(out, at.type(row)), align=4)
        return context.get_dummy_value()

    return types.void(band, weights, out, types.intp), generate


@njit(cache=True, nogil=True)
def _forward(bands: FloatArray, weights: FloatArray, out: FloatArray) -> None:
    for band in range(len(bands)):
        for at in range(0, weights.shape[1], UNITS):
            _tile(bands[band], weights, out[band * _ROWS :], at)


@njit(cache=True, nogil=True)
def _backward(panels: FloatArray, gradient: FloatArray, out: FloatArray) -> None:
    """out = (gradient.T @ M).T, with gradient.T as CSR, on blocks of M that fit the L2 cache."""
    units = gradient.shape[1]
    indptr, part = np.zeros(units + 1, np.int64), np.empty((units, _PANEL), np.float32)
    indices, data = np.empty(_BLOCK * units + 1, np.int32), np.empty(_BLOCK * units + 1, np.float32)
    out[:] = 0
    for first in range(0, len(gradient), _BLOCK):
        at = 0
        for unit in range(units):
            for row in range(first, min(first + _BLOCK, len(gradient))):
                indices[at], data[at] = row, gradient[row, unit]
                at += gradient[row, unit] != 0
            indptr[unit + 1] = at
        for panel in range(len(panels)):
            multiply_into(indptr, indices, data, panels[panel], part)
            for column in range(min(_PANEL, len(out) - panel * _PANEL)):
                for unit in range(units):
                    out[panel * _PANEL + column, unit] += part[unit, column]

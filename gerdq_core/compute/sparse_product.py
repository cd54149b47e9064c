"""Sparse times dense on the CPU, several times as fast as SciPy and torch at the widths of a GNN.

Both of those add each term to a row in memory. Here a strip of the row stays in vector registers until its last
term, which numba's own vectoriser will not arrange, so that one loop is written in LLVM's terms.
"""

from typing import Any

import numpy as np
import scipy.sparse as sp
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic

from gerdq_core.base.arrays import FloatArray, IntArray, Matrix
from gerdq_core.compute.runtime import side_by_side

_TERMS_FOR_A_THREAD = 1 << 20


def multiply_add(builder: Any, total: Any, factor: Any, strip: Any) -> None:
    """Emit *total += factor * strip, for a scalar factor and a vector strip."""
    first = builder.insert_element(ir.Constant(strip.type, None), factor, ir.IntType(32)(0))
    spread = builder.shuffle_vector(first, first, ir.Constant(ir.VectorType(ir.IntType(32), strip.type.count), None))
    term = builder.fmul(spread, strip, flags=["contract"])
    builder.store(builder.fadd(builder.load(total), term, flags=["contract"]), total)


def _strip(width: int) -> Any:
    """out[row, at : at + width] = sum over k in [start, stop) of data[k] * dense[indices[k], at : at + width]."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        indices, data, dense, out = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args[:4], values, strict=False)
        )
        start, stop, row, at = values[4:]
        vector = ir.VectorType(ir.FloatType(), width)
        columns = builder.extract_value(dense.shape, 1)

        def address(array: Any, line: Any) -> Any:
            offset = builder.add(builder.mul(line, columns), at)
            return builder.bitcast(builder.gep(array.data, [offset]), vector.as_pointer())

        total = cgutils.alloca_once_value(builder, ir.Constant(vector, None))
        with cgutils.for_range(builder, stop, start) as loop:
            line = builder.sext(builder.load(builder.gep(indices.data, [loop.index])), columns.type)
            factor = builder.load(builder.gep(data.data, [loop.index]))
            multiply_add(builder, total, factor, builder.load(address(dense, line), align=4))
        builder.store(builder.load(total), address(out, row), align=4)
        return context.get_dummy_value()

    @intrinsic
    def strip(_: Any, indices: Any, data: Any, dense: Any, out: Any, start: Any, stop: Any, row: Any, at: Any) -> Any:
        return types.void(indices, data, dense, out, *[types.intp] * 4), generate

    return strip


_strip64, _strip32, _strip16, _strip4, _strip1 = map(_strip, (64, 32, 16, 4, 1))


@njit(cache=True, nogil=True)
def multiply_into(indptr: IntArray, indices: IntArray, data: FloatArray, dense: FloatArray, out: FloatArray) -> None:
    """out = CSR @ dense. Nothing is checked: the values must be float32 and every array C-contiguous."""
    width = dense.shape[1]
    for row in range(len(indptr) - 1):
        start, stop, at = indptr[row], indptr[row + 1], 0
        while at + 64 <= width:
            _strip64(indices, data, dense, out, start, stop, row, at)
            at += 64
        if at + 32 <= width:
            _strip32(indices, data, dense, out, start, stop, row, at)
            at += 32
        if at + 16 <= width:
            _strip16(indices, data, dense, out, start, stop, row, at)
            at += 16
        while at + 4 <= width:
            _strip4(indices, data, dense, out, start, stop, row, at)
            at += 4
        while at < width:
            _strip1(indices, data, dense, out, start, stop, row, at)
            at += 1


def parts(matrix: sp.csr_array) -> tuple[IntArray, IntArray, FloatArray]:
    """A CSR matrix's arrays, in the one set of types that the kernels are compiled for."""
    return (
        np.ascontiguousarray(matrix.indptr, np.int64),
        np.ascontiguousarray(matrix.indices, np.int32),
        np.ascontiguousarray(matrix.data, np.float32),
    )


def aligned(rows: int, columns: int) -> FloatArray:
    """Float32 zeros that start on a cache line, so that no vector load straddles two."""
    buffer = np.zeros(rows * columns + 16, np.float32)
    start = -buffer.ctypes.data % 64 // 4
    return buffer[start : start + rows * columns].reshape(rows, columns)


def product(matrix: Matrix, dense: FloatArray) -> FloatArray:
    """matrix [n, m] @ dense [m, k], in float32."""
    dense = np.ascontiguousarray(dense, np.float32)
    if matrix.shape[1] != len(dense):
        raise ValueError(f"Cannot multiply shapes {matrix.shape} and {dense.shape}.")
    out = aligned(matrix.shape[0], dense.shape[1])
    if isinstance(matrix, np.ndarray):
        return np.matmul(matrix, dense, out=out)
    indptr, indices, data = parts(matrix.tocsr())

    def fill(rows: slice) -> None:
        multiply_into(indptr[rows.start : rows.stop + 1], indices, data, dense, out[rows])

    step = max(1, len(out) * _TERMS_FOR_A_THREAD // max(len(data), 1))
    side_by_side(fill, [slice(start, start + step) for start in range(0, len(out), step)])
    return out

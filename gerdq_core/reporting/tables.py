"""The tables that users download. `multiplier` is [R] here: one for each uploaded edge row."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import scipy.sparse as sp

from gerdq_core.base.arrays import BoolArray, FloatArray, IntArray, TextArray
from gerdq_core.data.graph import Graph
from gerdq_core.data.layout import Layout
from gerdq_core.data.predictions import Predictions
from gerdq_core.reporting.cells import FORMULA_STARTS, PLAIN_NUMBER
from gerdq_core.reporting.worklist import Worklist

_CELLS_PER_CHUNK = 400_000
_ROWS_PER_BATCH = 1_000_000


def predictions_table(node_ids: TextArray, predictions: Predictions, nodes: BoolArray | None = None) -> pa.Table:
    """`id, predicted, confidence, p_unknown, prob_<class>...`, in node order, for all nodes or the chosen ones.

    A node of a type that gets no class has only its id.
    """
    rows = slice(None) if nodes is None else nodes
    filled = None if predictions.target is None else predictions.target[rows]
    columns = {
        "id": _texts(node_ids[rows].tolist()),
        **(
            {}
            if predictions.time is None
            else {"time": _numbers(predictions.time[rows], filled).cast(pa.timestamp("us"))}
        ),
        "predicted": _texts(predictions.classes).take(_numbers(predictions.predicted[rows], filled)),
        "confidence": _numbers(predictions.confidence[rows], filled),
        "p_unknown": _numbers(predictions.p_unknown[rows], filled),
        **{f"prob_{name}": _numbers(predictions.probs[rows, k], filled) for k, name in enumerate(predictions.classes)},
    }
    return pa.Table.from_arrays(list(columns.values()), list(columns))


def worklist_table(node_ids: TextArray, predictions: Predictions, listed: Worklist) -> pa.Table:
    """`id, rank, score, expected_value, predicted`, best first."""
    columns = {
        "id": _texts(node_ids[listed.nodes].tolist()),
        "rank": _numbers(np.arange(1, len(listed.nodes) + 1)),
        "score": _numbers(listed.score),
        "expected_value": _numbers(listed.expected_value),
        "predicted": _texts(predictions.classes).take(_numbers(predictions.predicted[listed.nodes])),
    }
    return pa.table(columns)


def with_reasons(table: pa.Table, told: Sequence[Sequence[str]], count: int) -> pa.Table:
    for k in range(count):
        table = table.append_column(f"reason_{k + 1}", _texts([each[k] if k < len(each) else "" for each in told]))
    return table


def with_keys(table: pa.Table, layout: Layout | None) -> pa.Table:
    """Add each predicted node's key under its own name, after the id, so that the rows can be joined back."""
    for kind, name in layout.keys.items() if layout else ():
        own = pc.starts_with(table["id"], f"{kind}:")
        if not pc.any(pc.and_(own, pc.is_valid(table["predicted"]))).as_py():
            continue
        keys = pc.if_else(own, pc.utf8_slice_codeunits(table["id"], len(kind) + 1), None)
        if pc.all(pc.match_substring_regex(keys, r"^(0|-?[1-9]\d{0,14})$")).as_py():
            keys = keys.cast(pa.int64())
        table = table.add_column(1, f"{kind}_{name}" if name in table.column_names else name, keys)
    return table


def edges_table(graph: Graph, multiplier: FloatArray) -> pa.Table:
    """`row, source, target, input_weight, multiplier, weight`, in the uploaded order; `row` counts from 0."""
    ids, multiplier = _texts(graph.node_ids.tolist()), as_decimal(multiplier)
    # One string array holds at most 2 GiB, which long ids on many rows would pass.
    cuts = range(_ROWS_PER_BATCH, len(multiplier), _ROWS_PER_BATCH)
    source, target = (
        pa.chunked_array([ids.take(_numbers(part)) for part in np.split(end, cuts)])
        for end in (graph.source, graph.target)
    )
    weights = map(_numbers, (graph.weight, multiplier, graph.weight * multiplier))
    names = ["row", "source", "target", "input_weight", "multiplier", "weight"]
    return pa.Table.from_arrays([_numbers(np.arange(len(multiplier))), source, target, *weights], names)


def sets_table(
    node_ids: TextArray, classes: Sequence[str], members: BoolArray, target: BoolArray | None = None
) -> pa.Table:
    """`id, size, in_<class>...` from prediction sets [N, C], in node order, blank outside `target`."""
    blank = None if target is None else ~target
    flags = {f"in_{name}": pa.array(members[:, k], mask=blank) for k, name in enumerate(classes)}
    return pa.table({"id": _texts(node_ids.tolist()), "size": _numbers(members.sum(axis=1), target), **flags})


def adjacency(graph: Graph, multiplier: FloatArray) -> sp.csr_array:
    """The [N, N] matrix of weights: symmetric, or for a directed graph with a row for each source.

    Rows that name one pair give their mean; self-loops stay.
    """
    ends = graph.source, graph.target
    if not graph.directed:
        ends = np.minimum(*ends), np.maximum(*ends)
    shape = (len(graph.node_ids),) * 2
    means = sp.csr_array((graph.weight * as_decimal(multiplier), ends), shape)
    means.data /= sp.csr_array((np.ones(len(multiplier), np.int32), ends), shape).data
    return means if graph.directed else sp.csr_array(means + sp.triu(means, 1).T)


def as_decimal(values: FloatArray) -> FloatArray:
    """float64 with the seven digits that float32 holds, so that 0.3 does not print as 0.30000001192092896."""
    values = values.astype(np.float64)
    scale = 10 ** (6 - np.floor(np.log10(np.maximum(values, 1e-30))))
    return np.rint(values * scale) / scale


def csv_chunks(record_batches: Iterable[pa.RecordBatch], exact: bool, header: bool = True) -> Iterator[bytes]:
    """UTF-8 CSV in pieces of a few megabytes, under the first batch's header.

    Numbers read back to the same bits, so a threshold selects the same nodes in the file as it does here.
    Unless `exact`, text that a spreadsheet would run gets a leading apostrophe.
    """
    for batch in record_batches:
        step = max(1, _CELLS_PER_CHUNK // batch.num_columns)
        for start in range(0, max(batch.num_rows, 1), step):
            rows, sink = batch.slice(start, step), pa.BufferOutputStream()
            if not exact:
                names = _guarded(_texts(rows.schema.names)).to_pylist()
                rows = pa.record_batch([_guarded(column) for column in rows.columns], names=names)
            pyarrow.csv.write_csv(rows, sink, pyarrow.csv.WriteOptions(include_header=header, batch_size=8192))
            header = False
            yield sink.getvalue().to_pybytes()


def batches(table: pa.Table) -> list[pa.RecordBatch]:
    """A table's batches for `csv_chunks`. One without rows gives one empty batch, which keeps its header."""
    return table.to_batches() or [pa.RecordBatch.from_pylist([], table.schema)]


def _numbers(values: FloatArray | IntArray, filled: BoolArray | None = None) -> pa.Array:
    """Made from its buffer, because `pa.array` imports pandas, which would add 0.4 s to every job."""
    buffer = pa.py_buffer(np.ascontiguousarray(values))
    valid = None if filled is None else pa.py_buffer(np.packbits(filled, bitorder="little"))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [valid, buffer])


def _texts(values: Sequence[str]) -> pa.Array:
    encoded = [value.encode() for value in values]
    buffers = [None, pa.py_buffer(np.cumsum([0, *map(len, encoded)])), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.large_string(), len(encoded), buffers).cast(pa.string())


def _guarded(column: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if not (pa.types.is_string(column.type) or pa.types.is_large_string(column.type)):
        return column
    column = column.cast(pa.string())
    if not _may_hold_formulas(column):
        return column
    starts = pc.is_in(pc.utf8_slice_codeunits(column, 0, 1), _texts(FORMULA_STARTS))
    formula = pc.and_not(starts, pc.match_substring_regex(column, f"^{PLAIN_NUMBER}$"))
    return pc.if_else(formula, pc.binary_join_element_wise("'", column, ""), column)


def _may_hold_formulas(column: pa.StringArray) -> bool:
    """A look at each cell's first byte, which halves the time of a download that needs no apostrophe."""
    _, offsets, data = column.buffers()
    if not data or not len(column):
        return False
    first = np.frombuffer(data, np.uint8).take(
        np.frombuffer(offsets, np.int32)[column.offset :][: len(column)], mode="clip"
    )
    return bool(np.isin(first, [ord(start) for start in FORMULA_STARTS]).any())

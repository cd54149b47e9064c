"""The output of the user's own model: a column of ids, and one column for each class."""

import numpy as np
import pyarrow as pa

from gerdq_core.base.arrays import FloatArray, IntArray
from gerdq_core.base.quoting import quoted
from gerdq_core.data.labels import Scores
from gerdq_core.errors import InputError
from gerdq_core.formats import ids, names
from gerdq_core.formats.labelling import class_name
from gerdq_core.formats.numbers import read_numbers, strict_numbers
from gerdq_core.formats.reading import Reading
from gerdq_core.formats.table import Column, Table
from gerdq_core.formats.upload import ScoreKind

_ZERO = 1e-12
"""What a probability of exactly 0 becomes, unless its row holds smaller ones."""
_SUM_TOLERANCE = 0.02
_LARGEST = 1e30
_SAMPLE = 200


def join_scores(table: Table, node_ids: pa.ChunkedArray, kind: ScoreKind, reading: Reading) -> Scores:
    id_column = ids.id_column(table, reading)
    columns = _class_columns(table, id_column, reading)
    reading.limits.check("classes", len(columns), table.file)
    values = np.column_stack([strict_numbers(column, reading, "the node's score") for column in columns.values()])
    logits = _logits(values, kind, list(columns.values()))
    return Scores(tuple(columns), logits[_node_rows(ids.as_ids(id_column), list(columns.values()), node_ids)])


def _class_columns(table: Table, id_column: Column, reading: Reading) -> dict[str, Column]:
    columns: dict[str, Column] = {}
    for column in table.columns:
        if column is id_column or names.is_row_number(column.name) or _is_remark(column, reading):
            continue
        if columns.setdefault(class_name(column.name), column) is not column:
            raise column.unusable("an earlier column is for the same class; remove one")
    if len(columns) < 2:
        raise table.lacks("column for each of at least two classes", "With two classes, give both their scores")
    return dict(sorted(columns.items()))


def _is_remark(column: Column, reading: Reading) -> bool:
    """Words, such as a predicted class, are no scores; nor are the class numbers under `label`."""
    numbers = read_numbers(column.take(np.flatnonzero(~column.blank)[:_SAMPLE]), reading)
    whole = (numbers.values == np.round(numbers.values)).all()
    return bool(len(numbers.stray) and (numbers.stray.all() or (whole and column.key in names.LABEL)))


def _logits(values: FloatArray, kind: ScoreKind, columns: list[Column]) -> FloatArray:
    """Log-probabilities are logits too. A class that is ruled out gets a finite logit, far below the others."""
    lowest, highest, what = {
        "logits": (-np.inf, _LARGEST, "a logit"),
        "log_probs": (-np.inf, _SUM_TOLERANCE, "a log-probability"),
        "probs": (0, 1 + _SUM_TOLERANCE, "a probability"),
    }[kind]
    if (bad := np.argwhere((values < lowest) | (values > highest))).size:
        raise columns[bad[0, 1]].fault(bad[0, 0], f"is not {what}; correct it, or the field kind")
    if kind != "logits":
        sums = (values if kind == "probs" else np.exp(values)).sum(axis=1)
        # Each cell may have been rounded to three decimals.
        if (rows := np.flatnonzero(abs(sums - 1) > min(0.1, _SUM_TOLERANCE + 0.0005 * len(columns)))).size:
            raise InputError(
                f"{columns[0].locate(int(rows[0]))}: the probabilities sum to {sums[rows[0]]:.4g}, not 1; give every "
                "class a column, or set the field kind to logits if that is what they are."
            )
    with np.errstate(divide="ignore"):
        logits = np.log(values) if kind == "probs" else values
    finite = logits > -_LARGEST
    if (rows := np.flatnonzero(~finite.any(axis=1))).size:
        raise columns[0].fault(rows[0], "rules out its class, and so do the others; give one a finite logit")
    least = np.where(finite, logits, np.inf).min(axis=1, keepdims=True)
    return np.where(finite, logits, np.minimum(logits.max(axis=1, keepdims=True) + np.log(_ZERO), least - 1))


def _node_rows(mentions: Column, columns: list[Column], node_ids: pa.ChunkedArray) -> IntArray:
    """Each node's row."""
    nodes = ids.find(mentions.cells, node_ids)
    if (nodes < 0).any():
        raise ids.not_a_node(mentions, int(nodes.argmin()), node_ids, "the graph", "correct the id or remove the row")
    ids.check_repeats(mentions, ids.first_rows(nodes), columns)
    rows = np.full(len(node_ids), -1)
    rows[nodes] = np.arange(len(nodes))
    if (absent := np.flatnonzero(rows < 0)).size:
        raise InputError(
            f"{mentions.file} has no row for node {quoted(node_ids[int(absent[0])].as_py())} "
            f"({len(absent):,} nodes lack one); give scores for every node of the graph."
        )
    return rows

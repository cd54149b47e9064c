"""The output of the user's own model: a column of ids, and one column for each class or a single score."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from gerdq_core.base.arrays import FloatArray, IntArray
from gerdq_core.base.quoting import listing, quoted
from gerdq_core.data.labels import NO_LABEL, Labels, Scores
from gerdq_core.data.spelling import respell
from gerdq_core.errors import InputError
from gerdq_core.formats import names
from gerdq_core.formats.columns.labelling import class_name
from gerdq_core.formats.reading import Reading
from gerdq_core.formats.table import Column, Table
from gerdq_core.formats.upload import ScoreKind
from gerdq_core.formats.values import ids
from gerdq_core.formats.values.numbers import read_numbers, strict_numbers

ZERO = 1e-12
"""What a probability of exactly 0 becomes, unless its row holds smaller ones."""
SUM_TOLERANCE = 0.02
_LARGEST = 1e30
_DECISION = re.compile(
    r"y|(y|true|actual)?(pred(ict|icted|iction)?s?|true|hat)?(label|class)?|target|truth|argmax|fold"
)
_SCORE_OF = re.compile(r"^(probability|proba|probs?|p|logits?|scores?|class|\.pred)([ _:.-]|(?=\d|true|false))")
_SUMMARIES = ("confidence", "maxprob", "entropy", "margin", "punknown")


@dataclass(frozen=True, eq=False)
class Scored:
    """What is known of the nodes that the scores are for."""

    node_ids: pa.ChunkedArray
    labels: Labels | None
    node_type: IntArray | None


def join_scores(table: Table, graph: Scored, kind: ScoreKind, reading: Reading) -> Scores:
    """The columns' names may spell the labels' classes in another way."""
    classes = graph.labels.classes if graph.labels else ()
    id_column = ids.id_column(table, reading)
    columns = _by_class(_score_columns(table, id_column, classes, reading), classes, reading)
    if len(columns) < 2:
        fix = "With two classes, give both their scores, or name the class of the one column in positive_class"
        raise table.lacks("column for each of at least two classes", fix)
    reading.limits.check("classes", len(columns), table.file)
    values = np.column_stack([strict_numbers(column, reading, "the node's score") for column in columns.values()])
    logits = _logits(values, kind, list(columns.values()))
    return Scores(tuple(columns), _in_node_order(logits, ids.as_ids(id_column), list(columns.values()), graph, reading))


def join_single_score(table: Table, graph: Scored, kind: ScoreKind, reading: Reading) -> FloatArray:
    """[N, 2] logits of the other class and of the positive class, whose scores the table holds."""
    id_column = ids.id_column(table, reading)
    columns = _score_columns(table, id_column, (), reading)
    if len(columns) != 1:
        raise table.lacks("single column of scores", "Keep the ids and that column, or leave out positive_class")
    score = strict_numbers(columns[0], reading, "the node's score")
    _check_range(score[:, None], kind, columns)
    if kind == "logits":
        logits = _logits(np.column_stack([np.zeros(len(score)), score]), kind, columns * 2)
    else:
        p = np.minimum(score if kind == "probs" else np.exp(score), 1)
        logits = _logits(np.column_stack([1 - p, p]), "probs", columns * 2)
    return _in_node_order(logits, ids.as_ids(id_column), columns, graph, reading)


def _score_columns(table: Table, id_column: Column, classes: Sequence[str], reading: Reading) -> list[Column]:
    rest = [column for column in table.columns if column is not id_column and not names.is_row_number(column.name)]
    named = set(map(names.fold, classes))
    remarks = [column for column in rest if names.fold(column.name) not in named and _is_remark(column)]
    if remarks:
        reading.warn(f"{table.file}: {listing([column.name for column in remarks])} hold no scores, and were left out.")
    return [column for column in rest if column not in remarks]


def _is_remark(column: Column) -> bool:
    """Words, such as a predicted class, are no scores; nor are the class numbers under a name such as `pred`."""
    numbers = read_numbers(column.sample)
    whole = (numbers.values == np.round(numbers.values)).all()
    decision = whole and _DECISION.fullmatch(names.convention(column.name))
    return bool(len(numbers.stray) and (numbers.stray.all() or decision))


def _by_class(columns: Sequence[Column], classes: Sequence[str], reading: Reading) -> dict[str, Column]:
    """A column is for the class of its name or, failing that, for the one class that its name spells."""
    written = [class_name(column.name) for column in columns]
    unclaimed = sorted(set(classes) - set(written))
    found: dict[str, Column] = {}
    for name, column in zip(written, columns, strict=True):
        if name not in classes:
            spellings = respell([name, _SCORE_OF.sub("", names.fold(name))], unclaimed)
            name = next((each for each in spellings if each in unclaimed), name)
        if found.setdefault(name, column) is not column:
            raise column.unusable("an earlier column is for the same class; remove one")
    if set(classes) & set(found):
        summaries = [name for name in found if name not in classes and names.convention(name) in _SUMMARIES]
        if left_out := [found.pop(name).name for name in summaries]:
            reading.warn(f"{columns[0].file}: {listing(left_out)} are not for a class, and were left out.")
    if renamed := [name for name, column in found.items() if name != class_name(column.name)]:
        reading.warn(
            f"{columns[0].file}: the columns {listing([found[name].name for name in renamed])} were read as the "
            f"labels' classes {listing(renamed)}."
        )
    if classes and (strangers := [name for name in found if name not in classes]):
        reading.warn(
            f"{columns[0].file}: {listing(strangers)} were read as classes, but no node has such a label; "
            f"the labels are {listing(classes)}. Rename or remove any column that is not for a class of the model."
        )
    return dict(sorted(found.items()))


def _check_range(values: FloatArray, kind: ScoreKind, columns: list[Column]) -> None:
    lowest, highest, what = {
        "logits": (-np.inf, _LARGEST, "a logit"),
        "log_probs": (-np.inf, SUM_TOLERANCE, "a log-probability"),
        "probs": (0, 1 + SUM_TOLERANCE, "a probability"),
    }[kind]
    if (bad := np.argwhere((values < lowest) | (values > highest))).size:
        raise columns[bad[0, 1]].fault(bad[0, 0], f"is not {what}; correct it, or the field kind")


def _logits(values: FloatArray, kind: ScoreKind, columns: list[Column]) -> FloatArray:
    """Log-probabilities are logits too. A class that is ruled out gets a finite logit, far below the others."""
    _check_range(values, kind, columns)
    if kind != "logits":
        sums = (values if kind == "probs" else np.exp(values)).sum(axis=1)
        # Each cell may have been rounded to three decimals.
        if (rows := np.flatnonzero(abs(sums - 1) > min(0.1, SUM_TOLERANCE + 0.0005 * len(columns)))).size:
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
    return np.where(finite, logits, np.minimum(logits.max(axis=1, keepdims=True) + np.log(ZERO), least - 1))


def _in_node_order(
    logits: FloatArray, mentions: Column, columns: list[Column], graph: Scored, reading: Reading
) -> FloatArray:
    """A type without labels and without any row gets no class, so its logits are 0."""
    node_ids = graph.node_ids
    nodes = ids.find(mentions.cells, node_ids)
    if (nodes < 0).any():
        raise ids.not_a_node(mentions, int(nodes.argmin()), node_ids, "the graph", "correct the id or remove the row")
    ids.check_repeats(mentions, ids.first_rows(nodes), columns)
    rows = np.full(len(node_ids), -1)
    rows[nodes] = np.arange(len(nodes))
    needed = np.ones(len(rows), bool)
    if graph.node_type is not None and graph.labels is not None:
        needed = np.isin(graph.node_type, graph.node_type[(rows >= 0) | (graph.labels.y != NO_LABEL)])
    if (absent := np.flatnonzero(needed & (rows < 0))).size:
        raise InputError(
            f"{mentions.file} has no row for node {quoted(node_ids[int(absent[0])].as_py())} "
            f"({len(absent):,} nodes lack one); give scores for every node of the graph."
        )
    if not needed.all():
        reading.warn(
            f"{mentions.file} has no rows for {(~needed).sum():,} nodes of types without labels. They count as "
            "undecided between the classes; keep their types out of the job's target_types."
        )
    return np.where(needed[:, None], logits[rows], 0)

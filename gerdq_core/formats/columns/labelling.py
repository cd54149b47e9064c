"""Classes and splits, from the columns of a node table or a label table."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gerdq_core.base.arrays import BoolArray, IntArray
from gerdq_core.base.quoting import listing, quoted
from gerdq_core.data.labels import NO_LABEL, Labels, Split
from gerdq_core.data.spelling import NULLS, respell, unify, whole
from gerdq_core.formats import names
from gerdq_core.formats.columns.features import holds_names, is_na_null
from gerdq_core.formats.columns.timing import time_columns, timed_labels
from gerdq_core.formats.reading import Reading
from gerdq_core.formats.table import Column, Table, encode
from gerdq_core.formats.upload import Role
from gerdq_core.formats.values import ids

MASKED = (Split.TRAIN, Split.VAL, Split.TEST, Split.RANDOM)
_SPLITS = {
    **dict.fromkeys(("train", "training"), Split.TRAIN),
    **dict.fromkeys(("val", "valid", "validation", "dev"), Split.VAL),
    **dict.fromkeys(("test", "testing"), Split.TEST),
    "random": Split.RANDOM,
    **dict.fromkeys(("", "none", "unused", "unlabelled", "unlabeled", "na", "n/a", "nan", "null", "\\n"), Split.NONE),
}
_FLAGS = {
    **dict.fromkeys(("true", "t", "yes", "y", "1", "1.0", "x"), 1),
    **dict.fromkeys(("false", "f", "no", "n", "0", "0.0", ""), 0),
}
_LOOKS_BLANK = (
    r"-1(\.0)?|-99+|#?n[/.]?a\.?|<na>|nan|nat|null|nil|none|undefined|missing|blank|empty|tbd|\(?(blank|none|null)\)"
    r"|unk(nown)?|un(labell?ed|classified|assigned)|no[t]?[ _-]?(label(l?ed)?|set|known)|[-?._–—]+|\\+n|\{\}|\[\]"
)
_TYPO = 0.8


@dataclass(frozen=True)
class SplitColumns:
    split: Column | None
    masks: tuple[Column | None, ...]

    @staticmethod
    def of(table: Table, taken: Sequence[Column | None]) -> "SplitColumns":
        return SplitColumns(table.known(names.SPLIT, taken), tuple(table.known(mask, taken) for mask in names.MASKS))

    @property
    def present(self) -> list[Column]:
        return [column for column in (self.split, *self.masks) if column]

    def read(self, n_rows: int) -> IntArray:
        """Each row's `Split`."""
        split: IntArray = np.zeros(n_rows, np.int8)
        if self.split:
            split = _keywords(self.split, _SPLITS, "a split; write train, val, test or random, or leave it blank")
        for part, column in zip(MASKED, self.masks, strict=True):
            if column:
                mask = _keywords(column, _FLAGS, "true or false; write one of them") == 1
                if (row := second_split(split, mask, part)) is not None:
                    raise column.fault(row, f"marks a node that is in {Split(split[row]).name.lower()} too; choose one")
                split[mask] = part
        return split


def second_split(split: IntArray, mask: BoolArray, part: Split) -> int | None:
    """The first node that `mask` would take from another split."""
    clashes = np.flatnonzero(mask & (split != Split.NONE) & (split != part))
    return int(clashes[0]) if clashes.size else None


def read_classes(column: Column, reading: Reading) -> Labels:
    """One entry for each row. A blank and a database's null mean unlabelled, as do the `unlabelled_values`."""
    reading.limits.check("classes", pc.count_distinct(column.text).as_py() - int(column.blank.any()), column.file)
    told, known = column.options.unlabelled_values, reading.earlier.classes
    if told != ():
        nulls = [*NULLS, *["NA"] * (told is None and is_na_null(column, known))]
        column = column.without([word for word in nulls if word not in known])
    cells, unlabelled = ids.unescaped(column.text), {names.fold(whole(value)) for value in told or ()}
    counts = {each["values"]: each["counts"] for each in pc.value_counts(cells).to_pylist()}
    counts = {text: count for text, count in counts.items() if text and names.fold(whole(text)) not in unlabelled}
    usual = unify(counts) | {text: text for text in counts if text in known}
    spelling = dict(zip(usual, respell(map(class_name, usual.values()), known), strict=True))
    classes, y = encode(cells, lambda text: spelling.get(text, ""))

    def place(name: str) -> str:
        return column.at(int(np.argmax(y == classes.index(name))))

    blanks = [name for name in classes if re.fullmatch(_LOOKS_BLANK, names.fold(name)) and name not in known]
    if blanks and told is None and {whole(name) for name in classes} != {"-1", "1"}:
        others = f" (so may {listing(blanks[1:])})" if blanks[1:] else ""
        raise reading.undecided(
            f"{place(blanks[0])} may be a class, or mean that the node has no label{others}. List what means no label "
            "in the option unlabelled_values, or give an empty list if all are classes.",
            column.scope,
            {"It means no label": {"unlabelled_values": blanks}, "It is a class": {"unlabelled_values": []}},
        )
    for name in (name for name in classes if known and name not in known):
        if close := get_close_matches(name, known, 1, _TYPO) if len(classes) * len(known) < 10_000 else None:
            reading.caution(f"{place(name)} is a new class, but looks like the earlier {quoted(close[0])}.")
    single = set(classes)
    if several := next((name for name in classes if _holds_several(name, single)), None):
        reading.warn(
            f"{place(several)} holds several values, and was read as a class of its own. A node has one class: "
            "keep one value in each cell."
        )
    return Labels(tuple(classes), y)


def _holds_several(name: str, classes: set[str]) -> bool:
    listed = re.search(r"\w\s*[;|]\s*\w|^\[[^,]*,.*\]$|^\{.+\}$", name)
    return bool(listed or ("," in name and any(part.strip() in classes for part in name.split(","))))


def class_name(text: str) -> str:
    return unicodedata.normalize("NFC", text.replace("\0", ""))


def label_column(table: Table, id_column: Column, reading: Reading) -> Column:
    """In a table that is there for its labels, any one column beside ids and splits holds them."""
    given = table.options.label_column
    if (column := (table.given(given) if given else None) or table.known(names.LABEL)) and column is not id_column:
        return column
    taken = [id_column, *SplitColumns.of(table, ()).present, *map(table.given, table.options.ignore_columns)]
    taken += time_columns(table)
    rest = [column for column in table.columns if column not in taken and not names.is_row_number(column.name)]
    if len(rest) != 1:
        raise table.lacks("column of labels", 'Name it "label", or set the option label_column')
    if table.named and names.convention(rest[0].name) not in (*names.NODE_LABELS, "class", "y"):
        reading.warn(f"{table.file}: the column {quoted(rest[0].name)} was read as labels; label_column names another.")
    return rest[0]


def join_labels(table: Table, id_column: Column, node_ids: pa.ChunkedArray, reading: Reading) -> Labels:
    """A label table in node order. Nodes without a row are unlabelled."""
    label = label_column(table, id_column, reading)
    splits = SplitColumns.of(table, [id_column, label, *map(table.given, table.options.ignore_columns)])
    roles: dict[Column, Role] = {id_column: "id", label: "label", **dict.fromkeys(splits.present, "split")}
    if selected := table.known(("selected",), [id_column, label, *map(table.given, table.options.ignore_columns)]):
        roles[selected] = "split"
    time, known_at = time_columns(table)
    roles |= {column: "time" for column in (time, known_at) if column}
    reading.columns += [column.used_as(roles.get(column, "ignored")) for column in table.columns]
    mentions = ids.as_ids(id_column)
    nodes = ids.find(mentions.cells, node_ids)
    if (strangers := np.flatnonzero(nodes < 0)).size:
        if reading.options.on_missing_node != "drop":
            fix = 'correct the id, or set the option on_missing_node to "drop"'
            raise ids.not_a_node(mentions, strangers[0], node_ids, "the graph", fix)
        examples = listing(mentions.take(strangers[:3]).cells.to_pylist())
        reading.caution(
            f"{table.file}: {len(strangers):,} rows are not for a node of the graph, and were dropped: {examples}."
        )
    rows = np.flatnonzero(nodes >= 0)
    nodes = nodes[rows]
    if time:
        reading.is_timeline, label = True, label.take(rows)
        found, test = read_classes(label, reading), splits.read(len(table))[rows] == Split.TEST
        timed = timed_labels(label, time.take(rows), known_at and known_at.take(rows), nodes, found.y, test, reading)
        return Labels(found.classes, Labels.empty(len(node_ids)).y, timed=timed)
    ids.check_repeats(mentions.take(rows), ids.first_rows(nodes), [c.take(rows) for c in (label, *splits.present)])
    found = read_classes(label.take(rows), reading)
    if holds_names(found.count, len(found.classes)):
        reading.warn(
            f"{table.file}: nearly every row has a class of its own in the column {quoted(label.name)}; if those are "
            "names or scores, name the classes' column in label_column."
        )
    y, split = np.full(len(node_ids), NO_LABEL, np.int32), np.zeros(len(node_ids), np.int8)
    y[nodes], split[nodes] = found.y, splits.read(len(table))[rows]
    chosen = np.zeros(len(node_ids), bool)
    if selected:
        chosen[nodes] = _keywords(selected, _FLAGS, "true or false; write one, or name it in ignore_columns")[rows] == 1
    return Labels(found.classes, y, split if split.any() else None, chosen if chosen.any() else None)


def _keywords(column: Column, meanings: Mapping[str, int], expected: str) -> IntArray:
    words, codes = encode(column.text, names.fold)
    values = np.array([*(meanings.get(word, -1) for word in words), 0], np.int8)[codes]
    if (values < 0).any():
        raise column.fault(int(values.argmin()), f"is not {expected}")
    return values

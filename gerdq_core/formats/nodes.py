"""The nodes of an upload, and how node tables give them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from gerdq_core.base.arrays import IntArray
from gerdq_core.base.quoting import quoted
from gerdq_core.data.labels import NO_LABEL, Labels
from gerdq_core.errors import InputError
from gerdq_core.formats import features, ids, names
from gerdq_core.formats.labelling import SplitColumns, read_classes
from gerdq_core.formats.matrices import to_sparse
from gerdq_core.formats.numbers import read_numbers
from gerdq_core.formats.reading import Reading
from gerdq_core.formats.table import Column, Table, stack
from gerdq_core.formats.upload import ColumnUse


@dataclass(frozen=True, eq=False)
class Nodes:
    """`origin` names the files that listed them. `labels` has no classes when no node is labelled."""

    origin: str
    ids: pa.ChunkedArray
    labels: Labels
    features: sp.csr_array
    feature_names: tuple[str, ...] = ()

    @staticmethod
    def bare(origin: str, node_ids: pa.ChunkedArray) -> "Nodes":
        n_nodes = len(node_ids)
        return Nodes(origin, node_ids, Labels.empty(n_nodes), sp.csr_array((n_nodes, 0), dtype=np.float32))

    def with_matrix(self, matrix: sp.csr_array, file: str, reading: Reading) -> "Nodes":
        if matrix.shape[0] != len(self.ids):
            raise InputError(
                f"{file} has {matrix.shape[0]:,} rows of features, but {self.origin} has {len(self.ids):,} nodes; "
                "give one row for each node, in the same order."
            )
        reading.limits.check("features", len(self.feature_names) + matrix.shape[1], file)
        reading.columns.append(ColumnUse(file, "features", "matrix", f"{matrix.shape[1]:,} columns"))
        first = sum(name.startswith("features[") for name in self.feature_names)
        added = tuple(f"features[{first + k}]" for k in range(matrix.shape[1]))
        joined = sp.hstack([self.features, matrix], format="csr") if self.feature_names else matrix
        return replace(self, features=joined, feature_names=self.feature_names + added)

    def with_more(self, more: pa.ChunkedArray) -> "Nodes":
        """The new nodes have no label. Their features are missing in the columns that are mostly filled, else 0."""
        filled = np.bincount(self.features.indices, minlength=len(self.feature_names)) > len(self.ids) / 2
        measured = filled & np.array(["=" not in name and ":" not in name for name in self.feature_names], bool)
        blank = sp.csr_array(np.where(measured, np.nan, 0)[None].astype(np.float32))[np.zeros(len(more), int)]
        y, split = self.labels.y, self.labels.split
        labels = replace(
            self.labels,
            y=np.pad(y, (0, len(more)), constant_values=NO_LABEL),
            split=None if split is None else np.pad(split, (0, len(more))),
        )
        stacked = sp.vstack([self.features, blank], format="csr")
        return replace(self, ids=ids.concatenate([self.ids, more]), labels=labels, features=stacked)


@dataclass(frozen=True)
class _Roles:
    """One node table's columns, by what they are for."""

    id: Column
    label: Column | None
    splits: SplitColumns
    properties: list[Column]


def read_nodes(tables: Sequence[Table], spaces: bool, reading: Reading) -> Nodes:
    """The nodes of all the tables in turn. Columns of one name in several tables are one column."""
    lengths = [len(table) for table in tables]
    reading.limits.check("nodes", sum(lengths), tables[-1].file)
    roles = [_roles(table, reading) for table in tables]
    mentions = stack([ids.as_ids(part.id, spaces) for part in roles], lengths)
    label = stack([part.label for part in roles], lengths) if any(part.label for part in roles) else None
    split = np.concatenate([part.splits.read(n) for part, n in zip(roles, lengths, strict=True)])
    by_name = [_by_feature_name(part.properties) for part in roles]
    properties = {name: stack([part.get(name) for part in by_name], lengths) for part in by_name for name in part}
    rows = _distinct_rows(mentions, [*filter(None, [label]), *properties.values()], split, reading)
    if rows is not None:
        mentions, label, split = mentions.take(rows), label and label.take(rows), split[rows]
        properties = {name: column.take(rows) for name, column in properties.items()}
    labels = read_classes(label, reading) if label else Labels.empty(len(split))
    written = stack([ids.as_ids(part.id) for part in roles], lengths) if spaces and rows is None else mentions
    nodes = Nodes.bare(mentions.file, mentions.cells)
    nodes = replace(nodes, labels=replace(labels, split=split if split.any() else None))
    return _with_features(nodes, properties, written, reading)


def _roles(table: Table, reading: Reading) -> _Roles:
    ignored = [table.given(name) for name in reading.options.ignore_columns]
    id_column = ids.id_column(table, reading)
    label = _label(table, [id_column, *ignored], reading)
    splits = SplitColumns.of(table, [id_column, label, *ignored])
    reading.columns.append(id_column.used_as("id"))
    reading.columns += [label.used_as("label")] if label else []
    reading.columns += [column.used_as("split") for column in splits.present]
    options = reading.options
    chosen = [table.given(name) for name in (*(options.feature_columns or ()), *options.text_columns)]
    properties = []
    for column in table.columns:
        if column in (id_column, label, *splits.present):
            continue
        if column in ignored or (options.feature_columns is not None and column not in chosen):
            reading.columns.append(column.used_as("ignored", "left out by the options"))
        elif column not in chosen and (reason := _why_no_feature(column)):
            reading.columns.append(column.used_as("ignored", reason))
        else:
            properties.append(column)
    return _Roles(id_column, label, splits, properties)


def _why_no_feature(column: Column) -> str | None:
    if names.is_row_number(column.name):
        return "no name"
    convention = names.convention(column.name)
    if convention in (*names.ID, ":ignore"):
        return "not a property"
    return "not the classes" if convention in names.LABEL else None


def _label(table: Table, taken: Sequence[Column | None], reading: Reading) -> Column | None:
    options = reading.options
    if options.label_column:
        return table.given(options.label_column)
    taken = [*taken, *map(table.given, (*(options.feature_columns or ()), *options.text_columns))]
    if not table.named:
        return last if (last := table.columns[-1]) not in taken and _class_is_last(table, reading) else None
    fix = "set the option label_column if it holds the classes"
    label = table.known(names.LABEL, taken)
    if label is None:
        if kind := table.known(names.NODE_TYPE, taken):
            reading.warn(f"{table.file}: the column {quoted(kind.name)} holds node types; {fix}.")
        return None
    values = label.text.filter(~label.blank)
    gephi = table.known(("timeset",)) is not None
    if len(values) and (gephi or features.holds_names(len(values), pc.count_distinct(values).as_py())):
        reading.warn(f"{table.file}: the column {quoted(label.name)} looks like names, and was left out; {fix}.")
        return None
    return label


def _class_is_last(table: Table, reading: Reading) -> bool:
    """LINQS: an id, numbers, and a class."""
    if table.file.lower().removesuffix(".gz").endswith(".content"):
        return True
    before, last = (read_numbers(column, reading).stray for column in table.columns[-2:])
    return bool(last.sum() > (~table.columns[-1].blank).sum() / 2 and (len(table.columns) == 2 or not before.any()))


def _by_feature_name(columns: Sequence[Column]) -> dict[str, Column]:
    """Letter case counts only where nothing else tells two columns apart."""
    uses = Counter(column.key for column in columns)
    named: dict[str, Column] = {}
    for column in columns:
        if named.setdefault(column.key if uses[column.key] == 1 else column.name, column) is not column:
            raise column.unusable("an earlier column has the same name; rename or remove one")
    return named


def _distinct_rows(mentions: Column, columns: Sequence[Column], split: IntArray, reading: Reading) -> IntArray | None:
    """The rows to keep, when some repeat an earlier one."""
    distinct, positions = ids.distinct(mentions.cells)
    if len(distinct) == len(positions):
        return None
    first = ids.first_rows(positions)
    ids.check_repeats(mentions, first, columns)
    if (differs := split != split[first]).any():
        raise mentions.fault(int(differs.argmax()), "is in another split on an earlier row; keep one row for each node")
    repeats = first != np.arange(len(first))
    reading.warn(
        f"{mentions.at(int(repeats.argmax()))} repeats an earlier row; {repeats.sum():,} such rows were left out."
    )
    return np.flatnonzero(~repeats)


def _with_features(nodes: Nodes, properties: dict[str, Column], written_ids: Column, reading: Reading) -> Nodes:
    """Features stand in the order of their columns' names, so the order of the columns changes nothing."""
    texts = {names.key(name) for name in reading.options.text_columns}
    wanted = {names.key(name) for name in reading.options.feature_columns or ()}
    blocks, count = {}, 0
    for name, column in properties.items():
        if column.key in texts:
            block = features.words(column)
        else:
            block = features.column_features(column, written_ids, reading, column.key in wanted)
        reading.columns.append(column.used_as(block.role, block.detail))
        reading.limits.check("features", count := count + len(block.suffixes), column.file)
        if block.suffixes:
            blocks[name] = block
    if not blocks:
        return nodes
    order = sorted(blocks)
    feature_names = tuple(name + suffix for name in order for suffix in blocks[name].suffixes)
    if len(set(feature_names)) < len(feature_names):
        twice = Counter(feature_names).most_common(1)[0][0]
        raise InputError(f"{nodes.origin}: two columns give a feature named {quoted(twice)}; rename or remove one.")
    matrices = []
    for sparse, run in groupby((blocks[name].values for name in order), sp.issparse):
        neighbours: list[Any] = list(run)
        matrices += neighbours if sparse else [to_sparse(np.column_stack(neighbours))]
    return replace(nodes, features=sp.hstack(matrices, format="csr"), feature_names=feature_names)

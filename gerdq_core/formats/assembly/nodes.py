"""The nodes of an upload, and how node tables give them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from gerdq_core.base.arrays import IntArray
from gerdq_core.base.quoting import quoted
from gerdq_core.data.labels import NO_LABEL, Labels
from gerdq_core.data.schema import fields_of
from gerdq_core.errors import InputError
from gerdq_core.formats import names
from gerdq_core.formats.columns import features
from gerdq_core.formats.columns.labelling import SplitColumns, read_classes
from gerdq_core.formats.columns.properties import Description, Properties, Property, properties_of, spoken_for
from gerdq_core.formats.columns.types import Types, read_types, type_column
from gerdq_core.formats.reading import Reading
from gerdq_core.formats.table import Column, Table, stack
from gerdq_core.formats.upload import ColumnUse
from gerdq_core.formats.values import ids
from gerdq_core.formats.values.numbers import read_numbers


@dataclass(frozen=True, eq=False)
class Nodes:
    """`origin` names the files that listed them. `labels` has no classes when no node is labelled."""

    origin: str
    ids: pa.ChunkedArray
    labels: Labels
    described: Description
    types: Types | None = None

    @staticmethod
    def bare(origin: str, node_ids: pa.ChunkedArray) -> "Nodes":
        return Nodes(origin, node_ids, Labels.empty(len(node_ids)), Description.empty(len(node_ids)))

    def with_matrix(self, matrix: sp.csr_array, file: str, reading: Reading, named: Sequence[str] = ()) -> "Nodes":
        if matrix.shape[0] != len(self.ids):
            raise InputError(
                f"{file} has {matrix.shape[0]:,} rows of features, but {self.origin} has {len(self.ids):,} nodes; "
                "give one row for each node, in the same order."
            )
        own = self.described
        reading.limits.check("features", len(own.names) + matrix.shape[1], file)
        reading.columns.append(ColumnUse(file, "features", "matrix", f"{matrix.shape[1]:,} columns", "features"))
        first = sum(name.startswith("features[") for name in own.names)
        added = tuple(named or (f"features[{first + k}]" for k in range(matrix.shape[1])))
        if named and not len(set(added) - set(own.names)) == len(added) == matrix.shape[1]:
            raise InputError(f"{file}: feature_names must hold {matrix.shape[1]:,} names that no other feature has.")
        joined = sp.hstack([own.features, matrix], format="csr") if own.names else matrix
        fields = own.fields + fields_of(added, values=matrix)
        return replace(self, described=replace(own, features=joined, names=own.names + added, fields=fields))

    def with_more(self, more: pa.ChunkedArray) -> "Nodes":
        """The new nodes have no label, type or features."""
        count, y, split = len(more), self.labels.y, self.labels.split
        labels = replace(
            self.labels,
            y=np.pad(y, (0, count), constant_values=NO_LABEL),
            split=None if split is None else np.pad(split, (0, count)),
        )
        described, types = self.described.padded(count), self.types and self.types.padded(count)
        return Nodes(self.origin, ids.concatenate([self.ids, more]), labels, described, types)


@dataclass(frozen=True)
class _Roles:
    """One node table's columns, by what they are for. The type is a property too."""

    id: Column
    label: Column | None
    type: Column | None
    splits: SplitColumns
    properties: list[Property]


def read_nodes(tables: Sequence[Table], spaces: bool, reading: Reading) -> Nodes:
    """The nodes of all the tables in turn."""
    lengths = [len(table) for table in tables]
    reading.limits.check("nodes", sum(lengths), tables[-1].file)
    roles = [_roles(table, spaces, reading) for table in tables]
    mentions = stack([ids.as_ids(part.id, spaces) for part in roles], lengths)
    label = stack([part.label for part in roles], lengths) if any(part.label for part in roles) else None
    kind = stack([part.type for part in roles], lengths) if any(part.type for part in roles) else None
    split = np.concatenate([part.splits.read(n) for part, n in zip(roles, lengths, strict=True)])
    properties = Properties.of([part.properties for part in roles], lengths, reading)
    rows = _distinct_rows(mentions, [*filter(None, [label]), *properties.used.values()], split, reading)
    if rows is not None:
        mentions, label, kind = mentions.take(rows), label and label.take(rows), kind and kind.take(rows)
        split, properties = split[rows], properties.take(rows)
    labels = read_classes(label, reading) if label else Labels.empty(len(split))
    written = stack([ids.as_ids(part.id) for part in roles], lengths) if spaces and rows is None else mentions
    return Nodes(
        mentions.file,
        mentions.cells,
        replace(labels, split=split if split.any() else None),
        properties.describe(len(split), written, reading),
        read_types(kind) if kind else None,
    )


def _roles(table: Table, spaces: bool, reading: Reading) -> _Roles:
    options, named = table.options, spoken_for(table)
    id_column = ids.id_column(table, reading)
    label = _label(table, [id_column, *named], reading)
    splits = SplitColumns.of(table, [id_column, label, *named])
    kind = type_column(table, options.node_type_column, names.NODE_TYPE, [id_column, label, *named])
    reading.columns.append(id_column.used_as("id"))
    reading.columns += [label.used_as("label")] if label else []
    reading.columns += [column.used_as("split") for column in splits.present]
    properties = properties_of(table, [id_column, label, *splits.present], options.feature_columns, reading)
    name = table.structure.get("name")
    properties = [
        Property(each.column, "ignored", reason="names") if each.column.name == name and not each.wanted else each
        for each in properties
    ]
    properties = [replace(p, shown_as="node_type") if kind and p.column.name == kind.name else p for p in properties]
    if kind is None and spaces and (space := names.id_space(id_column.name)):
        kind = replace(id_column, cells=pa.chunked_array([pa.repeat(space, len(table))]))
    return _Roles(id_column, label, kind, splits, properties)


def _label(table: Table, taken: Sequence[Column | None], reading: Reading) -> Column | None:
    options = table.options
    if options.label_column:
        return table.given(options.label_column)
    taken = [*taken, *map(table.given, filter(None, (*(options.feature_columns or ()), options.node_type_column)))]
    if not table.named:
        return last if (last := table.columns[-1]) not in taken and _class_is_last(table) else None
    fix = "set the option label_column if it holds the classes"
    label = table.known(names.LABEL, taken)
    if label is None:
        if kind := table.known(names.NODE_LABELS, taken):
            reading.warn(f"{table.file}: the column {quoted(kind.name)} holds node types; {fix}.")
        return None
    values = label.text.filter(~label.blank)
    distinct, gephi = pc.count_distinct(values).as_py(), table.known(("timeset",)) is not None
    own_names = label is table.fixed("name") and distinct == len(values) > 2
    if len(values) and (gephi or own_names or features.holds_names(len(values), distinct)):
        choices: dict[str, dict[str, Any]] = {
            "Names, to be left out": {"ignore_columns": [*options.ignore_columns, label.name]},
            "Classes": {"label_column": label.name},
        }
        if distinct == len(table):
            choices["Ids"], fix = {"id_column": label.name}, f"{fix}, or id_column if it holds the ids"
        text = f"{table.file}: the column {quoted(label.name)} looks like names, and was left out; {fix}."
        reading.ask(text, table.scope, choices)
        return None
    return label


def _class_is_last(table: Table) -> bool:
    """LINQS: an id, numbers, and a class."""
    if table.file.lower().removesuffix(".gz").endswith(".content"):
        return True
    before, last = (read_numbers(column).stray for column in table.columns[-2:])
    return bool(last.sum() > (~table.columns[-1].blank).sum() / 2 and (len(table.columns) == 2 or not before.any()))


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

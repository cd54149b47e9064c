"""The types of nodes and of edges."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gerdq_core.base.arrays import IntArray
from gerdq_core.data.spelling import whole
from gerdq_core.formats import names
from gerdq_core.formats.columns.features import MOST_CATEGORIES, holds_names, holds_tags
from gerdq_core.formats.table import Column, Table


@dataclass(frozen=True, eq=False)
class Types:
    """Each row's position in the sorted `names`. Rows without a type are of the type ""."""

    codes: IntArray
    names: tuple[str, ...]

    @staticmethod
    def of(written: Sequence[str], codes: IntArray) -> "Types":
        """From names in any order, which may repeat or be unused."""
        used = np.bincount(codes, minlength=len(written)) > 0
        order = {name: k for k, name in enumerate(sorted({name for name, on in zip(written, used, strict=True) if on}))}
        return Types(np.array([order.get(name, 0) for name in written], np.int32)[codes], tuple(order))

    def take(self, rows: IntArray) -> "Types":
        return Types.of(self.names, self.codes[rows])

    def padded(self, count: int) -> "Types":
        return Types.of((*self.names, ""), np.pad(self.codes, (0, count), constant_values=len(self.names)))


def type_column(table: Table, given: str | None, keys: Sequence[str], taken: Sequence[Column | None]) -> Column | None:
    """The column that the option names, or that the format fixes, or one with a type's name and few values."""
    if given:
        return table.given(given)
    fixed = table.fixed("type")
    column = fixed if fixed and fixed not in taken else table.known(keys, taken)
    if column is None or (pa.types.is_nested(column.cells.type) and not holds_tags(column)):
        return None
    count, distinct = int((~column.blank).sum()), pc.count_distinct(column.text).as_py()
    return column if count and distinct <= MOST_CATEGORIES and not holds_names(count, distinct) else None


def read_types(column: Column) -> Types | None:
    """Spellings that differ only in letter case are one type, under the commonest of them."""
    column = column.without()
    distinct = pc.unique(column.text)
    if len(distinct) > 20 * MOST_CATEGORIES:
        raise column.unusable(f"{len(distinct):,} different values are too many for types; name another column")
    codes = pc.index_in(column.text, distinct).to_numpy()
    counts = np.bincount(codes, minlength=len(distinct)).tolist()
    written = [unicodedata.normalize("NFC", whole(names.clean(text))) for text in distinct.to_pylist()]
    if column.part == "nodes" and (holds_tags(column) or names.convention(column.name) in names.NODE_LABELS):
        written = _main_labels(written, counts)
    usual = {names.fold(name): name for _, name in sorted(zip(counts, written, strict=True))}
    return Types.of([usual[names.fold(name)] for name in written], codes) if any(written) else None


def _main_labels(cells: Sequence[str], counts: Sequence[int]) -> list[str]:
    """A property graph's node may have several labels. Its type is the commonest that not every node has."""
    labels = [sorted({label.strip("'\" ") for label in re.split(r"[;:,|\[\]]", cell)} - {""}) for cell in cells]
    nodes: Counter[str] = Counter()
    for own, count in zip(labels, counts, strict=True):
        nodes.update(dict.fromkeys(own, count))
    total = sum(counts)
    return [max(own, key=lambda label: nodes[label] % total, default="") for own in labels]

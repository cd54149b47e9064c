"""Rows of a ledger: what a model answered for a node, and what became of the node."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gerdq_core.base.arrays import BoolArray, FloatArray, IntArray
from gerdq_core.data.predictions import Predictions

UNANSWERED = -1
NEVER = np.iinfo(np.int64).max
"""The `known_at` of a row without an outcome."""
_CATEGORY = "category:"
_UNCORRECTED = "uncorrected_"


@dataclass(frozen=True, eq=False)
class Forecast:
    """What was said of N nodes: `probs` [N, C] given a known class, `p_unknown` [N], and the `predicted` class [N]."""

    probs: FloatArray
    p_unknown: FloatArray
    predicted: IntArray

    @staticmethod
    def of(predictions: Predictions) -> "Forecast":
        return Forecast(predictions.probs, predictions.p_unknown, predictions.predicted)

    @cached_property
    def chances(self) -> FloatArray:
        """[N, C] the chance of each class, the unknown ones allowed for."""
        return (1 - self.p_unknown)[:, None] * self.probs

    @cached_property
    def confidence(self) -> FloatArray:
        return self.chances[np.arange(len(self.probs)), self.predicted]


@dataclass(frozen=True, eq=False)
class Entries:
    """Rows that one model served. `table` holds them in the form in which they are stored."""

    classes: tuple[str, ...]
    table: pa.Table

    @staticmethod
    def of(
        classes: Sequence[str],
        ids: Any,
        time: int | IntArray,
        served: Forecast,
        uncorrected: Forecast,
        categories: Mapping[str, Any],
        value: Any = None,
    ) -> "Entries":
        """Make rows without outcomes. `ids`, `value` and each of `categories` are sequences, with None for a blank."""
        count = len(served.probs)
        columns = {"id": pa.array(ids, pa.string()), "time": np.full(count, time, np.int64)}
        for prefix, forecast in (("", served), (_UNCORRECTED, uncorrected)):
            flat = pa.array(forecast.probs.ravel(), pa.float64())
            columns[f"{prefix}probs"] = pa.FixedSizeListArray.from_arrays(flat, len(classes))
            columns[f"{prefix}p_unknown"] = pa.array(forecast.p_unknown, pa.float64())
            columns[f"{prefix}predicted"] = pa.array(forecast.predicted, pa.int32())
        columns["value"] = (
            pa.nulls(count, pa.float64()) if value is None else pa.array(value, pa.float64(), from_pandas=True)
        )
        columns["outcome"] = pa.nulls(count, pa.string())
        columns["known_at"] = np.full(count, NEVER)
        columns["sampled"] = np.zeros(count, bool)
        columns |= {_CATEGORY + name: pa.array(cells, pa.string()) for name, cells in categories.items()}
        return Entries(tuple(classes), pa.table(columns))

    @staticmethod
    def joined(parts: Sequence["Entries"]) -> "Entries":
        return Entries(parts[0].classes, pa.concat_tables([part.table for part in parts], promote_options="default"))

    def __len__(self) -> int:
        return int(self.table.num_rows)

    def column(self, name: str) -> NDArray[Any]:
        return np.asarray(self.table[name].to_numpy())

    @property
    def categories(self) -> dict[str, pa.ChunkedArray]:
        named = (name for name in self.table.column_names if name.startswith(_CATEGORY))
        return {name.removeprefix(_CATEGORY): self.table[name] for name in named}

    @cached_property
    def served(self) -> Forecast:
        return self._forecast("")

    @cached_property
    def uncorrected(self) -> Forecast:
        return self._forecast(_UNCORRECTED)

    @cached_property
    def y(self) -> IntArray:
        """[N] the outcome's class, C for one that the model lacks, or UNANSWERED."""
        outcome = self.table["outcome"]
        found = pc.index_in(outcome, pa.array(self.classes, pa.string())).fill_null(len(self.classes))
        return np.where(outcome.is_valid().to_numpy(), found.to_numpy(), UNANSWERED)

    def take(self, rows: IntArray | BoolArray) -> "Entries":
        return Entries(self.classes, self.table.filter(rows) if rows.dtype == bool else self.table.take(rows))

    def with_columns(self, **columns: Any) -> "Entries":
        table = self.table
        for name, cells in columns.items():
            table = table.set_column(
                table.schema.get_field_index(name), name, [cells] if isinstance(cells, np.ndarray) else cells
            )
        return Entries(self.classes, table)

    def as_known(self, time: int) -> "Entries":
        """Hide the outcomes that were learned after `time`."""
        later = self.column("known_at") > time
        outcome = pc.if_else(later, pa.scalar(None, pa.string()), self.table["outcome"])
        return self.with_columns(outcome=outcome, known_at=np.where(later, NEVER, self.column("known_at")))

    def assuming(self, label: str, time: int) -> "Entries":
        """Give `label`, as learned at `time`, to every row without an outcome."""
        known_at = np.where(self.y == UNANSWERED, time, self.column("known_at"))
        return self.with_columns(outcome=self.table["outcome"].fill_null(label), known_at=known_at)

    def _forecast(self, prefix: str) -> Forecast:
        probs = pc.list_flatten(self.table[f"{prefix}probs"]).to_numpy().reshape(-1, len(self.classes))
        return Forecast(probs, self.column(f"{prefix}p_unknown"), self.column(f"{prefix}predicted"))


def hashes_of(ids: pa.Array | pa.ChunkedArray) -> NDArray[np.uint32]:
    """Hash ids alike in every process and release. Stored pages are found by these."""
    return np.fromiter(map(zlib.crc32, ids.cast(pa.binary()).to_pylist()), np.uint32, len(ids))

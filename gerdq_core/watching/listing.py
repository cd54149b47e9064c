"""A ledger's rows as users get them."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from gerdq_core.base.times import moment_of
from gerdq_core.watching.entries import NEVER, Entries, Forecast


def items_of(entries: Entries, job_id: str) -> Iterator[dict[str, Any]]:
    classes, served = entries.classes, entries.served
    for k in range(len(entries)):
        (row,) = entries.table.slice(k, 1).to_pylist()
        yield {name: row[name] for name in ("id", "p_unknown", "outcome", "value")} | {
            "time": moment_of(row["time"]),
            "job_id": job_id,
            "predicted": classes[row["predicted"]],
            "confidence": served.confidence[k],
            **{name: dict(zip(classes, row[name], strict=True)) for name in ("probs", "uncorrected_probs")},
            "known_at": None if row["known_at"] == NEVER else moment_of(row["known_at"]),
            "categories": {name: cells[k].as_py() or None for name, cells in entries.categories.items()},
        }


def table_of(entries: Entries | None, job_id: str, classes: Sequence[str], categories: Sequence[str]) -> pa.Table:
    """Lay rows out under the `classes` and `categories` of the whole ledger. Without `entries` the table is empty."""
    if entries is None:
        none = Forecast(np.zeros((0, 1)), np.zeros(0), np.zeros(0, int))
        entries = Entries.of([""], [], 0, none, none, {})
    table, count, known_at = entries.table, len(entries), entries.column("known_at")
    columns = {
        "id": table["id"],
        "time": table["time"].cast(pa.timestamp("us")),
        "job_id": pa.repeat(job_id, count),
        "predicted": pa.array(entries.classes, pa.string()).take(table["predicted"]),
        "confidence": entries.served.confidence,
        "p_unknown": table["p_unknown"],
    }
    for prefix, forecast in (("prob", entries.served), ("uncorrected_prob", entries.uncorrected)):
        own = dict(zip(entries.classes, forecast.probs.T, strict=True))
        columns |= {f"{prefix}_{name}": own.get(name, pa.nulls(count, pa.float64())) for name in classes}
    columns |= {
        "outcome": table["outcome"],
        "known_at": pa.array(known_at, pa.timestamp("us"), mask=known_at == NEVER),
        "value": table["value"],
    }
    for name in categories:
        columns[f"{name} as uploaded" if name in columns else name] = entries.categories.get(
            name, pa.nulls(count, pa.string())
        )
    return pa.table(columns)

"""A ledger's rows, in pages of one job and one day. Each page has a digest, so that the monitor reads no row."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import sqlalchemy as sa
from numpy.typing import NDArray

from app.store.archives import check_version
from app.store.jobs import State
from app.store.schema import jobs, new_id
from app.store.schema import ledger_pages as pages
from gerdq_core.base.times import DAY
from gerdq_core.watching.digest import Digest
from gerdq_core.watching.entries import NEVER, Entries, hashes_of

VERSION = 1
PAGE_ROWS = 8192
_HEAD = [
    pages.c[name]
    for name in ("number", "model_id", "job_id", "day", "is_batch", "size", "newest_known_at", "digested_with")
]


@dataclass(frozen=True)
class Digesting:
    """What a page's digests depend on beside its rows: the class that matters, and the class that silence means."""

    headline: str | None = None
    default: tuple[str, int] | None = None
    """That class, and after how many days."""
    today: int = 0

    def lapsed(self, day: int) -> tuple[str, int] | None:
        """The class that a day's unanswered rows have by now, and since when."""
        if self.default is None or day + self.default[1] >= self.today:
            return None
        return self.default[0], (day + self.default[1] + 1) * DAY

    def key(self, day: int) -> list[Any]:
        return [self.headline, *(self.lapsed(day) or ())]

    def assumed(self, entries: Entries, day: int) -> Entries:
        return entries.assuming(*lapsed) if (lapsed := self.lapsed(day)) else entries


def heads(tx: sa.Connection, name: str, *columns: str, **having: Any) -> list[sa.Row[Any]]:
    """The published pages, oldest first, with these columns beside the small ones."""
    query = sa.select(*_HEAD, *(pages.c[column] for column in columns)).filter_by(
        name=name, draft_attempt=None, **having
    )
    return list(tx.execute(query.order_by(pages.c.day, pages.c.number)))


def holding(tx: sa.Connection, name: str, hashes: NDArray[np.uint32], day: int | None = None) -> Iterator[sa.Row[Any]]:
    """Yield the pages that may hold ids with these sorted hashes, newest first."""
    found = heads(tx, name, "first_hash", "last_hash", **({} if day is None else {"day": day}))
    near = [
        row
        for row in reversed(found)
        if np.searchsorted(hashes, row.first_hash) < np.searchsorted(hashes, row.last_hash, "right")
    ]
    for start in range(0, len(near), 64):
        part = near[start : start + 64]
        stored = dict(
            tx.execute(
                sa.select(pages.c.number, pages.c.hashes).where(pages.c.number.in_([row.number for row in part]))
            ).all()
        )
        for row in part:
            few, many = sorted((np.frombuffer(stored.get(row.number, b""), "<u4"), hashes), key=len)
            if len(few) and (many.take(np.searchsorted(many, few), mode="clip") == few).any():
                yield row


def read(tx: sa.Connection, number: int) -> Entries | None:
    if (stored := tx.scalar(sa.select(pages.c.entries).filter_by(number=number))) is None:
        return None
    table = pa.ipc.open_stream(stored, options=pa.ipc.IpcReadOptions(use_threads=False)).read_all()
    head = json.loads(table.schema.metadata[b"gerdq"])
    check_version(head["version"], VERSION)
    return Entries(tuple(head["classes"]), table.replace_schema_metadata())


def contents(entries: Entries, day: int, digesting: Digesting) -> dict[str, Any]:
    """The columns of a page with these rows."""
    hashes, known = np.sort(hashes_of(entries.table["id"])), entries.column("known_at")
    table = entries.table.combine_chunks().replace_schema_metadata(
        {"gerdq": json.dumps({"version": VERSION, "classes": entries.classes})}
    )
    options = pa.ipc.IpcWriteOptions(compression="zstd", use_threads=False)
    with pa.ipc.new_stream(sink := pa.BufferOutputStream(), table.schema, options=options) as writer:
        writer.write_table(table)
    assumed = digesting.assumed(entries, day)
    return {
        "revision": new_id(),
        "size": len(entries),
        "first_hash": int(hashes[0]),
        "last_hash": int(hashes[-1]),
        "newest_known_at": max(
            int(known.max(where=known != NEVER, initial=-NEVER)), (digesting.lapsed(day) or ("", -NEVER))[1]
        ),
        "digested_with": digesting.key(day),
        "digest": Digest.of(assumed, hashes, digesting.headline).to_bytes(),
        "segment_digest": Digest.of(assumed, hashes[:0], digesting.headline, by_segment=True).to_bytes(),
        "hashes": hashes.astype("<u4").tobytes(),
        "entries": sink.getvalue().to_pybytes(),
    }


def in_pages(entries: Entries) -> Iterator[tuple[int, Entries]]:
    """Cut rows into pages, each after its day. In order of their hashes, an id is in one page of a large batch."""
    days = entries.column("time") // DAY
    order = (
        np.lexsort((hashes_of(entries.table["id"]), days))
        if len(entries) > PAGE_ROWS
        else np.argsort(days, kind="stable")
    )
    for rows in np.split(order, np.flatnonzero(np.diff(days[order])) + 1):
        for start in range(0, len(rows), PAGE_ROWS):
            yield int(days[rows[0]]), entries.take(rows[start : start + PAGE_ROWS])


def add(
    tx: sa.Connection, name: str, model_id: str, job_id: str, day: int, content: dict[str, Any], attempt: int | None
) -> None:
    """With an `attempt` the page is a batch's, and nobody sees it until `publish`."""
    place = {"name": name, "model_id": model_id, "job_id": job_id, "day": day, "is_batch": attempt is not None}
    tx.execute(sa.insert(pages).values(**place, draft_attempt=attempt, **content))


def rewrite(tx: sa.Connection, head: sa.Row[Any], entries: Entries, digesting: Digesting) -> None:
    if len(entries):
        tx.execute(sa.update(pages).filter_by(number=head.number).values(contents(entries, head.day, digesting)))
    else:
        drop(tx, [head.number])


def drop(tx: sa.Connection, numbers: Sequence[int]) -> None:
    tx.execute(sa.delete(pages).where(pages.c.number.in_(numbers)))


def publish(tx: sa.Connection, job_id: str, attempt: int) -> None:
    tx.execute(sa.update(pages).filter_by(draft_attempt=attempt, job_id=job_id).values(draft_attempt=None))


def drop_drafts(tx: sa.Connection, job_id: str | None = None, attempt: int | None = None) -> None:
    """Drop those of one attempt at a job, or else all whose attempt is over."""
    running = sa.exists().where(
        jobs.c.id == pages.c.job_id, jobs.c.attempt == pages.c.draft_attempt, jobs.c.state == State.RUNNING
    )
    chosen = (
        [pages.c.job_id == job_id, pages.c.draft_attempt == attempt]
        if job_id
        else [pages.c.draft_attempt.is_not(None), ~running]
    )
    tx.execute(sa.delete(pages).where(*chosen))

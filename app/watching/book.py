"""One name's ledger, opened for a request."""

import json
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from app.store import ledger_calls, ledger_pages, ledgers
from app.store.database import Database
from app.store.ledger_pages import PAGE_ROWS, Digesting
from app.store.ledgers import Ledger
from gerdq_core.base.times import DAY
from gerdq_core.client.replies.models import ModelSettings
from gerdq_core.client.replies.record import parse
from gerdq_core.watching import matching
from gerdq_core.watching.entries import Entries, Forecast, hashes_of

_CALLS_AT_ONCE = 500


@dataclass(frozen=True)
class Book:
    db: Database
    ledger: Ledger

    @staticmethod
    def open(db: Database, name: str) -> "Book":
        with db.read() as tx:
            return Book(db, ledgers.get(tx, name))

    @property
    def name(self) -> str:
        return self.ledger.name

    @cached_property
    def settings(self) -> ModelSettings:
        return parse(ModelSettings, self.ledger.settings)

    @property
    def headline(self) -> str | None:
        """The class that matters: the named one, or else the rarer of two when the last review looked."""
        return self.settings.positive_class or (self.ledger.review or {}).get("headline")

    @cached_property
    def digesting(self) -> Digesting:
        label, days = self.settings.default_class, self.settings.default_after_days
        return Digesting(
            self.headline, None if label is None or days is None else (label, days), int(time.time() // 86_400)
        )

    def file(self) -> None:
        """Move the calls that wait into pages."""
        while True:
            with self.db.read() as tx:
                if not ledger_calls.waiting(tx, self.name, 1):
                    return
            with self.db.write() as tx:
                ledgers.lock(tx, self.name)
                rows, calls, size = ledger_calls.waiting(tx, self.name, _CALLS_AT_ONCE), [], 0
                for row in rows:
                    calls.append(json.loads(row.body))
                    if (size := size + len(calls[-1]["uncorrected"])) >= PAGE_ROWS:
                        break
                for (model_id, job_id), own in groupby(sorted(calls, key=_server), _server):
                    self._append(tx, model_id, job_id, _entries(list(own)))
                ledger_calls.mark_filed(tx, self.name, [row.id for row in rows[: len(calls)]])
            if len(rows) == len(calls) < _CALLS_AT_ONCE:
                return

    def rows(self, node_id: str | None = None) -> Iterator[tuple[sa.Row[Any], Entries]]:
        """Yield the pages with their rows, or with one id's, newest first. Silence counts as the default class."""
        self.file()
        with self.db.read() as tx:
            heads = (
                ledger_pages.heads(tx, self.name)[::-1]
                if node_id is None
                else list(ledger_pages.holding(tx, self.name, _hash(node_id)))
            )
        for head in heads:
            with self.db.read() as tx:
                entries = ledger_pages.read(tx, head.number)
            if entries is not None:
                entries = (
                    entries if node_id is None else entries.take(pc.equal(entries.table["id"], node_id).to_numpy())
                )
                yield (
                    head,
                    self.digesting.assumed(
                        entries.take(np.argsort(entries.column("time"), kind="stable")[::-1]), head.day
                    ),
                )

    def erase(self, node_id: str) -> int:
        """Delete one id's rows, and count them."""
        self.file()
        with self.db.write() as tx:
            ledgers.lock(tx, self.name)
            count = 0
            for head in list(ledger_pages.holding(tx, self.name, _hash(node_id))):
                entries = ledger_pages.read(tx, head.number)
                assert entries is not None
                others = entries.take(pc.not_equal(entries.table["id"], node_id).to_numpy())
                ledger_pages.rewrite(tx, head, others, self.digesting)
                count += len(entries) - len(others)
            ledger_calls.forget_filed(tx, self.name)
            ledgers.note_change(tx, self.name)
        return count

    def tell(self, outcomes: pa.Table) -> tuple[np.ndarray, int]:
        """Write outcomes into the rows that they answer, the latest day first.

        Returns which of them matched a prediction, and how many earlier outcomes they changed.
        """
        self.file()
        outcomes = outcomes.append_column("row", [np.arange(len(outcomes))])
        hashes, is_timed = hashes_of(outcomes["id"]), outcomes["time"].is_valid().to_numpy()
        days = np.where(is_timed, outcomes["time"].fill_null(0).to_numpy(), outcomes["known_at"].to_numpy()) // DAY
        matched, corrected = np.zeros(len(outcomes), bool), 0
        with self.db.read() as tx:
            served = sorted({head.day for head in ledger_pages.heads(tx, self.name)}, reverse=True)
        for day in served:
            if (chosen := np.where(is_timed, days == day, (days >= day) & ~matched)).any():
                rows, changes = self._tell_day(day, outcomes.filter(chosen), np.unique(hashes[chosen]))
                matched[rows], corrected = True, corrected + changes
        return matched, corrected

    def _tell_day(self, day: int, outcomes: pa.Table, hashes: np.ndarray) -> tuple[np.ndarray, int]:
        """Pages are written one by one, so that online calls get their turn in between."""
        with self.db.read() as tx:
            heads = {head.number: head for head in ledger_pages.holding(tx, self.name, hashes, day)}
            parts = [
                pa.table(
                    {"page": np.full(len(entries), number), "id": entries.table["id"], "made_at": entries.table["time"]}
                )
                for number in heads
                if (entries := ledger_pages.read(tx, number)) is not None
            ]
        if not parts:
            return np.arange(0), 0
        (answers, rows), corrected = matching.match(outcomes, pa.concat_tables(parts)), 0
        for number in pc.unique(answers["page"]).to_pylist():
            with self.db.write() as tx:
                ledgers.lock(tx, self.name)
                if (entries := ledger_pages.read(tx, number)) is not None:
                    entries, changes = matching.answered(entries, answers.filter(pc.equal(answers["page"], number)))
                    ledger_pages.rewrite(tx, heads[number], entries, self.digesting)
                    ledgers.note_change(tx, self.name)
                    corrected += changes
        return rows, corrected

    def _append(self, tx: sa.Connection, model_id: str, job_id: str, entries: Entries | None) -> None:
        for day, part in ledger_pages.in_pages(entries) if entries else ():
            # The first rows show which class is rarer, and what the columns are.
            if not (self.ledger.review or {}).get("has_rows"):
                ledgers.note_change(tx, self.name)
            last = ledger_pages.heads(tx, self.name, day=day, job_id=job_id, is_batch=False)[-1:]
            if last and last[0].size + len(part) <= PAGE_ROWS and (earlier := ledger_pages.read(tx, last[0].number)):
                ledger_pages.rewrite(tx, last[0], Entries.joined([earlier, part]), self.digesting)
            else:
                ledger_pages.add(
                    tx, self.name, model_id, job_id, day, ledger_pages.contents(part, day, self.digesting), None
                )


def forecast_of(rows: list[dict[str, Any]]) -> tuple[tuple[str, ...], Forecast]:
    """Read the classes and the figures of a reply's predictions."""
    classes, probs = tuple(rows[0]["probs"]), np.array([list(row["probs"].values()) for row in rows])
    predicted = np.array([classes.index(row["predicted"]) for row in rows])
    return classes, Forecast(probs, np.array([row["p_unknown"] for row in rows], float), predicted)


def _server(call: dict[str, Any]) -> tuple[str, str]:
    return call["model_id"], call["reply"]["job_id"]


def _entries(calls: list[dict[str, Any]]) -> Entries | None:
    served = [row for call in calls for row in call["reply"]["predictions"] if row["probs"]]
    if not served:
        return None
    (classes, forecast), kept = forecast_of(served), [row for call in calls for row in call["kept"]]
    columns = {
        name: [row["categories"].get(name) for row in kept]
        for name in {name for row in kept for name in row["categories"]}
    }
    time = np.repeat([call["time"] for call in calls], [len(call["kept"]) for call in calls])
    uncorrected = forecast_of([row for call in calls for row in call["uncorrected"]])[1]
    return Entries.of(
        classes, [row["id"] for row in served], time, forecast, uncorrected, columns, [row["value"] for row in kept]
    )


def _hash(node_id: str) -> np.ndarray:
    return hashes_of(pa.array([node_id]))

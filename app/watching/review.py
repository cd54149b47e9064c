"""Judging a name's model by its outcomes: the correction, the alerts, and the monitor's figures."""

import json
from contextlib import suppress
from dataclasses import asdict, replace
from functools import cache
from itertools import groupby
from typing import Any

import numpy as np
import sqlalchemy as sa

from app.errors import Conflict, NotFound
from app.store import ledger_calls, ledger_pages, ledgers
from app.store.database import Database
from app.watching.book import Book
from gerdq_core.base.times import DAY
from gerdq_core.watching import cohorts
from gerdq_core.watching.alerts import find_gaps
from gerdq_core.watching.cohorts import Cohort, Counted
from gerdq_core.watching.correction import Correction, follow
from gerdq_core.watching.digest import Digest
from gerdq_core.watching.entries import Entries, hashes_of
from gerdq_core.watching.figures import Reading
from gerdq_core.watching.tally import EVERYONE, FIRST_CLASS, Sum, Tally, total

_ALERT_DAYS = 400
"""Alerts look this far back from the newest outcomes."""


def review(db: Database, name: str) -> Book:
    """Bring the correction and the alerts up to date, unless they are."""
    while True:
        Book.open(db, name).file()
        book = Book.open(db, name)
        due_at, found = book.ledger.review_due_at, book.ledger.review
        is_due = due_at is not None and due_at <= book.digesting.today * 86_400
        if found is not None and not is_due:
            return book
        _expire(book)
        with db.read() as tx:
            headline = _rarer(_cohorts(ledger_pages.heads(tx, name, "digest", model_id=book.ledger.model_id)))
        book = replace(book, ledger=replace(book.ledger, review={"headline": headline}))
        found, gaps = _judge(book)
        daily = book.digesting.default or book.settings.retention_days
        with db.write() as tx:
            if ledgers.keep_review(
                tx, book.ledger, found | {"headline": headline}, (book.digesting.today + 1) * 86_400 if daily else None
            ):
                ledgers.set_alerts(tx, book.ledger, gaps)


def sweep(db: Database) -> None:
    with db.read() as tx:
        names = {*ledger_calls.names_waiting(tx), *ledgers.due(tx)}
    for name in names:
        with suppress(NotFound):
            review(db, name)
    with db.write() as tx:
        ledger_pages.drop_drafts(tx)


def correction_at(book: Book, model_id: str, time: int) -> Correction | None:
    """The correction that the outcomes known at `time` give a model."""
    if not book.settings.follow:
        return None
    found = book.ledger.review or {}
    if found.get("model_id") == model_id and time >= found["newest_known_at"]:
        return found["correction"] and Correction(**found["correction"])
    with book.db.read() as tx:
        heads = [
            head for head in ledger_pages.heads(tx, book.name, "digest", model_id=model_id) if head.day <= time // DAY
        ]

    @cache
    def load(number: int, day: int) -> Entries:
        return _load(book, number, day).as_known(time)

    known = []
    for head, cohort in zip(heads, _cohorts(heads), strict=True):
        if head.newest_known_at > time:
            entries = load(head.number, head.day)
            cohort = replace(cohort, digest=Digest.of(entries, hashes_of(entries.table["id"]), None))
        known.append(cohort)
    return follow(cohorts.count(known), lambda cohort: load(cohort.key, cohort.day))


def reading(book: Book, by_segment: bool, **having: Any) -> Reading:
    """All of a ledger's cohorts, with digests that follow its settings."""
    with book.db.read() as tx:
        stale = [
            head for head in ledger_pages.heads(tx, book.name) if head.digested_with != book.digesting.key(head.day)
        ]
    for head in stale:
        with book.db.write() as tx:
            ledgers.lock(tx, book.name)
            if (entries := ledger_pages.read(tx, head.number)) is not None:
                ledger_pages.rewrite(tx, head, entries, book.digesting)
    with book.db.read() as tx:
        heads = ledger_pages.heads(tx, book.name, "digest", *["segment_digest"] * by_segment, **having)
    counted = cohorts.count(_cohorts(heads))
    if not by_segment:
        return Reading(counted, lambda cohort: cohort.digest, cohorts.overlap(counted))
    digests = {head.number: Digest.from_bytes(head.segment_digest) for head in heads}
    return Reading(counted, lambda cohort: digests[cohort.key], cohorts.overlap(counted))


def _judge(book: Book) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    model_id = book.ledger.model_id
    read = reading(book, True, model_id=model_id)
    with book.db.read() as tx:
        newest = max(
            (head.newest_known_at for head in ledger_pages.heads(tx, book.name, model_id=model_id)), default=-(2**62)
        )
    correction = follow(read.counted, lambda cohort: _load(book, cohort.key, cohort.day))
    worst = next((asdict(each) for each in read.segments() if each.is_off), None)
    found: dict[str, Any] = {
        "model_id": model_id,
        "newest_known_at": newest,
        "correction": correction and asdict(correction),
        "worst": worst,
    }
    found["has_rows"] = bool(read.counted)
    found["columns"] = sorted({each[0] for one in read.counted for each in read.digest(one.cohort).everyone.segments})
    if not (usable := [each for each in read.counted if each.basis]):
        return found, []
    usable = [each for each in usable if each.cohort.day > usable[-1].cohort.day - _ALERT_DAYS]
    classes = usable[0].tally.classes
    segments = sorted({segment for each in usable for segment in each.among(read.digest(each.cohort)).segments})

    def of_day(day: list[Counted]) -> Tally:
        tallies = (tally for each in day for tally in (each.tally, each.among(read.digest(each.cohort))))
        return total(tallies, classes, [EVERYONE, *segments])

    days = ((day, of_day(list(own))) for day, own in groupby(usable, lambda each: each.cohort.day))
    gaps = find_gaps(days, classes, segments, read.overlap, book.headline)
    return found, json.loads(json.dumps(list(map(asdict, gaps)), default=str))


def _expire(book: Book) -> None:
    if (days := book.settings.retention_days) is not None:
        with book.db.write() as tx:
            ledgers.lock(tx, book.name)
            ledger_pages.drop(
                tx,
                [head.number for head in ledger_pages.heads(tx, book.name) if head.day < book.digesting.today - days],
            )


def _cohorts(heads: list[sa.Row[Any]]) -> list[Cohort]:
    return [
        Cohort(head.number, head.model_id, head.day, head.is_batch, Digest.from_bytes(head.digest)) for head in heads
    ]


def _rarer(found: list[Cohort]) -> str | None:
    """The class of two that the model expected less of in its first cohorts, so that the choice stays."""
    if not found or len(classes := found[0].digest.everyone.classes) != 2:
        return None
    expected = sum(each.digest.everyone.events[0, FIRST_CLASS:, Sum.ESTIMATE] for each in found[:30])
    return classes[int(np.argmin(expected))]


def _load(book: Book, number: int, day: int) -> Entries:
    with book.db.read() as tx:
        if (entries := ledger_pages.read(tx, number)) is None:
            raise Conflict("Rows of the ledger were deleted while it was being read; try again.")
    return book.digesting.assumed(entries, day)

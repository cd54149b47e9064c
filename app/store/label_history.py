"""Adding to a graph's label sets. Jobs and versions take the newest, so a new one must not lose its labels unasked."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import sqlalchemy as sa

from app.store import archives, graphs
from app.store.database import Database
from app.store.idempotency import Idempotency
from app.store.schema import label_sets
from gerdq_core.data.label_changes import count_dropped, difference, extend
from gerdq_core.data.labels import Labels


@dataclass(frozen=True)
class Stored:
    id: str
    labels: Labels


@dataclass(frozen=True)
class NewSet:
    labels: Labels
    facts: dict[str, Any]

    def described(self) -> dict[str, Any]:
        return graphs.describe_labels(self.labels) | self.facts


class _Overtaken(Exception):
    pass


def newest(db: Database, graph_id: str) -> Stored | None:
    with db.read() as tx:
        record = graphs.newest_labels(tx, graph_id)
    return Stored(record.id, graphs.load_labels(db, graph_id, record.id)) if record else None


def add(
    db: Database,
    graph_id: str,
    make: Callable[[Stored | None], Sequence[NewSet]],
    idempotency: Idempotency | None = None,
) -> list[graphs.Record]:
    """Store the sets that `make` gives for the newest one. If another is stored meanwhile, `make` is asked again."""
    while True:
        with db.read() as tx:
            if first := graphs.repeated(tx, label_sets, idempotency):
                return [first]
        seen = newest(db, graph_id)
        made = [(each.described(), partial(archives.write_labels, labels=each.labels)) for each in make(seen)]
        with suppress(_Overtaken):
            return graphs.add_sets(
                db, label_sets, graph_id, made, idempotency, partial(_require_newest, graph_id, seen)
            )


def add_answered(db: Database, graph_id: str, base_id: str | None, labels: Labels) -> list[str]:
    """Store a job's labels with its answers, and return the ids of the sets made, beginning with that one.

    If the graph has got other labels since the job's, a second set adds the answers to those.
    """
    base = graphs.load_labels(db, graph_id, base_id) if base_id else Labels.empty(len(labels.y))
    own, answers = NewSet(labels, {"base_id": base_id}), difference(labels, base)

    def make(latest: Stored | None) -> list[NewSet]:
        if latest is None or not count_dropped(latest.labels, labels, answers):
            return [own]
        return [own, NewSet(extend(latest.labels, answers)[0], {"base_id": latest.id})]

    return [record.id for record in add(db, graph_id, make)]


def _require_newest(graph_id: str, seen: Stored | None, tx: sa.Connection) -> None:
    now = graphs.newest_labels(tx, graph_id)
    if (now and now.id) != (seen and seen.id):
        raise _Overtaken

"""What a reader does with each kind of upload. The arrays stay in its process: only their description returns."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from app.store import graphs
from app.store.database import Database
from app.store.idempotency import Idempotency
from app.store.layers import StoredGraph
from gerdq_core import formats
from gerdq_core.errors import TooLargeError
from gerdq_core.formats import sheets
from gerdq_core.formats.columns.like import Like
from gerdq_core.formats.upload import ScoreKind
from gerdq_core.formats.versions import read_version

Facts = dict[str, Any]


@dataclass(frozen=True)
class Upload:
    """The files of one request by part, on disk for as long as its task runs."""

    db: Database
    limits: formats.Limits
    parts: Mapping[str, Sequence[formats.Source]]

    @property
    def first(self) -> formats.Source:
        return next(iter(self.parts.values()))[0]


@dataclass(frozen=True)
class Preview:
    """A graph that a dry run read, and did not store."""

    facts: Facts
    labels: Facts | None
    filing: graphs.Filing


def add_graph(
    upload: Upload, name: str, options: Facts, like_id: str, filing: graphs.Filing, dry_run: bool
) -> str | Preview:
    """Store a graph, and return its id."""
    like = Like(StoredGraph.open(upload.db, like_id).schema(), options) if like_id else None
    dataset = formats.read_graph(upload.parts, like or formats.Options.of(options), upload.limits)
    facts = {"options": options | dict(dataset.graph.schema.options)} | ({"like_id": like_id} if like else {})
    return _store(upload.db, dataset, name or upload.first.name, facts, filing, dry_run)


def add_version(
    upload: Upload, parent_id: str, name: str, options: Facts, filing: graphs.Filing, dry_run: bool
) -> str | Preview:
    """Store the graph that the uploaded changes make of the parent, and return its id."""
    stored, earlier = graphs.load(upload.db, parent_id)
    with upload.db.read() as tx:
        parent = graphs.get(tx, parent_id)
        line, _ = graphs.lineage(tx, parent_id, 1, None)
    dataset, changes = read_version(upload.parts, earlier, options, upload.limits)
    del earlier
    facts = {
        # The columns stay the parent's, so its options go on describing them.
        "options": parent.facts.get("options", {}),
        "version": max(each.facts.get("version", 1) for each in (parent, *line)) + 1,
        "changes": asdict(changes),
    }
    filing = replace(filing, parent_id=parent.id, origin_id=parent.origin_id or parent.id)
    return _store(upload.db, dataset, name or parent.facts["name"], facts, filing, dry_run, stored)


def add_scores(
    upload: Upload, graph_id: str, kind: ScoreKind, positive_class: str | None, idempotency: Idempotency | None
) -> graphs.Record:
    db = upload.db
    with db.read() as tx:
        newest = graphs.newest_labels(tx, graph_id)
    graph = StoredGraph.open(db, graph_id).graph(with_features=False)
    read = formats.read_score_upload(
        upload.first,
        graph.node_ids,
        kind,
        upload.limits,
        labels=graphs.load_labels(db, graph_id, newest.id) if newest else None,
        node_type=graph.node_type,
        positive_class=positive_class,
    )
    return graphs.add_scores(db, graph_id, read.scores, kind, read.warnings, idempotency)


def read_answers(upload: Upload, most: int) -> dict[str, str]:
    """A sheet's answers by id. They do return to the API, so there may only be so many."""
    answers = formats.read_answers(upload.first, upload.limits)
    if len(answers) > most:
        raise TooLargeError(f"{upload.first.name} holds more than the limit of {most:,} answers; send fewer at once.")
    return answers


def write_workbook(_: Upload, columns: sheets.Columns, choices: Sequence[str]) -> bytes:
    """A sheet to fill in. It is no upload, but its library too needs temporary files, and much time and memory."""
    return sheets.as_workbook(columns, choices)


def _store(
    db: Database,
    dataset: formats.Dataset,
    name: str,
    more_facts: Facts,
    filing: graphs.Filing,
    dry_run: bool,
    parent: StoredGraph | None = None,
) -> str | Preview:
    facts = graphs.describe(dataset.graph, name, dataset.columns, dataset.warnings, dataset.questions)
    facts |= more_facts | {"files": list(map(asdict, dataset.files))}
    if dry_run:
        return Preview(facts, graphs.describe_labels(dataset.labels) if dataset.labels else None, filing)
    return graphs.add(db, dataset, facts, filing, parent)

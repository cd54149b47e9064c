"""What a reader does with an upload of labels."""

from dataclasses import asdict
from functools import partial

from app.ingest.tasks import Facts, Upload
from app.store import graphs, label_history
from app.store.idempotency import Idempotency
from app.store.label_history import NewSet, Stored
from app.store.layers import StoredGraph
from gerdq_core import formats
from gerdq_core.data.label_changes import count_dropped, extend
from gerdq_core.errors import InputError
from gerdq_core.formats.columns.timing import check_timeline

NEWEST = "newest"
"""As a base: whichever set is the newest when the new one is stored."""


def add_labels(
    upload: Upload,
    graph_id: str,
    options: formats.Options,
    base_id: str,
    replace: bool,
    idempotency: Idempotency | None,
    dry_run: bool,
) -> graphs.Record | Facts:
    """Store a label set, or in a dry run describe it."""
    read = partial(_read, upload, graph_id, options, base_id, replace)
    if dry_run:
        return read(label_history.newest(upload.db, graph_id)).described()
    return label_history.add(upload.db, graph_id, lambda newest: [read(newest)], idempotency)[0]


def _read(
    upload: Upload, graph_id: str, options: formats.Options, base_id: str, replace: bool, newest: Stored | None
) -> NewSet:
    db, source = upload.db, upload.first
    stored = StoredGraph.open(db, graph_id)
    if base_id == NEWEST:
        base = newest
    else:
        base = Stored(base_id, graphs.find_labels(db, graph_id, base_id)) if base_id else None
    known = base or newest
    read = formats.read_label_upload(
        source, stored.node_ids(), options, upload.limits, known.labels.classes if known else (), stored.layout
    )
    if read.labels.timed is not None:
        check_timeline(stored.graph(with_features=not stored.has_schema), read.labels)
    labels, facts = read.labels, graphs.describe_reading(read.columns, read.warnings, read.questions)
    if base:
        labels, changes = extend(base.labels, labels)
        upload.limits.check("classes", len(labels.classes), source.name)
        facts |= {"base_id": base.id, "changes": asdict(changes)}
    if newest and (dropped := count_dropped(newest.labels, labels, read.labels)):
        loss = f"{dropped:,} of the {newest.labels.count:,} labels of the graph's newest label set"
        if not replace and (base or 2 * dropped > newest.labels.count):
            raise _unmeant(loss, base)
        facts["warnings"] = (*facts["warnings"], f"This set leaves out {loss}. Later jobs go without them.")
    return NewSet(labels, facts)


def _unmeant(loss: str, base: Stored | None) -> InputError:
    cause = f"Label set {base.id} is no longer the newest, so adding to it" if base else "Standing alone, these labels"
    return InputError(
        f"{cause} would leave out {loss}. To add them to the newest set, give base={NEWEST} (--base {NEWEST}). "
        "To go on without those labels, give replace=true (--replace)."
    )

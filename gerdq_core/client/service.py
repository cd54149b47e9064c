"""Uploading graphs, and starting and following jobs."""

import json
import math
import os
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Literal, Self
from uuid import uuid4

from gerdq_core.client import uploads
from gerdq_core.client.arguments import as_json, checked_key, id_of
from gerdq_core.client.connection import PASSING, Connection, route
from gerdq_core.client.errors import ApiError, JobFailed, Unreachable, WaitTimeout
from gerdq_core.client.labelling import audit_id
from gerdq_core.client.models import Models
from gerdq_core.client.progress_bar import progress_bar
from gerdq_core.client.replies.graphs import Graph, LabelSet, ScoreSet
from gerdq_core.client.replies.jobs import Job
from gerdq_core.client.replies.labelling import AuditSummary
from gerdq_core.client.replies.record import parse
from gerdq_core.client.results import Results
from gerdq_core.client.uploads import Tables, Upload
from gerdq_core.errors import InputError
from gerdq_core.guarantees.audit import as_text

_OUTAGE_SECONDS = 300


class Client(Models):
    """One server. `url` and `api_key` default to GERDQ_URL (or http://127.0.0.1:8000) and GERDQ_API_KEY.

    A request gets `timeout` seconds of silence, and up to `retries` repeats where a repeat can do no harm.
    Wherever a method takes a graph, job, label set or scores, it takes the record or its id.
    """

    def __init__(
        self, url: str | None = None, api_key: str | None = None, *, timeout: float = 600, retries: int = 4
    ) -> None:
        url = url or os.environ.get("GERDQ_URL") or "http://127.0.0.1:8000"
        key = api_key or os.environ.get("GERDQ_API_KEY", "")
        self._connection = Connection(url, key.strip(), timeout, retries)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    def upload(
        self,
        graph: Upload | None = None,
        *,
        nodes: Upload | Sequence[Upload] | None = None,
        edges: Upload | Sequence[Upload] | None = None,
        features: Upload | None = None,
        labels: Upload | None = None,
        name: str = "",
        class_names: Sequence[str] | None = None,
        dry_run: bool = False,
        files: Upload | Sequence[Upload] | None = None,
        tables: Tables | None = None,
        tags: Sequence[str] = (),
        like: Graph | str | None = None,
        idempotency_key: str | None = None,
        **options: Any,
    ) -> Graph:
        """Upload `tables`; or `edges` with optional `nodes` and `features`; or a `graph`: a file or a PyG `Data`.

        Each may come with `labels`. `tables` are files, a dict of data frames by name, or a database's URL.

        `class_names` names the class numbers of a `Data`. `options` say how to read the columns, such as
        `label_column="fraud"`. A dry run says how they were read, and stores nothing. `like` reads them as those
        of an earlier graph. The server tells the parts of `files` by their content. A repeat with the same
        `idempotency_key` gives the first graph, so such an upload is also sent again when its reply is lost.
        """
        given = {"nodes": nodes, "edges": edges, "features": features, "labels": uploads.label_table(labels)}
        parts = {part: content for part, content in given.items() if content is not None}
        if tables is not None:
            named, links = uploads.table_parts(tables)
            parts, options = named | parts, ({"links": links} if links and like is None else {}) | options
        if hasattr(graph, "num_nodes"):
            parts, name = uploads.parts_of(graph, class_names) | parts, name or "PyG graph"
        elif class_names is not None:
            raise InputError("class_names is for a PyG Data; in a table, write the names in the label column.")
        else:
            parts["graph"] = graph
        form = {"name": name, "tags": _tags(tags), "options": as_json(options)}
        if like is not None:
            form["like"] = id_of(like)
        if files is not None:
            parts["files"] = files
        if all(part is None for part in parts.values()):
            raise InputError("There is nothing to upload; give tables, edges, or a graph.")
        return parse(Graph, self._upload("/graphs", parts, form, idempotency_key, dry_run=dry_run))

    def upload_version(
        self,
        graph: Graph | str,
        *,
        nodes: Upload | Sequence[Upload] | None = None,
        edges: Upload | Sequence[Upload] | None = None,
        features: Upload | None = None,
        labels: Upload | None = None,
        remove_nodes: Upload | Sequence[Upload] | None = None,
        remove_edges: Upload | Sequence[Upload] | None = None,
        remove_labels: Upload | None = None,
        tables: Tables | None = None,
        name: str = "",
        tags: Sequence[str] = (),
        dry_run: bool = False,
        idempotency_key: str | None = None,
        **options: Any,
    ) -> Graph:
        """Make a new graph from `graph` and what changed, read as `graph` was.

        Rows of `nodes` and `labels` are added, or replace by id. Rows of `edges` are added. Before that, the tables
        `remove_nodes` (id), `remove_edges` (source, target, optional type) and `remove_labels` (id) are applied.
        A graph that was made from `tables` takes their new rows.
        """
        parts = {"nodes": nodes, "edges": edges, "features": features, "labels": uploads.label_table(labels)}
        parts |= {"remove_nodes": remove_nodes, "remove_edges": remove_edges, "remove_labels": remove_labels}
        if tables is not None:
            parts = uploads.table_parts(tables)[0] | {part: each for part, each in parts.items() if each is not None}
        if all(part is None for part in parts.values()):
            raise InputError("There is nothing to upload; give the nodes, edges or labels that changed.")
        form = {"name": name, "tags": _tags(tags), "options": as_json(options)}
        path = route("graphs", id_of(graph), "versions")
        return parse(Graph, self._upload(path, parts, form, idempotency_key, dry_run=dry_run))

    def versions(self, graph: Graph | str) -> Iterator[Graph]:
        """Every stored graph that comes from the same first upload, newest first."""
        return (parse(Graph, item) for item in self._connection.items(route("graphs", id_of(graph), "versions"), 100))

    def upload_labels(
        self,
        graph: Graph | str,
        labels: Upload,
        *,
        base: LabelSet | str | None = None,
        replace: bool = False,
        idempotency_key: str | None = None,
        **options: Any,
    ) -> LabelSet:
        """Add a label set, from a table or a mapping of id to label. Later jobs use it.

        With `base`, a set or `"newest"`, it is that set plus these labels. Otherwise it stands alone. It needs
        `replace` to leave out most labels of the newest set or, with an older `base`, any.
        """
        form = {"options": as_json(options)} | ({} if base is None else {"base": id_of(base)})
        path, parts = route("graphs", id_of(graph), "labels"), {"labels": uploads.label_table(labels)}
        return parse(LabelSet, self._upload(path, parts, form, idempotency_key, replace=replace))

    def label_sets(self, graph: Graph | str) -> Iterator[LabelSet]:
        """Newest first."""
        return (parse(LabelSet, item) for item in self._connection.items(route("graphs", id_of(graph), "labels"), 100))

    def save_labels(self, graph: Graph | str, labels: LabelSet | str, file: str | os.PathLike[str]) -> Path:
        """Write a label set as CSV, or as Parquet to a name that ends in `.parquet`."""
        return self._connection.save_table(route("graphs", id_of(graph), "labels", id_of(labels), "table"), file)

    def delete_labels(self, graph: Graph | str, labels: LabelSet | str) -> None:
        """Delete a label set that no job uses."""
        self._connection.delete(route("graphs", id_of(graph), "labels", id_of(labels)))

    def upload_scores(
        self,
        graph: Graph | str,
        scores: Upload,
        *,
        kind: Literal["logits", "log_probs", "probs"],
        ids: Sequence[Any] | None = None,
        class_names: Sequence[str] | None = None,
        positive_class: str | int | None = None,
        idempotency_key: str | None = None,
    ) -> ScoreSet:
        """Add your model's output: a table of `id` and a column for each class, or a matrix with its rows' `ids`.

        With `positive_class` there is one column or a vector, that class's scores; the labels name the other class.
        """
        if ids is not None:
            scores = uploads.score_table(scores, ids, class_names)
        elif class_names is not None or (hasattr(scores, "ndim") and not hasattr(scores, "columns")):
            raise InputError("A matrix of scores needs the ids of its rows; for a PyG Data, ids=range(data.num_nodes).")
        form: dict[str, str] = {"kind": kind}
        if positive_class is not None:
            form["positive_class"] = as_text(positive_class)
        return parse(
            ScoreSet, self._upload(route("graphs", id_of(graph), "scores"), {"scores": scores}, form, idempotency_key)
        )

    def graph(self, graph: Graph | str) -> Graph:
        return parse(Graph, self._connection.get(route("graphs", id_of(graph))))

    def graphs(self, *, name: str | None = None, tags: Sequence[str] = ()) -> Iterator[Graph]:
        """Newest first. With `tags`, those that have all of them."""
        return (parse(Graph, item) for item in self._connection.items("/graphs", 100, name=name, tag=_tags(tags)))

    def rename_graph(self, graph: Graph | str, name: str | None = None, *, tags: Sequence[str] | None = None) -> Graph:
        """Change a graph's name, or replace its tags."""
        return parse(Graph, self._connection.patch(route("graphs", id_of(graph)), {"name": name, "tags": _tags(tags)}))

    def delete_graph(self, graph: Graph | str) -> None:
        """Delete a graph with its label sets, scores and jobs."""
        self._connection.delete(route("graphs", id_of(graph)))

    def submit(
        self,
        graph: Graph | str,
        *,
        labels: LabelSet | str | None = None,
        idempotency_key: str | None = None,
        **settings: Any,
    ) -> Job:
        """Start the main job, with settings such as `backbone="sage"` or `gerdq={"episodes": 5}`.

        Each call has an idempotency key of its own, so that its retries start one job. Give a key to
        extend that to repeats of the call, such as those of a scheduler. Every kind of job also takes
        `name`, `tags`, and `webhook`, an address that the server calls when the job has ended.
        """
        return self._start("gerdq", graph, labels, idempotency_key, settings)

    def calibrate(
        self,
        graph: Graph | str,
        scores: ScoreSet | str,
        *,
        labels: LabelSet | str | None = None,
        idempotency_key: str | None = None,
        **settings: Any,
    ) -> Job:
        """Start a job that calibrates, or only measures, uploaded scores."""
        return self._start("calibrate", graph, labels, idempotency_key, settings | {"scores_id": id_of(scores)})

    def score(
        self,
        job: Job | str,
        graph: Graph | str,
        *,
        labels: LabelSet | str | None = None,
        idempotency_key: str | None = None,
        scores: ScoreSet | str | None = None,
        **settings: Any,
    ) -> Job:
        """Start a job that applies a finished job's model to a newer graph; a calibrate job's, to its `scores`."""
        if scores is not None:
            settings["scores_id"] = id_of(scores)
        return self._start("score", graph, labels, idempotency_key, settings | {"job_id": id_of(job)})

    def score_model(
        self,
        model: str,
        graph: Graph | str,
        *,
        scores: ScoreSet | str | None = None,
        idempotency_key: str | None = None,
        **settings: Any,
    ) -> Job:
        """Start a job that applies a named model to a graph. Its predictions follow the outcomes, and are recorded."""
        if scores is not None:
            settings["scores_id"] = id_of(scores)
        return self._start("score", graph, settings.pop("labels", None), idempotency_key, settings | {"model": model})

    def rerun(
        self,
        job: Job | str,
        *,
        review: bool = False,
        audit: AuditSummary | str | None = None,
        idempotency_key: str | None = None,
        **settings: Any,
    ) -> Job:
        """Start a finished job again, with its review's answers, an audit's as random labels, or other settings."""
        own: dict[str, Any] = {name: settings.pop(name) for name in ("name", "tags", "webhook") if name in settings}
        body = {"review": review, "audit_id": audit and audit_id(audit), "settings": settings, **own}
        return self._post_job(route("jobs", id_of(job), "rerun"), body, idempotency_key)

    def job(self, job: Job | str) -> Job:
        return parse(Job, self._connection.get(route("jobs", id_of(job))))

    def jobs(
        self,
        graph: Graph | str | None = None,
        *,
        state: str | None = None,
        kind: str | None = None,
        name: str | None = None,
        tags: Sequence[str] = (),
    ) -> Iterator[Job]:
        """Newest first. With `tags`, those that have all of them."""
        filters = {"state": state, "kind": kind, "name": name, "tag": _tags(tags)}
        items = self._connection.items("/jobs", 100, graph_id=None if graph is None else id_of(graph), **filters)
        return (parse(Job, item) for item in items)

    def rename_job(self, job: Job | str, name: str | None = None, *, tags: Sequence[str] | None = None) -> Job:
        """Change a job's name, or replace its tags."""
        return parse(Job, self._connection.patch(route("jobs", id_of(job)), {"name": name, "tags": _tags(tags)}))

    def cancel(self, job: Job | str) -> Job:
        return parse(Job, self._connection.post(route("jobs", id_of(job), "cancel"), repeatable=True))

    def delete_job(self, job: Job | str) -> None:
        self._connection.delete(route("jobs", id_of(job)))

    def wait(self, job: Job | str, *, timeout: float | None = None, progress: bool = True) -> Results:
        """The job's results, once it has them. The wait outlasts a restart of the server, up to five minutes."""
        started = heard = time.monotonic()
        deadline = math.inf if timeout is None else started + timeout
        latest = self.job(job)
        with progress_bar(progress and latest.state in ("queued", "running")) as show:
            while latest.state in ("queued", "running"):
                show(latest.progress.stage, latest.progress.fraction)
                if (now := time.monotonic()) >= deadline:
                    raise WaitTimeout(f"Job {latest.id} is still {latest.state} after {timeout:g} seconds; it goes on.")
                time.sleep(min(0.2 + (now - started) / 30, 2, deadline - now))
                try:
                    latest, heard = self.job(job), time.monotonic()
                except (Unreachable, ApiError) as error:
                    lasting = isinstance(error, ApiError) and error.status not in PASSING
                    if lasting or time.monotonic() - heard > _OUTAGE_SECONDS:
                        raise
            show(latest.state, latest.progress.fraction)
        if latest.state != "succeeded":
            raise JobFailed(latest)
        return Results(self._connection, latest)

    def results(self, job: Job | str) -> Results:
        """The results of a job that has already succeeded."""
        latest = self.job(job)
        if latest.state in ("queued", "running"):
            raise ApiError(409, f"Job {latest.id} is {latest.state}, and has no results yet; wait for it.")
        return self.wait(latest, progress=False)

    def _start(
        self, kind: str, graph: Graph | str, labels: LabelSet | str | None, key: str | None, settings: dict[str, Any]
    ) -> Job:
        body = {"graph_id": id_of(graph), **({} if labels is None else {"labels_id": id_of(labels)}), **settings}
        return self._post_job(route("jobs", kind), body, key)

    def _post_job(self, path: str, body: dict[str, Any], key: str | None) -> Job:
        headers = {"Idempotency-Key": checked_key(key or uuid4().hex), "Content-Type": "application/json"}
        content = json.dumps(body, default=_plain)
        return parse(Job, self._connection.post(path, repeatable=True, content=content, headers=headers))


def _tags(tags: Sequence[str] | None) -> list[str] | None:
    return None if tags is None else [tags] if isinstance(tags, str) else list(tags)


def _plain(value: Any) -> Any:
    if hasattr(value, "isoformat"):
        return value.isoformat()
    if not hasattr(value, "tolist"):
        raise InputError(f"A setting must be a number, text, a list or a dict, not {value!r}.")
    return value.tolist()

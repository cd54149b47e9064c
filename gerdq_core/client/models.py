"""Named models: online predictions, the ledger, outcomes and the monitor."""

from collections.abc import Iterator, Mapping
from datetime import date
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any
from uuid import uuid4

import pyarrow as pa
import pyarrow.parquet as pq

from gerdq_core.client import uploads
from gerdq_core.client.arguments import as_json, checked_key, id_of
from gerdq_core.client.connection import Connection, route
from gerdq_core.client.replies.graphs import Graph, LabelSet
from gerdq_core.client.replies.jobs import Job
from gerdq_core.client.replies.models import Monitor, NamedModel, OutcomesTaken, Predicted
from gerdq_core.client.replies.record import parse
from gerdq_core.errors import InputError
from gerdq_core.watching.figures import PeriodLength

if TYPE_CHECKING:
    import pandas as pd


class Models:
    """The part of `Client` that serves models and watches them."""

    _connection: Connection

    def predict(
        self,
        nodes: Any = (),
        edges: Any = (),
        *,
        model: str | None = None,
        job: Job | str | None = None,
        tables: Mapping[str, Any] | None = None,
        as_of: str | date | None = None,
        reasons: bool = False,
    ) -> Predicted:
        """Predict nodes with a named `model`, which records the answers, or with that of a `job`, which does not.

        `nodes`, `edges` and each of `tables` have the upload's columns, as lists of dicts or as data frames.
        """
        if (model is None) == (job is None):
            raise InputError("Give either model, a name, or job.")
        path = route("models", model or "", "predict") if job is None else route("jobs", id_of(job), "predict")
        more = {"tables": tables, "as_of": as_of, "reasons": reasons}
        content = uploads.json_rows(nodes=nodes, edges=edges, **{name: each for name, each in more.items() if each})
        headers = {"Content-Type": "application/json", "Idempotency-Key": uuid4().hex}
        return parse(Predicted, self._connection.post(path, repeatable=True, content=content, headers=headers))

    def name_model(self, name: str, job: Job | str) -> NamedModel:
        """Point a name at a finished job's model, at once."""
        return parse(NamedModel, self._connection.put(route("models", name), {"job_id": id_of(job)}))

    def model(self, name: str) -> NamedModel:
        return parse(NamedModel, self._connection.get(route("models", name)))

    def models(self) -> Iterator[NamedModel]:
        """List the names, the most lately moved first."""
        return (parse(NamedModel, item) for item in self._connection.items("/models", 100))

    def model_history(self, name: str) -> Iterator[NamedModel]:
        """List every job that the name has pointed at, newest first."""
        return (parse(NamedModel, item) for item in self._connection.items(route("models", name, "history"), 100))

    def roll_back(self, name: str) -> NamedModel:
        """Point the name at the model that it had before this one. A second call undoes the first."""
        return parse(NamedModel, self._connection.post(route("models", name, "roll-back"), repeatable=False))

    def configure_model(self, name: str, **settings: Any) -> NamedModel:
        """Change the fields of a name's `settings`, such as `value_column="amount"`. None clears one."""
        return parse(NamedModel, self._connection.patch(route("models", name), settings))

    def delete_model(self, name: str, *, ledger: bool = False) -> None:
        """Delete a name with its history, and with `ledger` all that was served under it. The jobs stay."""
        self._connection.delete(route("models", name), ledger=ledger or None)

    def send_outcomes(
        self, name: str, outcomes: uploads.Upload, *, accept_unrecognised: bool = False, **options: Any
    ) -> OutcomesTaken:
        """Say what became of nodes, in a table of `id`, `label`, optional `time` and `known_at`, or in a mapping."""
        parts, form = {"outcomes": uploads.label_table(outcomes)}, {"options": as_json(options)}
        path = route("models", name, "outcomes")
        return parse(OutcomesTaken, self._upload(path, parts, form, None, accept_unrecognised=accept_unrecognised))

    def monitor(self, name: str, *, period: PeriodLength = "week", by: str | None = None) -> Monitor:
        """Tell how the served probabilities have held, in each period and for each value of the column `by`."""
        return parse(Monitor, self._connection.get(route("models", name, "monitor"), period=period, by=by))

    def ledger(self, name: str, node_id: str | None = None) -> "pd.DataFrame":
        """List what was served under the name, to all nodes or to one, with the outcomes."""
        content = self._connection.content(route("models", name, "ledger"), id=node_id, format="parquet")
        return pq.ParquetFile(pa.BufferReader(content)).read().to_pandas()

    def save_ledger(self, name: str, file: str | PathLike[str], node_id: str | None = None) -> Path:
        """Write the ledger as CSV, or as Parquet to a name that ends in `.parquet`."""
        return self._connection.save_table(route("models", name, "ledger"), file, id=node_id)

    def erase(self, name: str, node_id: str) -> int:
        """Erase one node's predictions and outcomes from the ledger, and return how many predictions it had."""
        return self._connection.delete(route("models", name, "ledger"), id=node_id)["erased"]

    def outcomes_as_labels(self, name: str, graph: Graph | str | None = None) -> LabelSet:
        """Add the outcomes to the labels of a graph, by default the served one. Its next job uses them."""
        body = {"graph_id": graph and id_of(graph)}
        return parse(LabelSet, self._connection.post(route("models", name, "labels"), repeatable=False, json=body))

    def _upload(
        self, path: str, parts: dict[str, uploads.Upload], form: dict[str, Any], key: str | None, **params: bool
    ) -> Any:
        """Send files. Without a key they are sent once, since the server may still be reading them."""
        headers = {"Idempotency-Key": checked_key(key)} if key else {}
        with uploads.opened(**parts) as files:
            request = {"files": files, "data": form, "params": params, "headers": headers}
            return self._connection.post(path, repeatable=bool(key or params.get("dry_run")), **request)

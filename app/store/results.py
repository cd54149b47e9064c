"""What a job leaves behind: its files and its report."""

from collections.abc import Callable, Hashable, Sized
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import TYPE_CHECKING, BinaryIO, TypeVar

import pyarrow as pa
import pyarrow.parquet as pq
import scipy.sparse as sp

from app.store import blobs, leases, ledger_pages, ledgers, outcomes, reports
from app.store.cache import Cache, Entry
from app.store.database import Database
from app.store.jobs import Job
from app.store.layers import StoredGraph
from gerdq_core.base.arrays import FloatArray, IntArray, TextArray
from gerdq_core.data.graph import Graph
from gerdq_core.data.predictions import Predictions
from gerdq_core.reporting import own_columns, tables

if TYPE_CHECKING:
    from gerdq_core import Result

T = TypeVar("T")

FILES = {
    "predictions": "predictions.parquet",
    "edges": "edges.parquet",
    "adjacency": "adjacency.npz",
    "model": "model.npz",
}
_OUTCOME_FILE = "outcome.npz"
# A download holds one row group at a time.
_ROW_GROUP_BYTES = 4 * 2**20
_ID_OBJECT_BYTES = 80
_PARSED_SIZE = 4
_BYTES_BESIDE_PROBS = 64


class LeaseLost(Exception):
    """The job was cancelled or given to another worker, so its results were dropped."""


def save(db: Database, lease: leases.Lease, result: "Result", model: str | None = None) -> None:
    """Store every result and finish the job, or do neither. Its pages in the ledger of `model` appear with them."""
    graph, multiplier = result.graph, result.multiplier
    writers: dict[str, Callable[[BinaryIO], None]] = {"predictions": lambda file: write_table(file, result.table())}
    if multiplier is not None:
        writers["edges"] = lambda file: write_table(file, tables.edges_table(graph, multiplier))
        writers["adjacency"] = lambda file: sp.save_npz(file, tables.adjacency(graph, multiplier), compressed=False)
    if result.model is not None:
        writers["model"] = result.model.save
    with blobs.Draft(db) as draft:
        for artifact, write in writers.items():
            with draft.create(FILES[artifact]) as file:
                write(file)
        with draft.create(_OUTCOME_FILE) as file:
            outcomes.write(file, result.predictions, multiplier, result.backtest)
        with db.write() as tx:
            if not leases.succeed(tx, lease, [*writers, "report", "report.html"]):
                raise LeaseLost
            reports.add(tx, lease.job_id, result.report)
            draft.attach(tx, job_id=lease.job_id)
            if model is not None:
                ledger_pages.publish(tx, lease.job_id, lease.attempt)
                ledgers.note_change(tx, model)


def write_table(file: BinaryIO, table: pa.Table) -> None:
    rows = max(1, _ROW_GROUP_BYTES * table.num_rows // max(table.nbytes, 1))
    pq.write_table(table, file, row_group_size=rows, use_dictionary=False, write_statistics=False)


_read_rows = partial(StoredGraph.graph, with_features=False)


@dataclass(frozen=True)
class JobResults:
    """The results of a job that has succeeded, for one request. What it has loaded stays, even if the cache is full."""

    db: Database
    cache: Cache
    job: Job
    _held: dict[Hashable, Entry] = field(default_factory=dict)

    def remember(self, key: Hashable, make: Callable[[], T], size: Callable[[T], int]) -> T:
        if key not in self._held:
            self._held[key] = self.cache.entry(key, make, size)
        return self._held[key].value

    def file(self, artifact: str) -> blobs.Blob:
        return blobs.find(self.db, self.job.id, FILES[artifact])

    def stored_report(self) -> reports.StoredReport:
        """The report without what audits have added since."""

        def load() -> reports.StoredReport:
            with self.db.read() as tx:
                return reports.get(tx, self.job.id)

        return self.remember(self.job.id, load, lambda stored: _PARSED_SIZE * len(stored.body))

    def node_ids(self) -> TextArray:
        return self._of_graph(StoredGraph.node_ids, _id_bytes)

    def positions(self) -> dict[str, int]:
        """Each node's position, by id."""
        return self.remember(
            (self.job.graph_id, "positions"), lambda: {node: k for k, node in enumerate(self.node_ids())}, _id_bytes
        )

    def attributes(self, nodes: IntArray) -> dict[str, list[str | None]]:
        """These nodes' own columns as text. Where the upload's table was not kept, their features stand in."""
        if (table := self.stored_graph.attributes(nodes)) is not None:
            return table.to_pydict()
        if not len(nodes) or not own_columns.readable_features(self._of_graph(StoredGraph.names, _id_bytes)):
            return {}
        return own_columns.columns_from_features(self.featured_graph(), nodes)

    def featured_graph(self) -> Graph:
        return self._of_graph(StoredGraph.graph, lambda found: _graph_bytes(found) + 8 * found.features.nnz)

    def backtest(self) -> outcomes.Backtest | None:
        return self._of_outcome(outcomes.read_backtest, lambda rows: 1 if rows is None else 2 * rows[1].nbytes)

    def graph(self) -> Graph:
        """The graph without its features."""
        return self._of_graph(_read_rows, _graph_bytes)

    def predictions(self) -> Predictions:
        return self._of_outcome(outcomes.read_predictions, _predictions_bytes)

    def multiplier(self) -> FloatArray | None:
        """One for each uploaded edge row."""
        return self._of_outcome(outcomes.read_multiplier, lambda m: 1 if m is None else m.nbytes)

    @cached_property
    def stored_graph(self) -> StoredGraph:
        return StoredGraph.open(self.db, self.job.graph_id)

    def _of_graph(self, read: Callable[[StoredGraph], T], size: Callable[[T], int]) -> T:
        return self.remember((self.job.graph_id, read), lambda: read(self.stored_graph), size)

    def _of_outcome(self, read: Callable[[BinaryIO], T], size: Callable[[T], int]) -> T:
        job_id = self.job.id
        return self.remember((job_id, read), lambda: read(blobs.find(self.db, job_id, _OUTCOME_FILE).open()), size)


def node_ids(db: Database, cache: Cache, graph_id: str) -> TextArray:
    """A graph's ids, shared with its jobs' results."""
    return cache.remember(
        (graph_id, StoredGraph.node_ids), lambda: StoredGraph.open(db, graph_id).node_ids(), _id_bytes
    )


def _predictions_bytes(predictions: Predictions) -> int:
    return predictions.probs.nbytes + _BYTES_BESIDE_PROBS * len(predictions.probs)


def _graph_bytes(graph: Graph) -> int:
    return _id_bytes(graph.node_ids) + 16 * len(graph.source)


def _id_bytes(node_ids: Sized) -> int:
    return _ID_OBJECT_BYTES * len(node_ids)

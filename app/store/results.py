"""What a job leaves behind: its files and its report."""

import threading
from collections.abc import Callable, Hashable, Sized
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, BinaryIO, TypeVar, cast

import pyarrow as pa
import pyarrow.parquet as pq
import scipy.sparse as sp
from cachetools import TTLCache

from app.store import archives, blobs, graphs, leases, outcomes, reports
from app.store.database import Database
from app.store.jobs import Job
from gerdq_core.base.arrays import FloatArray, IntArray, TextArray
from gerdq_core.data.graph import Graph
from gerdq_core.data.predictions import Predictions
from gerdq_core.reporting import Report, own_columns, tables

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
_CACHE_BYTES = 512 * 2**20
_CACHE_SECONDS = 300
_ID_OBJECT_BYTES = 80
_PARSED_SIZE = 4


class LeaseLost(Exception):
    """The job was cancelled or given to another worker, so its results were dropped."""


def save(db: Database, lease: leases.Lease, result: "Result") -> None:
    """Store every result and finish the job, or do neither."""
    graph, multiplier = result.graph, result.multiplier
    writers: dict[str, Callable[[BinaryIO], None]] = {
        "predictions": lambda file: write_table(file, tables.predictions_table(graph.node_ids, result.predictions))
    }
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
            outcomes.write(file, result.predictions, multiplier)
        with db.write() as tx:
            if not leases.succeed(tx, lease, [*writers, "report", "report.html"]):
                raise LeaseLost
            reports.add(tx, lease.job_id, result.report)
            draft.attach(tx, job_id=lease.job_id)


def write_table(file: BinaryIO, table: pa.Table) -> None:
    rows = max(1, _ROW_GROUP_BYTES * table.num_rows // max(table.nbytes, 1))
    pq.write_table(table, file, row_group_size=rows, use_dictionary=False, write_statistics=False)


class Cache:
    """Arrays that were loaded lately, so that looking at node after node does not load the graph each time."""

    def __init__(self) -> None:
        self._entries: TTLCache[object, tuple[object, int]] = TTLCache(
            _CACHE_BYTES, _CACHE_SECONDS, getsizeof=lambda entry: entry[1]
        )
        self._lock = threading.Lock()

    def get(self, blob: blobs.Blob, read: Callable[[BinaryIO], T], size: Callable[[T], int]) -> T:
        # Loading under the lock keeps many requests at once from each holding a copy.
        with self._lock:
            entry = self._entries.get((blob.id, read))
            if entry is None:
                value = read(blob.open())
                entry = value, size(value)
            if entry[1] <= _CACHE_BYTES:
                self._entries[blob.id, read] = entry
            return cast(T, entry[0])

    def remember(self, key: Hashable, make: Callable[[], T], size: Callable[[T], int]) -> T:
        """Like `get`, for a value that is worked out from others. It is made outside the lock, which they take."""
        with self._lock:
            entry = self._entries.get(key)
        if entry is None:
            value = make()
            entry = value, size(value)
            if entry[1] <= _CACHE_BYTES:
                with self._lock:
                    self._entries[key] = entry
        return cast(T, entry[0])

    def expire(self) -> None:
        with self._lock:
            self._entries.expire()


_read_rows = partial(archives.read_graph, with_features=False)


@dataclass(frozen=True)
class JobResults:
    """The results of a job that has succeeded."""

    db: Database
    cache: Cache
    job: Job

    def file(self, artifact: str) -> blobs.Blob:
        return blobs.find(self.db, self.job.id, FILES[artifact])

    def report_as_written(self) -> Report:
        """The report without what audits have added since."""

        def load() -> reports.StoredReport:
            with self.db.read() as tx:
                return reports.get(tx, self.job.id)

        return self.cache.remember(self.job.id, load, lambda stored: _PARSED_SIZE * len(stored.body)).report

    def node_ids(self) -> TextArray:
        return self.cache.get(graphs.blob(self.db, self.job.graph_id), archives.read_node_ids, _id_bytes)

    def positions(self) -> dict[str, int]:
        """Each node's position, by id."""
        return self.cache.remember(
            (self.job.graph_id, "positions"), lambda: {node: k for k, node in enumerate(self.node_ids())}, _id_bytes
        )

    def attributes(self, nodes: IntArray) -> dict[str, list[str | None]]:
        """These nodes' own columns as text. Where the upload's table was not kept, their features stand in."""
        if (table := graphs.load_attributes(self.db, self.job.graph_id, nodes)) is not None:
            return table.to_pydict()
        blob = graphs.blob(self.db, self.job.graph_id)
        if not len(nodes) or not own_columns.readable_features(
            self.cache.get(blob, archives.read_feature_names, _id_bytes)
        ):
            return {}
        graph = self.cache.get(blob, archives.read_graph, lambda found: _graph_bytes(found) + 8 * found.features.nnz)
        return own_columns.columns_from_features(graph, nodes)

    def graph(self) -> Graph:
        """The graph without its features."""
        blob = graphs.blob(self.db, self.job.graph_id)
        return self.cache.get(blob, _read_rows, _graph_bytes)

    def predictions(self) -> Predictions:
        return self.cache.get(self._outcome(), outcomes.read_predictions, lambda found: 2 * found.probs.nbytes)

    def multiplier(self) -> FloatArray | None:
        """One for each uploaded edge row."""
        return self.cache.get(self._outcome(), outcomes.read_multiplier, lambda m: 1 if m is None else m.nbytes)

    def _outcome(self) -> blobs.Blob:
        return blobs.find(self.db, self.job.id, _OUTCOME_FILE)


def _graph_bytes(graph: Graph) -> int:
    return _id_bytes(graph.node_ids) + 16 * len(graph.source)


def _id_bytes(node_ids: Sized) -> int:
    return _ID_OBJECT_BYTES * len(node_ids)

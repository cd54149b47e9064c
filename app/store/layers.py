"""A graph's files. A version stores only its changes, and shares the layers below them with its ancestors.

A graph's own layer goes by its files' names. The fact `layers` lists those below it, oldest first, by their files'
ids. A shared file always belongs to some graph that needs it, so it goes with the last of them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property, reduce
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import sqlalchemy as sa

from app.errors import NotFound
from app.store import archives, attributes
from app.store.blobs import Blob, Draft
from app.store.database import Database
from app.store.schema import blobs, graphs, has_id, one
from gerdq_core.base.arrays import IntArray, TextArray
from gerdq_core.data.descent import Descent, Strata, layer_of, merged
from gerdq_core.data.graph import Graph
from gerdq_core.data.layout import Layout
from gerdq_core.data.schema import ColumnUse, Schema
from gerdq_core.formats import Dataset
from gerdq_core.formats.columns.recovery import recovered

Part = Literal["nodes", "edges"]
_FILES = {"graph": "graph.npz", "nodes": "nodes.parquet", "edges": "edges.parquet"}
_INHERITED = "layer"
_MERGED_AT = 8
"""So many layers of one level become one of the next, so that a year of daily versions has at most 20."""
_MOST_WASTE = 2
"""A version is stored whole once its layers would hold this many times its own rows."""


@dataclass(frozen=True)
class Layer:
    """Its files' ids and sizes, the nodes and edge rows in it, and how often layers were merged to make it."""

    files: dict[str, tuple[str, int]]
    nodes: int
    rows: int
    level: int = 0


@dataclass(frozen=True)
class StoredGraph:
    db: Database
    facts: dict[str, Any]
    layers: Sequence[Layer]

    @staticmethod
    def open(db: Database, graph_id: str) -> "StoredGraph":
        missing = f"There is no graph {graph_id!r}; it may have been deleted."
        with db.read() as tx:
            own = tx.execute(
                sa.select(blobs).where(has_id(blobs.c.graph_id, graph_id), blobs.c.name.in_(_FILES.values()))
            )
            files = {row.name.partition(".")[0]: (row.id, row.size) for row in own}
            facts = one(tx, sa.select(graphs.c.facts).where(has_id(graphs.c.id, graph_id)), missing).facts
        if "graph" not in files:
            raise NotFound(missing)
        below = [Layer(**each) for each in facts.get("layers", ())]
        return StoredGraph(db, facts, [*below, Layer(files, *facts.get("layer") or _whole(facts))])

    @property
    def bytes(self) -> int:
        return sum(layer.files["graph"][1] for layer in self.layers)

    @cached_property
    def _arrays(self) -> list[archives.Arrays]:
        return [archives.open_arrays(Blob(self.db, *layer.files["graph"]).open()) for layer in self.layers]

    @cached_property
    def descents(self) -> list[Descent]:
        arrays = ("removed_nodes", "removed_rows", "replaced")
        return [Descent(*each["ancestor"].tolist(), *(each[name] for name in arrays)) for each in self._arrays[1:]]

    @cached_property
    def _strata(self) -> Strata:
        return Strata.of(self.descents if self.layers[1:] else [], [(each.nodes, each.rows) for each in self.layers])

    @property
    def has_schema(self) -> bool:
        return "schema" in self._arrays[-1]

    def graph(self, with_features: bool = True) -> Graph:
        graph = merged([archives.read_graph(each, with_features) for each in self._arrays], self._strata)
        if self.has_schema or not with_features or not self.facts.get("columns"):
            return graph
        # Before format 3 the columns and options were only among the facts, and the formats were not kept.
        columns = tuple(ColumnUse(**use) for use in self.facts["columns"])
        options = self.facts.get("options", {}) | {"directed": graph.directed}
        graph = replace(graph, upload_schema=replace(graph.schema, columns=columns, options=options))
        return recovered(Dataset(graph, None, columns, (), (), self.table("nodes"), self.table("edges"))).graph

    def schema(self) -> Schema:
        return archives.read_schema(self._arrays[-1]) or self.graph().schema

    @property
    def layout(self) -> Layout | None:
        return self.schema().layout if self.has_schema else None

    def node_ids(self) -> TextArray:
        return np.concatenate(list(map(archives.read_node_ids, self._arrays)))[self._strata.nodes]

    def names(self, key: Literal["feature_names", "edge_feature_names"] = "feature_names") -> tuple[str, ...]:
        return archives.read_names(self._arrays[-1], key)

    def edge_columns(self) -> dict[str, Any]:
        """What the edge rows have beside their ends, as `preflight.check_edges` takes it."""
        weighted, typed = (any(key in each for each in self._arrays) for key in ("weight", "edge_type"))
        return {"weighted": weighted, "edge_feature_names": self.names("edge_feature_names"), "typed": typed}

    def table(self, part: Part) -> pa.Table | None:
        """The uploaded columns of all nodes or edge rows, if any were stored."""
        if part not in self.layers[-1].files:
            return None
        files = (pq.ParquetFile(Blob(self.db, *layer.files[part]).open(), pre_buffer=False) for layer in self.layers)
        table = pa.concat_tables([file.read(use_threads=False) for file in files])
        chosen = self._strata.nodes if part == "nodes" else self._strata.rows
        return table if isinstance(chosen, slice) else table.take(chosen)

    def attributes(self, rows: IntArray, part: Part = "nodes") -> pa.Table | None:
        """The uploaded columns of these nodes or edge rows, as text with null for a blank."""
        if part not in self.layers[-1].files:
            return None
        chosen = self._strata.nodes if part == "nodes" else self._strata.rows
        rows = np.asarray(rows, np.int64) if isinstance(chosen, slice) else chosen[rows]
        starts = np.cumsum([0, *(layer.nodes if part == "nodes" else layer.rows for layer in self.layers[:-1])])
        owner = np.searchsorted(starts, rows, "right") - 1
        parts = [
            attributes.read_rows(Blob(self.db, *self.layers[k].files[part]).open(), rows[owner == k] - starts[k])
            for k in np.unique(owner if len(owner) else [0])
        ]
        return pa.concat_tables(parts).take(np.argsort(np.argsort(owner, kind="stable")))


def write(draft: Draft, dataset: Dataset, parent: StoredGraph | None) -> dict[str, Any]:
    """Write a graph's own files, and return the facts that `StoredGraph` needs."""
    graph, tables = dataset.graph, {"nodes": dataset.node_table, "edges": dataset.edge_table}
    facts: dict[str, Any] = {"layer": (len(graph.node_ids), len(graph.source), 0)}
    more: dict[str, Any] = {}
    if parent and parent.has_schema and (descent := dataset.descent):
        below, level = list(parent.layers), 0
        while [each.level for each in below[1:][1 - _MERGED_AT :]] == [level] * (_MERGED_AT - 1):
            merging = parent.descents[len(below) - _MERGED_AT : len(below) - 1]
            descent = reduce(Descent.then, [*merging, descent])
            below, level = below[: 1 - _MERGED_AT], level + 1
        own = layer_of(graph, descent)
        size = len(own.node_ids), len(own.source)
        if sum(size) + sum(each.nodes + each.rows for each in below) <= _MOST_WASTE * sum(facts["layer"]):
            nodes, rows = tables["nodes"], tables["edges"]
            tables["nodes"] = None if nodes is None else nodes.take(descent.own_nodes(len(graph.node_ids)))
            tables["edges"] = None if rows is None else rows[descent.kept_rows :]
            graph, facts = own, {"layer": (*size, level), "layers": list(map(asdict, below))}
            more = {name: getattr(descent, name) for name in ("removed_nodes", "removed_rows", "replaced")}
            more["ancestor"] = np.array([descent.nodes, descent.rows])
    with draft.create(_FILES["graph"]) as file:
        archives.write_graph(file, graph, **more)
    for part, table in tables.items():
        if table is not None:
            with draft.create(_FILES[part]) as file:
                attributes.write(file, table)
    return facts


def are_kept(tx: sa.Connection, facts: dict[str, Any]) -> bool:
    """Whether the layers below a new graph still belong to someone. The caller has serialized `tx`."""
    needed = set(_shared_files(facts))
    return tx.scalar(sa.select(sa.func.count()).where(blobs.c.id.in_(needed), blobs.c.graph_id.is_not(None))) == len(
        needed
    )


def bequeath(tx: sa.Connection, graph_id: str, origin_id: str) -> None:
    """Give the files of a graph that is being deleted to the versions that need them."""
    own = set(tx.scalars(sa.select(blobs.c.id).where(blobs.c.graph_id == graph_id)))
    heirs = sa.select(graphs.c.id, graphs.c.facts).where(graphs.c.origin_id == origin_id, graphs.c.id != graph_id)
    for heir in tx.execute(heirs.order_by(graphs.c.number.desc())).all():
        if needed := own.intersection(_shared_files(heir.facts)):
            tx.execute(sa.update(blobs).where(blobs.c.id.in_(needed)).values(graph_id=heir.id, name=_INHERITED))
            own -= needed


def _shared_files(facts: dict[str, Any]) -> Iterator[str]:
    return (blob_id for layer in facts.get("layers", ()) for blob_id, _ in layer["files"].values())


def _whole(facts: dict[str, Any]) -> tuple[int, int]:
    return facts["size"]["nodes"], facts["size"]["edge_rows"]

"""How graphs, labels and scores lie in the store: uncompressed `.npz` with a version, never a pickle."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, BinaryIO

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from gerdq_core.base.arrays import TextArray, nest, unnest
from gerdq_core.data.graph import Graph
from gerdq_core.data.labels import Labels, Scores
from gerdq_core.data.schema import Schema
from gerdq_core.data.timed_labels import TimedLabels
from gerdq_core.errors import GerdqError

VERSION = 3
"""Version 2 lacks the schema, whole times and timed labels, and is never a layer of changes. Version 1 also lacks
types, edge features, dates, texts and selected labels."""
_NAMES = ("node_type_names", "edge_type_names", "edge_feature_names", "dates", "edge_dates", "cautions")

Arrays = Mapping[str, NDArray[Any]]


def write_graph(file: BinaryIO, graph: Graph, **more: NDArray[Any]) -> None:
    schema = graph.upload_schema
    _write(
        file,
        node_ids=_pack(graph.node_ids.tolist()),
        source=graph.source,
        target=graph.target,
        weight=None if (graph.weight == 1).all() else graph.weight,
        feature_names=_pack(graph.feature_names),
        **_sparse("", graph.features),
        node_type=graph.node_type,
        edge_type=graph.edge_type,
        **_sparse("edge_", graph.edge_features),
        **{name: _pack(getattr(graph, name)) for name in _NAMES},
        directed=graph.directed,
        text_names=_pack(list(graph.texts)),
        **{f"text_{k}": _pack(text.tolist()) for k, text in enumerate(graph.texts.values())},
        time_names=_pack(list(graph.times)),
        **{f"time_{k}": times for k, times in enumerate(graph.times.values())},
        node_time=graph.node_time,
        edge_time=graph.edge_time,
        schema=schema and _pack(schema.to_json()),
        **more,
    )


def read_graph(stored: Arrays, with_features: bool = True) -> Graph:
    """Without features, the graph has neither those of its nodes nor those of its edges, nor texts or dates."""

    def wanted(key: str) -> tuple[str, ...]:
        return read_names(stored, key) if with_features else ()

    node_ids, source = read_node_ids(stored), stored["source"]
    feature_names, edge_names = wanted("feature_names"), wanted("edge_feature_names")
    return Graph(
        node_ids,
        source,
        stored["target"],
        stored["weight"] if "weight" in stored else np.broadcast_to(1.0, len(source)),
        _matrix(stored, "", (len(node_ids), len(feature_names))),
        feature_names,
        node_type=stored.get("node_type"),
        node_type_names=read_names(stored, "node_type_names"),
        edge_type=stored.get("edge_type"),
        edge_type_names=read_names(stored, "edge_type_names"),
        edge_features=_matrix(stored, "edge_", (len(source), len(edge_names))) if edge_names else None,
        edge_feature_names=edge_names,
        dates=wanted("dates"),
        edge_dates=wanted("edge_dates"),
        directed=bool(stored.get("directed", False)),
        texts={name: np.array(_unpack(stored[f"text_{k}"]), object) for k, name in enumerate(wanted("text_names"))},
        times={name: stored[f"time_{k}"] for k, name in enumerate(wanted("time_names"))},
        node_time=stored.get("node_time"),
        edge_time=stored.get("edge_time"),
        upload_schema=read_schema(stored) if with_features else None,
        cautions=read_names(stored, "cautions"),
    )


def read_node_ids(stored: Arrays) -> TextArray:
    return np.array(_unpack(stored["node_ids"]), object)


def read_names(stored: Arrays, key: str) -> tuple[str, ...]:
    return tuple(_unpack(stored[key])) if key in stored else ()


def read_schema(stored: Arrays) -> Schema | None:
    return Schema.from_json(_unpack(stored["schema"])) if "schema" in stored else None


def write_labels(file: BinaryIO, labels: Labels) -> None:
    arrays = {name: getattr(labels, name) for name in ("y", "split", "selected", "frame")}
    timed = {} if labels.timed is None else nest("timed", vars(labels.timed))
    _write(file, classes=_pack(labels.classes), **arrays, **timed)


def read_labels(file: BinaryIO) -> Labels:
    stored = dict(open_arrays(file))
    timed = TimedLabels(**rows) if (rows := unnest("timed", stored)) else None
    split, selected, frame = map(stored.get, ("split", "selected", "frame"))
    return Labels(read_names(stored, "classes"), stored["y"], split, selected, frame, timed)


def write_scores(file: BinaryIO, scores: Scores) -> None:
    _write(file, classes=_pack(scores.classes), logits=scores.logits)


def read_scores(file: BinaryIO) -> Scores:
    stored = open_arrays(file)
    return Scores(read_names(stored, "classes"), stored["logits"])


def open_arrays(file: BinaryIO) -> Arrays:
    """The arrays, each fetched only when it is asked for."""
    stored = np.load(file, allow_pickle=False)
    check_version(int(stored["version"]), VERSION)
    return stored


def check_version(found: int, known: int) -> None:
    if found > known:
        raise GerdqError(f"A newer release of gerdq stored this data (format {found}); upgrade gerdq.")


def _write(file: BinaryIO, **arrays: Any) -> None:
    present = {name: array for name, array in arrays.items() if array is not None}
    np.savez(file, allow_pickle=False, version=VERSION, **present)


def _sparse(prefix: str, matrix: sp.csr_array | None) -> dict[str, NDArray[Any]]:
    return {} if matrix is None else {prefix + name: getattr(matrix, name) for name in ("data", "indices", "indptr")}


def _matrix(stored: Arrays, prefix: str, shape: tuple[int, int]) -> sp.csr_array:
    content = tuple(stored[prefix + name] for name in ("data", "indices", "indptr")) if shape[1] else shape
    return sp.csr_array(content, shape, np.float32)


def _pack(value: Sequence[str] | Mapping[str, Any]) -> NDArray[np.uint8]:
    # NumPy's own strings would pad every id to the longest, and drop trailing NULs.
    return np.frombuffer(json.dumps(value).encode(), np.uint8)


def _unpack(packed: NDArray[np.uint8]) -> Any:
    return json.loads(packed.tobytes())

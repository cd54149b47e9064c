"""Paths, data frames, matrices and PyG graphs, as the files of a multipart request."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from decimal import Decimal
from os import PathLike
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any, TypeAlias
from uuid import UUID

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from gerdq_core.base.frames import write_frame
from gerdq_core.data.labels import NO_LABEL
from gerdq_core.errors import InputError
from gerdq_core.guarantees.audit import as_text

Upload: TypeAlias = Any
"""A path or a table (pandas, Arrow, or a dict of columns); for `features` also a matrix."""
Tables: TypeAlias = Any
"""Paths, a dict of tables by name, a database's URL, or what `read_database` gives."""
Files: TypeAlias = list[tuple[str, tuple[str, IO[bytes]]]]


@dataclass(frozen=True)
class _NamedMatrix:
    matrix: sp.csr_array
    names: Sequence[str]


@dataclass(frozen=True)
class _NamedTable:
    name: str
    table: Upload


def table_parts(tables: Tables) -> tuple[dict[str, Upload], dict[str, str] | None]:
    """Turn tables into parts, with the links that their database declares. A table called `labels` is that part."""
    links = None
    if isinstance(tables, str) and "://" in tables:
        from gerdq_core.client.sql import read_database

        tables = read_database(tables)
    if hasattr(tables, "links") and not hasattr(tables, "columns"):
        tables, links = tables.tables, tables.links
    if not isinstance(tables, Mapping):
        return {"tables": tables}, None
    named = [_NamedTable(str(name), table) for name, table in tables.items() if name != "labels"]
    return {"tables": named, "labels": tables.get("labels")}, links


@contextmanager
def opened(**parts: Upload | Sequence[Upload] | None) -> Iterator[Files]:
    """Each part's files, open. Whatever is not a file yet goes through a temporary one."""
    with ExitStack() as stack:
        files: Files = []
        for part, given in parts.items():
            for each in given if isinstance(given, list | tuple) else () if given is None else (given,):
                name, each = (each.name, each.table) if isinstance(each, _NamedTable) else ("", each)
                if isinstance(each, str | PathLike):
                    name = name + Path(each).suffix if name else Path(each).name
                    files.append((part, (name, stack.enter_context(Path(each).open("rb")))))
                else:
                    file = stack.enter_context(TemporaryFile())
                    files.append((part, ((name or part) + _write(part, each, file), file)))
                    # httpx asks the file system for the length.
                    file.flush()
        yield files


def parts_of(data: Any, class_names: Sequence[str] | None) -> dict[str, Upload]:
    """A PyG `Data` or `HeteroData` as parts, read just as `gerdq_core.calibrate` reads it."""
    from gerdq_core.data import pyg

    graph = pyg.graph_of(data)
    ids = pa.array(graph.node_ids.tolist(), pa.large_string())
    nodes = {"id": ids}
    edges = {"source": ids.take(graph.source), "target": ids.take(graph.target), "weight": graph.weight}
    if graph.node_type is not None:
        nodes["type"] = pa.array(graph.node_type_names).take(graph.node_type)
    if graph.edge_type is not None:
        edges["type"] = pa.array(graph.edge_type_names).take(graph.edge_type)
    if graph.edge_features is not None:
        edges |= dict(zip(graph.edge_feature_names, graph.edge_features.T.toarray(), strict=True))
    features: Upload = graph.features if graph.feature_names else None
    if pyg.is_hetero(data):
        # The server makes the types' flags itself.
        first = len(graph.node_type_names) if len(graph.node_type_names) > 1 else 0
        names = graph.feature_names[first:]
        features = _NamedMatrix(graph.features[:, first:], names) if names else None
    parts: dict[str, Upload] = {"nodes": nodes, "edges": edges, "features": features}
    if pyg.has_labels(data) and (labels := pyg.labels_of(data, class_names)).count:
        parts["labels"] = {
            "id": ids,
            "label": pa.array(labels.classes).take(pa.array(labels.y, mask=labels.y == NO_LABEL)),
        }
        if labels.split is not None:
            parts["labels"]["split"] = pa.array(["", "train", "val", "test", "random"]).take(labels.split)
    return parts


def score_table(matrix: Any, ids: Sequence[Any], classes: Sequence[str] | None) -> pa.Table:
    values = _array(matrix)
    values = values[:, None] if values.ndim == 1 else values
    if values.ndim != 2 or len(values) != len(ids) or (classes is not None and len(classes) != values.shape[1]):
        raise InputError(f"scores must have a row for each id and a column for each class, not shape {values.shape}.")
    names = map(str, range(values.shape[1]) if classes is None else classes)
    return pa.table([pa.array(_array(ids).astype(str)), *values.T.astype(np.float64)], ["id", *names])


def label_table(labels: Any) -> Upload:
    """A mapping or Series from id to label becomes a table; a path or a table stays as it is."""
    if not isinstance(labels, Mapping) and getattr(labels, "ndim", None) != 1:
        return labels
    pairs = list(labels.items())
    if any(np.ndim(label) for _, label in pairs):
        return labels
    texts = [as_text(label) or None for _, label in pairs]
    return {"id": pa.array([str(node) for node, _ in pairs], pa.string()), "label": pa.array(texts, pa.string())}


def json_rows(**parts: Any) -> str:
    """Lists of dicts, or data frames, as one JSON object. What pandas or NumPy counts as missing becomes null."""

    def plain(value: Any) -> Any:
        if hasattr(value, "reset_index"):
            return _indexed(value).astype(object).to_dict("records")
        if str(value) in ("NaT", "<NA>"):
            return None
        if isinstance(value, np.datetime64) or hasattr(value, "isoformat") or isinstance(value, Decimal | UUID):
            return str(value)
        if not hasattr(value, "tolist"):
            raise InputError(f"A value must be a number, text, a date or a list, not {value!r}.")
        return value.tolist()

    return json.dumps(json.loads(json.dumps(parts, default=plain), parse_constant=_blank_unless_infinite))


def _blank_unless_infinite(constant: str) -> str | None:
    return None if constant == "NaN" else constant


def _write(part: str, given: Any, file: IO[bytes]) -> str:
    """Returns the suffix of the format written."""
    if isinstance(given, _NamedMatrix):
        arrays = {name: getattr(given.matrix, name) for name in ("data", "indices", "indptr", "shape")}
        np.savez(file, feature_names=np.array(given.names), **arrays)
        return ".npz"
    if sp.issparse(given):
        sp.save_npz(file, given.tocsr(), compressed=False)
        return ".npz"
    try:
        if part == "features":
            np.save(file, _array(given).astype(np.float32, copy=False))
            return ".npy"
        write_frame(_indexed(given) if hasattr(given, "reset_index") else given, file)
    except (pa.ArrowException, TypeError, ValueError) as error:
        raise InputError(f"{part} must be a path, or a table with one type in each column: {error}") from error
    return ".parquet"


def _indexed(given: Any) -> Any:
    """Make a data frame's index a column if it has a name or holds text. Any other is left over from filtering."""
    frame = given.rename(columns=str)
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index()
    elif frame.index.inferred_type == "string" and "id" not in frame.columns:
        frame = frame.reset_index(names="id")
    return frame.reset_index(drop=True)


def _array(values: Any) -> np.ndarray:
    if hasattr(values, "detach"):
        return (values.double() if values.is_floating_point() else values).numpy(force=True)
    return np.asarray(values)

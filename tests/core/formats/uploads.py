"""Small uploads, written from text, bytes or arrays."""

import io
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.sparse as sp

from gerdq_core.errors import InputError
from gerdq_core.formats import Limits, Options, Source, read_graph

IDS = ["007", "7", "NA", "9007199254740993", "Zoë", "a b"]
NODES = "id,label,size\n007,a,0.5\n7,b,1.5\nNA,a,-2.25\n9007199254740993,b,1234.5\nZoë,,7\na b,a,0\n"
EDGES = "source,target,weight\n007,7,1.5\nZoë,NA,0.25\n7,007,4\n9007199254740993,9007199254740993,2\n"
CLEAN = {
    "ids": IDS,
    "edges": [("007", "7", 1.5), ("Zoë", "NA", 0.25), ("7", "007", 4), ("9007199254740993", "9007199254740993", 2)],
    "labels": ["a", "b", "a", "b", None, "a"],
    "features": {"size": [0.5, 1.5, -2.25, 1234.5, 7, 0]},
}
PARTS = ("nodes", "edges", "features", "labels", "graph", "files", "tables")


def source(folder, name, content):
    path = Path(folder) / f"upload-{len(list(Path(folder).iterdir()))}"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return Source(name, path)


def read(limits=None, **given):
    """Each part is a file's content, a (name, content) pair, or a list of either; the rest are options."""
    with tempfile.TemporaryDirectory() as folder:
        parts = {}
        for part in set(PARTS) & set(given):
            files = given.pop(part)
            files = files if isinstance(files, list) else [files]
            parts[part] = [source(folder, *(f if isinstance(f, tuple) else (f"{part}.csv", f))) for f in files]
        return read_graph(parts, Options(**given), limits or Limits())


def refusal(error=InputError, **given):
    with pytest.raises(error) as caught:
        read(**given)
    return str(caught.value)


def content(dataset):
    graph, labels = dataset.graph, dataset.labels
    ids = graph.node_ids.tolist()
    columns = [
        [None if np.isnan(value) else value for value in column] for column in graph.features.toarray().T.tolist()
    ]
    return {
        "ids": ids,
        "edges": [(ids[s], ids[t], w) for s, t, w in zip(graph.source, graph.target, graph.weight, strict=True)],
        "labels": labels and [labels.classes[k] if k >= 0 else None for k in labels.y],
        "features": dict(zip(graph.feature_names, columns, strict=True)),
    }


def warned(dataset, *words):
    return any(all(word in warning for word in words) for warning in dataset.warnings)


def saved(save, *arguments, **keywords):
    stream = io.BytesIO()
    save(stream, *arguments, **keywords)
    return stream.getvalue()


def npz(**arrays):
    return "graph.npz", saved(np.savez, **arrays)


def sparse_npz(rows, layout="csr"):
    return "matrix.npz", saved(sp.save_npz, sp.csr_array(np.array(rows)).asformat(layout))


def parquet(**columns):
    return saved(lambda stream: pq.write_table(pa.table(columns), stream))


def workbook(**sheets):
    import openpyxl

    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return "book.xlsx", saved(book.save)


def types(graph):
    pairs = (graph.node_type, graph.node_type_names), (graph.edge_type, graph.edge_type_names)
    return tuple(None if codes is None else [names[k] for k in codes] for codes, names in pairs)


def edge_content(graph):
    columns = [] if graph.edge_features is None else graph.edge_features.toarray().T.tolist()
    cells = [[None if np.isnan(value) else value for value in column] for column in columns]
    return dict(zip(graph.edge_feature_names, cells, strict=True))


def answered(upload, choice):
    """The upload read again with that choice of its first question, which must then be settled."""
    question = read(**upload).questions[0]
    options = question.choices[choice].options
    dataset = read(**upload | ({"per_file": {question.scope: options}} if question.scope else options))
    assert question.text not in dataset.warnings
    return dataset


def zipped(members):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return stream.getvalue()

"""Any bytes give a sound result or an InputError, within a cap on memory and time. FUZZ_ROUNDS sets how many."""

import csv
import gzip
import io
import json
import os
import random
import resource
import signal
from contextlib import suppress

import numpy as np
import psutil
import pytest
import scipy.io
import scipy.sparse as sp

from gerdq_core.errors import InputError
from gerdq_core.formats import Limits, Options, read_answers, read_label_upload, read_score_upload
from tests.core.formats import test_business as business
from tests.core.formats.test_documents import DOCUMENTS
from tests.core.formats.test_exports import EXPORTS
from tests.core.formats.uploads import EDGES, IDS, NODES, PARTS, content, npz, read, saved, source, sparse_npz, zipped

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 20))
LIMITS = Limits(expanded_bytes=10**7)
PIECES = [
    *(piece.encode() for piece in ",;\t |\"'\\\n\r\0#%[]{}<>-.:0é\x1f"),
    *(
        b"",
        b"\n\n",
        b"id",
        b"label",
        b"source",
        b"nan",
        b"1e999",
        b"-1",
        b"9" * 30,
        b"\xff",
        b"\\ud800",
        b"Total",
        b"null",
        b"*Arcs",
        b"<node>",
        b"[]",
        b"{}",
        b"\\E",
    ),
]
UPLOADS = EXPORTS | {
    "CSV": {"nodes": NODES, "edges": EDGES, "labels": "id,label,split\n7,a,train\nNA,b,test\n"},
    "mixed columns": {
        "nodes": 'id;v;c;t;n;train_mask\na;"[1,2]";x;a b;1,5;1\nb;"[3,4]";y;c;1.200;0\n',
        "edges": "a b 1\nb a 2\n",
        "text_columns": ["t"],
        "on_missing_node": "add",
    },
    "no headers": {"nodes": "a\t0\t1\tx\nb\t1\t1\ty\n", "edges": "a b {'weight': 2}\n", "labels": "a,x\n"},
    "gzip": {"edges": gzip.compress(EDGES.encode(), mtime=0)},
    "Matrix Market": {
        "edges": "%%MatrixMarket matrix coordinate real symmetric\n2 2 1\n2 1 0.5\n",
        "features": "%%MatrixMarket matrix array real general\n2 1\n1\n2\n",
    },
    "matrices": {"edges": sparse_npz([[0, 1], [1, 0]]), "features": saved(np.save, np.eye(2))},
    **{name: {"graph": document} for name, document in DOCUMENTS.items()},
    "Pajek lists": {"graph": "*Vertices 3 1\n*Matrix\n0 4\n*Arcslist\n1 2 3\n*Vector v\n*Vertices 3\n1\n2\n3\n"},
    "SIF": {"edges": "a binds b c\nb blocks c\nd\n", "edge_layout": "sif"},
    "adjacency list": {"edges": "a b c d\nb c\nc\nd a\n"},
    "neighbours": {"edges": "1,2,3,4\n2,3,4,5\n3,4,5,1\n4,5,1,2\n5,1,2,3\n"},
    "adjacency matrix": {"edges": ",a,b,c\na,0,1,0\nb,0,0,2\nc,0,,0\n"},
    "told matrix": {"edges": "0,1,1\n1,0,1\n1,1,0\n", "edge_layout": "adjacency_matrix"},
    "dictionaries": {"edges": "a b {'kind': 'x', 'weight': 2, 'v': [1, 2]}\nb a {}\n"},
    "pandas JSON": {
        "edges": '{"source": {"0": "a"}, "target": {"0": "b"}}',
        "nodes": '{"columns": ["x"], "index": ["a", "b"], "data": [[1], [2]]}',
    },
    "types and dates": {"nodes": business.NODES, "edges": business.EDGES, "on_missing_node": "drop"},
    "given kinds": {
        "nodes": 'id,d,e,c,n\na,31/01/24,45322,"1,2",5\nb,3 May 2024,20240131,3,6\n',
        "edges": "a,b,1706659200\nb,a,1706659300\n",
        "date_columns": ["d", "e"],
        "category_columns": ["c"],
        "number_columns": ["n"],
    },
    "zip": {"graph": zipped({"t=1/e.csv": "source,target\na,b\n", "h.csv": ":ID,x\n", "n.csv": "a,1\nb,2\n"})},
    "unsorted": {
        "files": ["payer,payee,amount\na,b,1\nb,c,2\n", ",user,age\n0,a,1\n1,b,2\n2,c,3\n", "id,label\na,x\n"]
    },
}


@pytest.fixture(autouse=True)
def _capped():
    """Fails a reader that asks for 2 GiB more, or uses far more processor time than its inputs need."""

    def hung(*_):
        pytest.fail("A reader hangs.")

    limit, handler = resource.getrlimit(resource.RLIMIT_DATA), signal.signal(signal.SIGPROF, hung)
    resource.setrlimit(resource.RLIMIT_DATA, (psutil.Process().memory_info().data + 2**31, limit[1]))
    signal.setitimer(signal.ITIMER_PROF, 3 * ROUNDS)
    yield
    signal.setitimer(signal.ITIMER_PROF, 0)
    signal.signal(signal.SIGPROF, handler)
    resource.setrlimit(resource.RLIMIT_DATA, limit)


def mutated(data, rng):
    data = bytearray(data.encode() if isinstance(data, str) else data)
    for _ in range(rng.choice([1, 1, 2, 5])):
        start = rng.randrange(len(data) + 1)
        piece = rng.choice(
            [rng.choice(PIECES), rng.choice(PIECES), rng.randbytes(1), data[rng.randrange(start + 1) : start]]
        )
        data[start : start + rng.choice([0, 1, len(piece), 8, rng.randrange(len(data) + 1)])] = piece
    return bytes(data)


def assert_sound(dataset):
    graph, n_nodes = dataset.graph, len(dataset.graph.node_ids)
    assert len(set(graph.node_ids) - {""}) == n_nodes
    assert all(end.dtype == np.int32 and end.min() >= 0 and end.max() < n_nodes for end in (graph.source, graph.target))
    assert len(graph.weight) == len(graph.source) and np.isfinite(graph.weight).all() and graph.weight.min() >= 0
    assert graph.features.shape == (n_nodes, len(set(graph.feature_names)))
    assert graph.features.dtype == np.float32 and not np.isinf(graph.features.data).any()
    assert graph.node_type is None or len(graph.node_type) == n_nodes > graph.node_type.max() < len(
        graph.node_type_names
    )
    assert graph.edge_type is None or len(graph.edge_type) == len(graph.source)
    assert graph.edge_features is None or graph.edge_features.shape == (
        len(graph.source),
        len(graph.edge_feature_names),
    )
    assert dataset.node_table is None or len(dataset.node_table) == n_nodes
    assert dataset.labels is None or len(dataset.labels.y) == n_nodes
    assert "\\x00" not in repr((dataset.warnings, dataset.columns)).encode().decode()


@pytest.mark.parametrize("name", UPLOADS)
def test_damaged_uploads(name):
    rng = random.Random(name)
    for _ in range(ROUNDS):
        upload = dict(UPLOADS[name])
        part = rng.choice([part for part in PARTS if part in upload])
        files = upload[part] = list(upload[part]) if isinstance(upload[part], list) else [upload[part]]
        k = rng.randrange(len(files))
        files[k] = mutated(files[k][1] if isinstance(files[k], tuple) else files[k], rng)
        with suppress(InputError):
            assert_sound(read(LIMITS, **upload))


def test_json_documents_with_values_of_any_type():
    rng = random.Random(0)
    documents = [text for name, text in DOCUMENTS.items() if text[0] in "[{" and name != "APOC lines"]
    for _ in range(5 * ROUNDS):
        document = holder = json.loads(rng.choice(documents))
        key = rng.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
        while isinstance(inner := holder[key], dict | list) and inner and rng.random() < 0.8:
            holder, key = inner, rng.choice(list(inner) if isinstance(inner, dict) else range(len(inner)))
        holder[key] = rng.choice([None, [], {}, "", 0, True, [[1]], {"id": []}, "\ud800"])
        with suppress(InputError):
            assert_sound(read(LIMITS, **{rng.choice(["graph", "files"]): json.dumps(document)}))


@pytest.mark.parametrize("start", ["", "a b ", "*Vertices 1\n1 ", "graph [ ", "<?xml ", "source,target,x\na,b,"])
def test_long_runs_do_not_make_a_pattern_backtrack(start):
    for piece in ("@", '"a ', "{' ", "/*", "?><?", " ", "[", "0."):
        with suppress(InputError):
            assert_sound(read(LIMITS, graph=start + piece * (60_000 // len(piece)) + "x\nc d\n"))


def test_damaged_matlab_files():
    rng, data = random.Random(0), saved(scipy.io.savemat, {"A": sp.csc_array(np.eye(3)), "y": [1, 2, 1]})
    for _ in range(ROUNDS // 10):
        at = rng.randrange(128, len(data))
        with suppress(InputError):
            assert_sound(read(LIMITS, graph=data[:at] + rng.randbytes(1) + data[at + 1 :]))


def test_archives_with_arrays_of_any_shape_and_type():
    rng = random.Random(0)
    pyg = {
        "x": np.eye(3),
        "edge_index": [[0, 1], [1, 2]],
        "y": [0, 1, 1],
        "edge_weight": [1, 2],
        "train_mask": [1, 0, 0],
    }
    csr = {
        "adj_data": [1],
        "adj_indices": [1],
        "adj_indptr": [0, 1, 1],
        "adj_shape": [2, 2],
        "idx_val": [1],
        "labels": [0, 1],
    }
    for _ in range(10 * ROUNDS):
        arrays = dict(rng.choice([pyg, csr, {"edge_index": [[0], [1]], "num_nodes": 2, "y": [0, 1]}]))
        shape = rng.choice([(), (0,), (1,), (2,), (3,), (2, 0), (2, 2), (3, 2), (3, 3), (2, 2, 2)])
        values = np.reshape(rng.choices([0, 1, 1, 2, -1, 10**12], k=int(np.prod(shape))), shape)
        arrays[rng.choice(list(arrays))] = values.astype(
            rng.choice(["i8", "u1", ">i4", "f4", "?", "U3", "S3", "c8", "M8[s]"])
        )
        with suppress(InputError):
            assert_sound(read(LIMITS, graph=npz(**arrays)))


def test_damaged_labels_scores_and_answers(tmp_path):
    rng, ids = random.Random(0), np.array(IDS[:2], object)
    for _ in range(3 * ROUNDS):
        labels = source(tmp_path, "labels.csv", mutated("id,label\n007,a\n7,b\n", rng))
        scores = source(tmp_path, "scores.csv", mutated("id,a,b\n007,1,0\n7,0.5,0.5\n", rng))
        with suppress(InputError):
            assert len(read_label_upload(labels, ids, Options(), LIMITS).labels.y) == 2
        with suppress(InputError):
            assert all(read_answers(labels, LIMITS))
        with suppress(InputError):
            assert np.isfinite(
                read_score_upload(scores, ids, rng.choice(["logits", "probs"]), LIMITS).scores.logits
            ).all()


def test_what_a_csv_writer_wrote_comes_back():
    rng = random.Random(0)
    for _ in range(4 * ROUNDS):
        ids = ["x" + "".join(rng.choices(",;\t|\"' \n#é0\\", k=rng.randrange(4))) + str(k) for k in range(6)]
        rows = [(*rng.sample(ids, 2), rng.randrange(100) / 4) for _ in range(rng.randrange(1, 9))]
        text = io.StringIO()
        quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
        csv.writer(text, delimiter=rng.choice(",;\t|"), quoting=quoting).writerows(
            [("source", "target", "weight"), *rows]
        )
        assert content(read(edges=text.getvalue()))["edges"] == rows

"""Any bytes give a sound result or an InputError."""

import csv
import gzip
import io
import random
from contextlib import suppress

import numpy as np
import pytest

from gerdq_core.errors import InputError
from gerdq_core.formats import Limits, Options, read_answers, read_labels, read_scores
from tests.core.formats.test_exports import EXPORTS
from tests.core.formats.uploads import EDGES, IDS, NODES, PARTS, content, npz, read, saved, source, sparse_npz

ROUNDS = 25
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
}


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
    assert dataset.labels is None or len(dataset.labels.y) == n_nodes
    assert "\\x00" not in repr((dataset.warnings, dataset.columns)).encode().decode()


@pytest.mark.parametrize("name", UPLOADS)
def test_damaged_uploads(name):
    rng = random.Random(name)
    for _ in range(ROUNDS):
        upload = dict(UPLOADS[name])
        part = rng.choice([part for part in PARTS if part in upload])
        file = upload[part][0] if isinstance(upload[part], list) else upload[part]
        upload[part] = mutated(file[1] if isinstance(file, tuple) else file, rng)
        with suppress(InputError):
            assert_sound(read(LIMITS, **upload))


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
            assert len(read_labels(labels, ids, Options(), LIMITS).y) == 2
        with suppress(InputError):
            assert all(read_answers(labels, LIMITS))
        with suppress(InputError):
            assert np.isfinite(read_scores(scores, ids, rng.choice(["logits", "probs"]), LIMITS).logits).all()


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

import numpy as np
import torch

from app.store import blobs, graphs
from gerdq_core.features.sentences import PROBE
from worker.vectors import KeptVectors


def test_vectors_are_made_once_for_an_encoder_and_its_texts_and_go_with_the_graph(db, graph_id):
    calls = []

    def lengths(encoder, texts, device):
        calls.extend([] if texts is PROBE else [(encoder, *texts)])
        return np.array([[len(encoder), len(text)] for text in texts], np.float32)

    asked = [("a", "x", "yy"), ("a", "x", "yy"), ("bb", "x", "yy"), ("a", "xy", "y")]
    found = [
        KeptVectors(db, graph_id, lengths)(name, np.array(texts, object), torch.device("cpu")) for name, *texts in asked
    ]
    with db.write() as tx:
        graphs.delete(tx, graph_id)
    blobs.purge(db)

    assert calls == [asked[0], *asked[2:]]
    assert [each.tolist() for each in found] == [[[1, 1], [1, 2]]] * 2 + [[[2, 1], [2, 2]], [[1, 2], [1, 1]]]
    with db.read() as tx:
        assert blobs.stored_bytes(tx) == 0

from itertools import pairwise

import numpy as np
import pytest
import scipy.sparse as sp
import sqlalchemy as sa

from app.errors import NotFound
from app.store import archives, blobs, graphs
from app.store.layers import StoredGraph
from app.store.schema import chunks
from gerdq_core.data.graph import Graph
from gerdq_core.data.labels import Labels
from gerdq_core.errors import GerdqError
from tests.stored import connect, plant_graph

MIB = 2**20


def store(db, graph_id, name, *pieces):
    with blobs.Draft(db) as draft:
        with draft.create(name) as file:
            file.writelines(pieces)
        with db.write() as tx:
            draft.attach(tx, graph_id=graph_id)
    return blobs.find(db, graph_id, name)


def chunk_count(db):
    with db.read() as tx:
        return tx.scalar(sa.select(sa.func.count()).select_from(chunks))


def test_any_slice_reads_back_however_the_file_was_written(db, graph_id):
    rng = np.random.default_rng(0)
    for size in (0, 1, MIB, 16 * MIB, 18 * MIB + 7):
        content = rng.bytes(size)
        cuts = [0, *sorted(rng.integers(size + 1, size=5)), size]

        blob = store(db, graph_id, str(size), *(content[a:b] for a, b in pairwise(cuts)))

        assert blob.size == size
        assert b"".join(blob.stream()) == content
        assert max(map(len, blob.stream()), default=0) == min(size, MIB)
        file = blob.open()
        for start, length in rng.integers([size + 2, 3 * MIB], size=(5, 2)).tolist():
            file.seek(start)
            assert file.read(length) == content[start : start + length]


def test_a_draft_is_unseen_and_leaves_nothing_when_its_writer_fails(db, graph_id):
    before = chunk_count(db)

    with pytest.raises(NotFound), blobs.Draft(db) as draft:
        with draft.create("half") as file:
            file.write(bytes(3 * MIB))
        assert chunk_count(db) == before + 3
        blobs.find(db, graph_id, "half")

    assert chunk_count(db) == before


def test_a_draft_is_swept_only_once_stale_and_then_cannot_be_attached(db, graph_id):
    before, draft = chunk_count(db), blobs.Draft(db)
    with draft.create("slow") as file:
        file.write(b"x")

    for seconds, left in ((3600, 1), (-1, 0)):
        with db.write() as tx:
            blobs.expire_drafts(tx, seconds)
        blobs.purge(db)
        assert chunk_count(db) == before + left

    with pytest.raises(blobs.DraftExpired), db.write() as tx:
        draft.attach(tx, graph_id=graph_id)


@pytest.mark.parametrize("url", ["sqlite"], indirect=True)
def test_deleting_gives_the_disk_space_back(db, graph_id, tmp_path):
    def used():
        return sum(path.stat().st_size for path in tmp_path.iterdir()) - db.disk.reserve

    store(db, graph_id, "large", bytes(40 * MIB))
    assert used() > 40 * MIB

    with db.write() as tx:
        graphs.delete(tx, graph_id)
    blobs.purge(db)

    assert used() < MIB


def test_a_graph_and_its_labels_come_back_exactly(db):
    ids = np.array(["007", "7", "NA", "nul\0", "ü\n😀", ""], object)
    features = sp.csr_array(np.array([[np.nan, 0], [0, 1.5]] * 3, np.float32))
    graph = Graph(ids, np.int32([0, 5, 2]), np.int32([1, 5, 0]), np.array([0.1, 1, 0]), features, ("a\0", "b=c"))
    labels = Labels(("\0", "x"), np.int32([0, 1, -1, -1, 1, 0]), np.int8([1, 2, 0, 0, 3, 3]))

    graph_id = plant_graph(db, graph, labels, "nul\0")

    found = StoredGraph.open(db, graph_id).graph()
    for name in ("node_ids", "source", "target", "weight", "feature_names"):
        assert list(getattr(found, name)) == list(getattr(graph, name))
    np.testing.assert_array_equal(found.features.toarray(), features.toarray(), strict=True)
    with db.read() as tx:
        assert graphs.get(tx, graph_id).facts["name"] == "nul\0"
        stored = graphs.load_labels(db, graph_id, graphs.newest_labels(tx, graph_id).id)
    assert (stored.classes, list(stored.y), list(stored.split)) == (labels.classes, list(labels.y), list(labels.split))


def test_a_newer_format_is_refused(tmp_path):
    np.savez(tmp_path / "labels.npz", version=archives.VERSION + 1)

    with (tmp_path / "labels.npz").open("rb") as file, pytest.raises(GerdqError, match="upgrade gerdq"):
        archives.read_labels(file)


@pytest.mark.parametrize("url", ["postgres"], indirect=True)
def test_a_delete_that_happened_raises_nothing_when_its_storage_cannot_be_freed_yet(url, graph_id):
    db = connect(f"{url}?options=-c%20lock_timeout=50")

    with db.write() as other:
        other.exec_driver_sql("LOCK TABLE chunks IN SHARE MODE")
        with blobs.deleting(db) as tx:
            graphs.delete(tx, graph_id)

    with pytest.raises(NotFound), db.read() as tx:
        graphs.get(tx, graph_id)
    assert chunk_count(db) == 1
    blobs.purge(db)
    assert chunk_count(db) == 0
    db.engine.dispose()

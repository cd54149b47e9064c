"""The store on a disk that is really full. Postgres has its log there too."""

import numpy as np
import pytest

from app.errors import DiskFull
from app.store import blobs, jobs, leases
from tests.graphs import planted
from tests.servers import Postgres
from tests.stored import connect, plant_graph, plant_job, queue_job

MIB = 2**20


@pytest.fixture(params=["sqlite", "postgres"])
def kind(request):
    return request.param


@pytest.fixture
def disk(kind, small_disk):
    return small_disk(80 if kind == "sqlite" else 240)


@pytest.fixture
def url(kind, disk, start):
    return f"sqlite:///{disk.path}/gerdq.db" if kind == "sqlite" else start(Postgres(disk.path)).url()


def noise(mib):
    return np.random.default_rng(mib).bytes(mib * MIB)


def delete(db, job):
    with blobs.deleting(db) as tx:
        jobs.delete(tx, job)


def content(db, job):
    return blobs.find(db, job, "model.npz").open().read()


def test_files_are_refused_before_they_fill_the_disk_and_deleting_the_oldest_makes_room(db, disk, graph_id):
    stored = []
    for mib in (18, 4, 1):
        with pytest.raises(DiskFull, match="disk is full; delete jobs"):
            while True:
                stored.append(plant_job(db, graph_id, model=noise(mib)))
    assert db.disk.is_full()
    assert disk.free() > db.disk.reserve

    delete(db, stored[0])

    assert not db.disk.is_full()
    assert content(db, plant_job(db, graph_id, model=noise(3))) == noise(3)
    assert content(db, stored[1]) in (noise(18), noise(4))


def test_a_file_that_does_not_fit_leaves_nothing_and_keeps_no_smaller_one_out(db, disk, graph_id):
    with db.read() as tx:
        before = blobs.stored_bytes(tx)

    with pytest.raises(DiskFull), blobs.Draft(db) as draft, draft.create("endless") as file:
        while True:
            file.write(noise(16))

    with db.read() as tx:
        assert blobs.stored_bytes(tx) == before
    assert not db.disk.is_full()
    assert content(db, plant_job(db, graph_id, model=noise(5))) == noise(5)


def test_when_another_program_takes_the_last_byte_a_restarted_service_can_still_delete(db, disk, url, graph_id):
    first, second = (plant_job(db, graph_id, model=noise(mib)) for mib in (17, 12))
    db.engine.dispose()
    disk.fill()

    db = connect(url)
    delete(db, first)

    assert not db.disk.is_full()
    assert content(db, plant_job(db, graph_id, model=noise(3))) == noise(3)
    assert content(db, second) == noise(12)
    db.engine.dispose()


def test_a_write_that_finds_the_disk_full_gives_up_the_reserve_so_that_the_next_succeeds(db, disk, graph_id):
    job = queue_job(db, graph_id)
    with db.write() as tx:
        lease = leases.claim(tx, 60)
    long_error = noise(1).hex()

    with pytest.raises(DiskFull), db.write() as tx:
        disk.fill()
        leases.fail(tx, lease, long_error)
    with db.write() as tx:
        leases.fail(tx, lease, long_error)

    with db.read() as tx:
        assert jobs.get(tx, job).error == long_error
    with pytest.raises(DiskFull):
        plant_graph(db, planted(12, 2)[0])
    disk.unfill()
    assert not db.disk.is_full()

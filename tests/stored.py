"""Rows put straight into the store, for tests that need a finished job but not its computation."""

from app.settings import Settings
from app.store import blobs, graphs, jobs, leases, results
from app.store.migrate import open_database
from gerdq_core import Result
from gerdq_core.formats import Dataset
from gerdq_core.reporting import build_report


def connect(url):
    return open_database(Settings(database_url=url))


def plant_graph(db, graph, labels=None, name="by hand"):
    return graphs.add(db, Dataset(graph, labels, (), ()), graphs.describe(graph, name, [], []))


def queue_job(db, graph_id, **order):
    with db.write() as tx:
        return jobs.add(tx, jobs.Order(kind="gerdq", graph_id=graph_id, config={}, **order), None, 1000).id


def plant_job(db, graph_id, **artifacts):
    """A job that has succeeded, with these artifacts: each is bytes, or a pyarrow table. No other may be queued."""
    with blobs.Draft(db) as draft:
        for artifact, content in artifacts.items():
            with draft.create(results.FILES[artifact]) as file:
                if isinstance(content, bytes):
                    file.write(content)
                else:
                    results.write_table(file, content)
        with db.write() as tx:
            job = jobs.add(tx, jobs.Order(kind="gerdq", graph_id=graph_id, config={}), None, 1000)
            assert leases.succeed(tx, leases.claim(tx, 60), list(artifacts))
            draft.attach(tx, job_id=job.id)
    return job.id


def plant_result(db, job):
    """A finished job from `tests.jobs_by_hand`, with its graph, predictions and report. No other may be queued."""
    graph_id = plant_graph(db, job.graph)
    job_id, report = queue_job(db, graph_id), build_report(job.graph, job.task, job.findings)
    with db.write() as tx:
        lease = leases.claim(tx, 60)
    results.save(db, lease, Result(job.graph, job.findings.predictions, None, report))
    return job_id

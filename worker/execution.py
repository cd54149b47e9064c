"""One job, from the store through the pipeline and back. Only this and `worker.holder` bring torch into the service."""

import logging
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

# Arrow and SQLAlchemy would import these in the middle of every job.
import pandas  # noqa: F401
import psycopg  # noqa: F401

from app import logs
from app.settings import Settings
from app.store import graphs, inputs, jobs, results
from app.store.blobs import DraftExpired
from app.store.database import Database, patiently, reason
from app.store.layers import StoredGraph
from app.store.leases import Lease
from app.watching.book import Book
from app.watching.review import correction_at
from app.watching.serving import draft_batch
from gerdq_core.base.progress import Progress, within
from gerdq_core.base.times import DAY
from gerdq_core.compute.runtime import describe_device, memory_errors_explained, use_threads
from gerdq_core.config import CalibrateConfig, JobConfig, ScoreConfig, time_of
from gerdq_core.data.predictions import Predictions
from gerdq_core.errors import GerdqError
from gerdq_core.pipeline import run_calibrate, run_gerdq, run_score, warm_up
from gerdq_core.pipeline.result import Result
from worker.vectors import KeptVectors

log = logging.getLogger(__name__)


def announce_device() -> None:
    logs.configure(Settings.load().log_level)
    log.info("%s", describe_device())


class Execution:
    def __init__(self) -> None:
        """Do all that can be done before the job is known."""
        self._settings = Settings.load()
        logs.configure(self._settings.log_level)
        self._db = Database(self._settings)
        use_threads(self._settings.job_threads())
        warm_up()

    def run(self, assigned: dict[str, Any], progress: Progress) -> str | None:
        """Run and finish the job. Returns the message for its user if it failed."""
        lease = Lease(**assigned)
        try:
            with memory_errors_explained():
                progress("loading", 0)
                result = patiently(lambda: self._load(lease))(within(progress, 0.01, 0.97))
                progress("storing", 0.97)
                patiently(lambda: self._save(lease, result))
        except results.LeaseLost:
            log.info("results dropped: the job is no longer running here", extra=assigned)
        except GerdqError as error:
            if error.__cause__:
                log.warning("the job was stopped by: %s", reason(error.__cause__), extra=assigned)
            return str(error)
        except Exception as error:
            log.exception("the job crashed", extra=assigned)
            return f"The job failed with an internal error ({type(error).__name__}); see the worker's log."
        return None

    def _load(self, lease: Lease) -> Callable[[Progress], Result]:
        db = self._db
        with db.read() as tx:
            job = jobs.get(tx, lease.job_id)
        inputs.check(db, job, self._settings, memory := self._settings.job_memory())
        data = StoredGraph.open(db, job.graph_id).graph(), inputs.labels(db, job)
        embed = KeptVectors(db, job.graph_id)
        scores = None if job.scores_id is None else graphs.load_scores(db, job.graph_id, job.scores_id)
        if job.kind == "score":
            config = ScoreConfig.of(job.config)
            correct = None if job.model is None else partial(self._corrected, job)
            return partial(run_score, *data, inputs.model(db, job), config, embed=embed, scores=scores, correct=correct)
        if scores is not None:
            return partial(run_calibrate, *data, scores, CalibrateConfig.of(job.config))
        return partial(run_gerdq, *data, JobConfig.of(job.config), embed=embed, memory=memory)

    def _corrected(self, job: jobs.Job, found: Predictions) -> Predictions:
        """Correct each row by the outcomes that were known at its time; within a day, at its first."""
        assert job.model and job.source_job_id
        book = patiently(partial(Book.open, self._db, job.model))
        times = np.full(len(found.probs), _served_at(job)) if found.time is None else found.time
        probs, p_unknown = found.probs.copy(), found.p_unknown.copy()
        for rows in (np.flatnonzero(times // DAY == day) for day in np.unique(times // DAY)):
            if correction := patiently(partial(correction_at, book, job.source_job_id, int(times[rows].min()))):
                part = correction.corrected(found.take(rows))
                probs[rows], p_unknown[rows] = part.probs, part.p_unknown
        return replace(found, probs=probs, p_unknown=p_unknown)

    def _save(self, lease: Lease, result: Result) -> None:
        with self._db.read() as tx:
            job = jobs.get(tx, lease.job_id)
        if job.model and job.source_job_id:
            draft_batch(Book.open(self._db, job.model), lease, job.source_job_id, _served_at(job), result)
        try:
            results.save(self._db, lease, result, job.model)
        except DraftExpired:
            # A long outage outlasted the half-written files; the results themselves are still here.
            results.save(self._db, lease, result, job.model)


def _served_at(job: jobs.Job) -> int:
    as_of = time_of(job.config.get("as_of"))
    return int((job.started_at or job.created_at) * 1e6) if as_of is None else as_of

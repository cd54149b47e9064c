"""Runs jobs from inside the API process, when no broker is set."""

import logging
import threading

from app.settings import Settings
from app.store.database import Database
from worker.supervisor import Supervisor

log = logging.getLogger(__name__)


class EmbeddedRunner(threading.Thread):
    """Woken by each submission, and by each sweep for jobs that reached the database another way."""

    def __init__(self, db: Database, settings: Settings) -> None:
        super().__init__(name="runner", daemon=True)
        self._supervisor = Supervisor(db, settings)
        self._wanted = threading.Event()
        self._stopping = False

    def wake(self) -> None:
        self._wanted.set()

    def stop(self) -> None:
        self._stopping = True
        self.wake()
        self._supervisor.close()

    def run(self) -> None:
        while self._wanted.wait() and not self._stopping:
            self._wanted.clear()
            try:
                self._supervisor.drain()
            except Exception:
                log.exception("the runner failed")

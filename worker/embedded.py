"""Runs jobs from inside the API process, when no broker is set."""

from app.dispatch.queue import Dispatcher
from app.settings import Settings
from app.store.database import Database
from worker.supervisor import Supervisor


class EmbeddedRunner(Dispatcher):
    def __init__(self, db: Database, settings: Settings) -> None:
        super().__init__()
        self._supervisor = Supervisor(db, settings)

    def dispatch(self) -> None:
        self._supervisor.drain()

    def stop(self) -> None:
        super().stop()
        self._supervisor.close()

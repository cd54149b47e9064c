"""Waking Celery workers. A message names no job, so one that is lost, doubled or late does no harm."""

import logging
import os
import threading
from abc import ABC, abstractmethod

from celery import Celery
from kombu.exceptions import KombuError
from redis import Redis, RedisError

from app.dispatch.broker_url import explicit
from app.store import jobs
from app.store.database import UNAVAILABLE, Database, reason

QUEUE = "gerdq"
TASK = "gerdq.wake"
_TIMEOUTS = {"socket_timeout": 3, "socket_connect_timeout": 3}
log = logging.getLogger(__name__)


def create_celery(broker_url: str) -> Celery:
    # Celery lets its environment overrule what it is given, and that may be set for another program.
    for name in [name for name in os.environ if name.startswith("CELERY_")]:
        del os.environ[name]
    celery = Celery("gerdq", broker=explicit(broker_url))
    celery.conf.update(
        task_default_queue=QUEUE,
        task_ignore_result=True,
        task_acks_late=False,
        task_publish_retry=False,
        broker_connection_max_retries=None,
        broker_transport_options=_TIMEOUTS,
        worker_disable_prefetch=True,
        worker_enable_remote_control=False,
        worker_redirect_stdouts=False,
    )
    return celery


class Dispatcher(threading.Thread, ABC):
    """Sees to it that queued jobs get run. It has a thread of its own, so that no request waits for it."""

    def __init__(self) -> None:
        super().__init__(name="dispatcher", daemon=True)
        self._wanted = threading.Event()
        self._stopping = False

    def wake(self) -> None:
        """Jobs may be waiting. Each submission calls this, and so does each sweep."""
        self._wanted.set()

    def stop(self) -> None:
        self._stopping = True
        self.wake()

    def run(self) -> None:
        while self._wanted.wait() and not self._stopping:
            self._wanted.clear()
            try:
                self.dispatch()
            except (RedisError, KombuError, *UNAVAILABLE) as error:
                log.warning("jobs could not be dispatched; the next sweep tries again: %s", reason(error))
            except Exception:
                log.exception("jobs could not be dispatched")

    @abstractmethod
    def dispatch(self) -> None: ...


class Broker(Dispatcher):
    """Keeps one message in Redis for each queued job."""

    def __init__(self, db: Database, url: str) -> None:
        super().__init__()
        self._db = db
        self._celery = create_celery(url)
        self._redis = Redis.from_url(explicit(url), retry=None, **_TIMEOUTS)

    def is_up(self) -> bool:
        try:
            return bool(self._redis.ping())
        except RedisError as error:
            log.warning("the broker is unavailable: %s", reason(error))
            return False

    def dispatch(self) -> None:
        with self._db.read() as tx:
            queued = jobs.count(tx, jobs.State.QUEUED)
        if queued and (missing := queued - self._redis.llen(QUEUE)) > 0:
            with self._celery.connection_for_write(transport_options={**_TIMEOUTS, "max_retries": 0}) as connection:
                for _ in range(missing):
                    self._celery.send_task(TASK, connection=connection)

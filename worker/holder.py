"""The process that keeps models loaded and answers online predictions. Each API process has its own.

A message is a line of JSON, followed by as many bytes as its `size` says. Calls come on standard input, and answers
leave on standard output in any order. The process ends when either pipe closes.
"""

import json
import logging
import os
import signal
import sys
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

from app import logs
from app.errors import NotFound
from app.settings import Settings
from app.store.database import UNAVAILABLE, Database
from gerdq_core.compute.runtime import memory_errors_explained
from gerdq_core.errors import GerdqError, InputError, ResourceError
from worker.answers import TASKS, Served
from worker.loaded_models import LoadedModels

_CALLS_AT_ONCE = 4
_SWEEP_SECONDS = 60
log = logging.getLogger("worker.holder")


class Holder:
    def __init__(self, models: LoadedModels) -> None:
        self._models = models
        self._threads, self._writing = ThreadPoolExecutor(_CALLS_AT_ONCE), threading.Lock()
        # Whatever a library prints goes to the log, not into our messages.
        self._answers = os.fdopen(os.dup(1), "wb")
        os.dup2(2, 1)

    def serve(self) -> None:
        self._tell(event="ready")
        for line in sys.stdin.buffer:
            call = json.loads(line)
            self._accept(call, sys.stdin.buffer.read(call["size"]))

    def _accept(self, order: dict[str, Any], body: bytes) -> None:
        model = self._models.get(order["job_id"])
        if not model.done() or (
            order["task"] in ("explain", "overall") and not model.exception() and model.result().is_cold
        ):
            self._tell(event="loading", call=order["call"])
        model.add_done_callback(lambda _: self._threads.submit(self._answer, order, model, body))

    def _answer(self, order: dict[str, Any], model: Future[Served], body: bytes) -> None:
        call, job_id = order["call"], order["job_id"]
        try:
            with memory_errors_explained():
                reply = TASKS[order["task"]](model.result(), json.loads(body), **order["settings"])
            self._tell(json.dumps(reply, allow_nan=False).encode(), event="answer", call=call)
        except Exception as error:
            status, detail = _refusal(error, job_id)
            self._tell(event="refusal", call=call, status=status, detail=detail)

    def _tell(self, body: bytes = b"", **message: Any) -> None:
        try:
            with self._writing:
                self._answers.write(json.dumps(message | {"size": len(body)}).encode() + b"\n" + body)
                self._answers.flush()
        except BrokenPipeError:
            os._exit(1)


def _refusal(error: Exception, job_id: str) -> tuple[int, str]:
    if isinstance(error, UNAVAILABLE):
        return 503, "The database is unavailable, so the model cannot be loaded; try again shortly."
    if isinstance(error, GerdqError):
        unusable = isinstance(error, InputError | ResourceError)
        return 404 if isinstance(error, NotFound) else 422 if unusable else 500, str(error)
    log.error("a prediction failed", exc_info=error, extra={"job_id": job_id})
    return 500, f"The prediction failed with an internal error ({type(error).__name__}); see the server's log."


def _sweep(models: LoadedModels) -> NoReturn:
    while True:
        time.sleep(_SWEEP_SECONDS)
        with suppress(*UNAVAILABLE):
            models.drop_deleted()


def main() -> NoReturn:
    # A terminal or a service manager signals the whole group, and the API still has calls to finish.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    # When memory runs out, Linux then kills this process before the API.
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("500")
    settings = Settings.load()
    logs.configure(settings.log_level)
    models = LoadedModels(Database(settings), settings)
    threading.Thread(target=_sweep, args=(models,), daemon=True).start()
    Holder(models).serve()
    os._exit(0)


if __name__ == "__main__":
    main()

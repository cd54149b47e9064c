"""The supervisor's handle on a job process."""

import json
import os
import subprocess
import sys
import threading
from contextlib import suppress

from app.settings import Settings
from app.store.leases import Lease

_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS", "GERDQ_THREADS")


class JobProcess:
    """A fresh interpreter that loads the pipeline at once, then waits for its one job."""

    def __init__(self, settings: Settings) -> None:
        self.progress = ("starting", 0.0)
        self.error: str | None = None
        self.ended = threading.Event()
        self._child = subprocess.Popen(
            # -P keeps a user's own app.py in the working folder from hiding ours.
            [sys.executable, "-P", "-m", "worker.job"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            env=os.environ | dict.fromkeys(_THREAD_VARIABLES, str(settings.job_threads())),
        )
        threading.Thread(target=self._listen, name="job-process", daemon=True).start()

    @property
    def exit_code(self) -> int | None:
        return self._child.returncode

    def assign(self, lease: Lease) -> None:
        assert self._child.stdin is not None
        # A process that has just died shows as ended.
        with suppress(BrokenPipeError):
            self._child.stdin.write(json.dumps(vars(lease)).encode() + b"\n")

    def kill(self) -> None:
        assert self._child.stdin is not None
        self._child.kill()
        self._child.stdin.close()
        self.ended.wait()

    def _listen(self) -> None:
        assert self._child.stdout is not None
        with self._child.stdout as messages:
            for line in messages:
                if line.endswith(b"\n"):
                    message = json.loads(line)
                    self.progress = message.get("progress", self.progress)
                    self.error = message.get("error")
        self._child.wait()
        self.ended.set()

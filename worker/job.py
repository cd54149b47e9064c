"""The launcher, and the job processes that it forks one after another.

Importing the libraries takes longer than a small job, so it is done once, here. The launcher computes nothing: it
starts no OpenMP team and never touches CUDA, neither of which survives a fork. Each job's process warms up, reads
its order from standard input, and answers in JSON lines on standard output.
"""

import gc
import json
import os
import queue
import signal
import sys
import threading
from collections.abc import Callable
from importlib import import_module
from typing import Any, NoReturn

_LONGEST_ERROR = 2000


class Channel:
    """The two pipes to the supervisor. A process that finds either closed has lost its parent, and exits."""

    def __init__(self) -> None:
        # Whatever a library prints goes to the log, not into our messages.
        self._messages = os.dup(1)
        os.dup2(2, 1)
        self._leases: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()

    def tell(self, **message: Any) -> None:
        try:
            os.write(self._messages, json.dumps(message).encode() + b"\n")
        except BrokenPipeError:
            os._exit(1)

    def listen(self) -> None:
        threading.Thread(target=self._read, daemon=True).start()

    def lease(self) -> dict[str, Any]:
        return self._leases.get()

    def _read(self) -> NoReturn:
        for order in map(json.loads, sys.stdin):
            # A process that was killed may have left its order in the pipe.
            if order["pid"] == os.getpid():
                self._leases.put(order["lease"])
        os._exit(1)


def _in_a_child(work: Callable[[], None]) -> None:
    """Do `work` in a process that then ends, so that an idle worker holds no GPU memory."""
    if pid := os.fork():
        os.waitpid(pid, 0)
        return
    try:
        work()
    finally:
        os._exit(0)


def preload() -> None:
    """Import what every job needs. Numba would otherwise import its built-in functions in each job's process."""
    from numba.core.registry import cpu_target

    import_module("worker.execution")
    cpu_target.target_context.refresh()


def main() -> NoReturn:
    # A terminal or a service manager signals the whole group; what becomes of the job is the supervisor's decision.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    channel = Channel()
    preload()
    from worker.execution import Execution, announce_device

    # Collections would copy every shared page that they walk.
    gc.freeze()
    if sys.platform == "linux":
        is_first = True
        while pid := os.fork():
            is_first = False
            channel.tell(pid=pid)
            channel.tell(exit_code=os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
        if is_first:
            _in_a_child(announce_device)
    else:
        # Forking is not safe elsewhere, so there the launcher runs one job itself, and is then replaced.
        channel.tell(pid=os.getpid())
        announce_device()
    channel.listen()
    execution = Execution()
    error = execution.run(channel.lease(), lambda stage, fraction: channel.tell(progress=(stage, float(fraction))))
    if error is not None:
        channel.tell(error=error[:_LONGEST_ERROR])
    # Unloading torch would keep the next job waiting.
    os._exit(int(error is not None))


if __name__ == "__main__":
    main()

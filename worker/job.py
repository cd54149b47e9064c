"""The job process. It reads one lease from standard input, and answers in JSON lines on standard output."""

import json
import os
import queue
import signal
import sys
import threading
from typing import Any, NoReturn


def main() -> NoReturn:
    # A terminal or a service manager signals the whole group; what becomes of the job is the supervisor's decision.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    # Whatever a library prints goes to the log, not into our messages.
    messages = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    orders: queue.SimpleQueue[str] = queue.SimpleQueue()

    def follow_parent() -> NoReturn:
        for line in sys.stdin:
            orders.put(line)
        os._exit(1)

    def tell(**message: Any) -> None:
        messages.write(json.dumps(message) + "\n")

    threading.Thread(target=follow_parent, daemon=True).start()
    # Only now, because it takes seconds, during which the parent may die.
    from worker.execution import Execution

    execution = Execution()
    error = execution.run(json.loads(orders.get()), lambda stage, fraction: tell(progress=(stage, float(fraction))))
    if error is not None:
        tell(error=error)
    # Unloading torch would keep the next job waiting.
    os._exit(int(error is not None))


if __name__ == "__main__":
    main()

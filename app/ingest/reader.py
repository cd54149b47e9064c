"""A process that takes uploads from the API, one after another: `python -m app.ingest.reader FOLDER`.

Only this process writes in the folder. Whichever of the two outlives the other removes it.
"""

import gc
import logging
import os
import pickle
import select
import shutil
import signal
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NoReturn

import pyarrow as pa

from app import logs
from app.ingest.messages import BLOCK_BYTES, LENGTH, Order, Reply, framed
from app.ingest.scratch import NoRoom, in_use
from app.ingest.tasks import Upload
from app.settings import Settings
from app.store.database import UNAVAILABLE, Database
from gerdq_core.base.disk import is_full
from gerdq_core.errors import GerdqError, TooLargeError
from gerdq_core.formats import Source

_LONGEST_REPLY = 64 * 2**20
log = logging.getLogger("app.ingest.reader")


def main(folder: Path) -> NoReturn:
    # A service manager signals every process; the API decides how long an upload may go on.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    with suppress(OSError):
        # If the machine runs out of memory all the same, Linux is to kill this process, and not the API or a job.
        Path("/proc/self/oom_score_adj").write_text("1000")
    orders, replies = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    # Whatever a library prints goes to the log, not into our replies.
    os.dup2(2, 1)
    settings = Settings.load()
    logs.configure(settings.log_level)
    db, tempfile.tempdir = Database(settings), str(folder)
    threading.Thread(target=_outlive_api, args=(replies.fileno(), folder), daemon=True).start()
    with suppress(EOFError, BrokenPipeError):
        while True:
            (length,) = LENGTH.unpack(_exactly(orders, LENGTH.size))
            reply = _carry_out(pickle.loads(_exactly(orders, length)), orders, db, folder)
            _give_memory_back()
            replies.write(_within_bounds(reply))
            replies.flush()
            if not reply.reusable:
                break
            del reply
    _end(folder)


def _carry_out(order: Order, stream: BinaryIO, db: Database, folder: Path) -> Reply:
    logs.request_id.set(order.request_id)
    try:
        with in_use(folder):
            return Reply(order.task(Upload(db, order.limits, _receive(order, stream, folder))))
    except (GerdqError, *UNAVAILABLE) as error:
        return Reply(error=error.with_traceback(None))
    except MemoryError:
        refusal = TooLargeError("The server has too little memory to read this upload; send less.")
        return Reply(error=refusal, reusable=False)
    except Exception as error:
        if is_full(error):
            return Reply(error=NoRoom(), reusable=False)
        log.exception("an upload could not be read")
        return Reply(error=RuntimeError(f"The reader failed with {type(error).__name__}."), reusable=False)


def _give_memory_back() -> None:
    """Shrink before replying. The API replaces a reader that stays large, and starting one takes a second."""
    gc.collect(1)
    for pool in (pa.default_memory_pool(), pa.system_memory_pool()):
        pool.release_unused()


def _receive(order: Order, stream: BinaryIO, folder: Path) -> dict[str, list[Source]]:
    """Write the files to disk. The client's names for them never become paths."""
    parts: dict[str, list[Source]] = {}
    for number, (part, name, size) in enumerate(order.files):
        parts.setdefault(part, []).append(source := Source(name, folder / str(number)))
        with source.path.open("wb") as file:
            for start in range(0, size, BLOCK_BYTES):
                file.write(_exactly(stream, min(BLOCK_BYTES, size - start)))
    return parts


def _exactly(stream: BinaryIO, size: int) -> bytes:
    if len(data := stream.read(size)) < size:
        raise EOFError
    return data


def _within_bounds(reply: Reply) -> bytes:
    if len(message := framed(reply)) <= _LONGEST_REPLY:
        return message
    refusal = TooLargeError(f"The upload's names and answers take over {_LONGEST_REPLY:,} bytes; send less.")
    return framed(Reply(error=refusal, reusable=reply.reusable))


def _outlive_api(replies: int, folder: Path) -> NoReturn:
    """Wait until nobody reads the replies. With no event asked for, `poll` reports only that."""
    hung_up = select.poll()
    hung_up.register(replies, 0)
    hung_up.poll()
    _end(folder)


def _end(folder: Path) -> NoReturn:
    # Under another name, the task that may still be running cannot add a file to it.
    with suppress(FileNotFoundError):
        shutil.rmtree(folder.rename(folder.with_suffix(".ended")), ignore_errors=True)
    # The group holds any converter that a task has started.
    os.killpg(os.getpid(), signal.SIGKILL)
    os._exit(1)


if __name__ == "__main__":
    main(Path(sys.argv[1]))

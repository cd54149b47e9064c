"""The API's handle on its readers (`app.ingest.reader`). All of it runs on the event loop.

A reader is started afresh, never forked, and takes small uploads one after another, since starting takes far longer
than they do. One that has grown is ended, which is the only sure way to get its memory back.
"""

import asyncio
import logging
import os
import pickle
import shutil
import signal
import sys
import time
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import psutil
from starlette.datastructures import UploadFile

from app import logs
from app.errors import Busy, Unavailable
from app.ingest import scratch
from app.ingest.messages import BLOCK_BYTES, LENGTH, Order, Reply, framed
from app.ingest.tasks import Upload
from app.settings import Settings
from gerdq_core.errors import GerdqError, InputError, TooLargeError
from gerdq_core.formats import Limits

T = TypeVar("T")

ARRIVING_FOR_A_READER = 16
_WAIT_SECONDS = 10
_WATCH_SECONDS = 0.02
_SEARCH_SECONDS = 0.25
_SPARE_SECONDS = 60
_GROWN_BYTES = 400 * 2**20
_CRASHES = (-signal.SIGABRT, -signal.SIGSEGV, -signal.SIGBUS, -signal.SIGFPE)
_ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1"}
log = logging.getLogger(__name__)


@dataclass(eq=False)
class _Reader:
    process: asyncio.subprocess.Process
    folder: Path
    since: float = field(default_factory=time.monotonic)
    """When it last took or finished an upload."""
    stopped_for: GerdqError | None = None
    converters: list[psutil.Process] = field(default_factory=list)
    searched_at: float = 0

    @classmethod
    async def start(cls) -> "_Reader":
        folder = scratch.new_name()
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "app.ingest.reader", folder),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            env=os.environ | _ONE_THREAD,
            # What kills the API's group then leaves the reader to remove its files.
            start_new_session=True,
        )
        return cls(process, folder)

    async def ask(self, order: Order, files: Sequence[UploadFile]) -> Reply:
        orders, replies = self.process.stdin, self.process.stdout
        assert orders and replies
        # A reader that cannot take the files says why, and ends.
        with suppress(ConnectionError):
            orders.write(framed(order))
            for file in files:
                await file.seek(0)
                while block := await file.read(BLOCK_BYTES):
                    orders.write(block)
                    await orders.drain()
                await file.close()
        try:
            (length,) = LENGTH.unpack(await replies.readexactly(LENGTH.size))
            return pickle.loads(await replies.readexactly(length))
        except asyncio.IncompleteReadError:
            exit_code = await self.process.wait()
            return Reply(error=self.stopped_for or _death(exit_code), reusable=False)

    def resident_bytes(self) -> int:
        """With any converter that it has started. Finding those takes a while, so it is not done each time."""
        size = 0
        with suppress(psutil.NoSuchProcess):
            own = psutil.Process(self.process.pid)
            if time.monotonic() - max(self.since, self.searched_at) > _SEARCH_SECONDS:
                self.converters, self.searched_at = own.children(), time.monotonic()
            for process in (own, *self.converters):
                size += process.memory_info().rss
        return size

    def kill(self, reason: GerdqError | None = None) -> None:
        self.stopped_for = self.stopped_for or reason
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)

    async def end(self) -> None:
        if self.process.returncode is None:
            self.kill()
        await self.process.wait()
        await asyncio.to_thread(shutil.rmtree, self.folder, ignore_errors=True)


class Readers:
    def __init__(self, settings: Settings) -> None:
        self._settings, self.memory = settings, settings.upload_memory()
        self._turns, self._arrived = asyncio.Semaphore(settings.max_uploads), 0
        self._idle: list[_Reader] = []
        self._busy: set[_Reader] = set()
        self._in_use = asyncio.Event()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        await asyncio.to_thread(scratch.sweep)
        self._idle.append(await _Reader.start())
        watch = asyncio.create_task(self._watch())
        try:
            yield
        finally:
            watch.cancel()
            await asyncio.gather(*(reader.end() for reader in (*self._idle, *self._busy)))

    @contextmanager
    def admitted(self) -> Iterator[None]:
        """Count an upload from before its body arrives. It takes no reader yet, so a slow sender holds up nobody."""
        if self._arrived >= ARRIVING_FOR_A_READER * self._settings.max_uploads:
            raise self._too_many()
        self._arrived += 1
        try:
            yield
        finally:
            self._arrived -= 1

    async def run(self, task: Callable[[Upload], T], parts: Mapping[str, Sequence[UploadFile]], limits: Limits) -> T:
        """What `task` gives, or raises, for these files."""
        files = [(part, file) for part, some in parts.items() for file in some]
        # Browsers and httpx write a quote in a file's name as %22.
        named = [(part, (file.filename or "upload").replace("%22", '"'), file.size or 0) for part, file in files]
        order = Order(task, limits, named, logs.request_id.get())
        try:
            async with asyncio.timeout(_WAIT_SECONDS):
                await self._turns.acquire()
        except TimeoutError:
            raise self._too_many() from None
        try:
            reply = await self._ask(order, [file for _, file in files])
        finally:
            self._turns.release()
        if reply.error:
            raise reply.error
        return reply.value

    async def _ask(self, order: Order, files: Sequence[UploadFile]) -> Reply:
        self._idle = [reader for reader in self._idle if reader.process.returncode is None]
        reader, keep = self._idle.pop() if self._idle else await _Reader.start(), False
        reader.since = time.monotonic()
        self._busy.add(reader)
        self._in_use.set()
        try:
            reply = await reader.ask(order, files)
            keep = reply.reusable and not reader.stopped_for and reader.resident_bytes() < _GROWN_BYTES
            return reply
        finally:
            if keep:
                reader.since = time.monotonic()
                self._idle.append(reader)
            else:
                await reader.end()
            self._busy.remove(reader)

    async def _watch(self) -> None:
        while True:
            self._in_use.clear()
            while self._busy:
                self._enforce_limits()
                await asyncio.sleep(_WATCH_SECONDS)
            if len(self._idle) > 1 and time.monotonic() - self._idle[0].since > _SPARE_SECONDS:
                await self._idle.pop(0).end()
            with suppress(TimeoutError):
                async with asyncio.timeout(_SPARE_SECONDS):
                    await self._in_use.wait()

    def _enforce_limits(self) -> None:
        """By resident memory: Arrow and DuckDB reserve gigabytes of addresses, which an rlimit would count."""
        sizes = {reader: reader.resident_bytes() for reader in self._busy if not reader.stopped_for}
        if sum(sizes.values()) > self.memory:
            largest = max(sizes, key=sizes.__getitem__)
            largest.kill(_too_large(self.memory) if sizes[largest] > self.memory else _crowded_out())
        for reader in sizes:
            if time.monotonic() - reader.since > self._settings.max_upload_seconds:
                reader.kill(_too_slow(self._settings.max_upload_seconds))

    def _too_many(self) -> Busy:
        return Busy(
            f"The server reads {self._settings.max_uploads} uploads at once, and has no turn for this one; "
            "send it again shortly, or raise GERDQ_MAX_UPLOADS."
        )


def _too_large(memory: int) -> TooLargeError:
    return TooLargeError(
        f"Reading the upload takes more than the limit of {memory:,} bytes of memory; send less, send arrays as .npz, "
        "or raise GERDQ_UPLOAD_MEMORY_BYTES."
    )


def _crowded_out() -> Busy:
    return Busy("Other uploads hold the memory that this one needs; send it again shortly.")


def _too_slow(seconds: float) -> TooLargeError:
    return TooLargeError(
        f"Reading the upload takes more than the limit of {seconds:g} seconds; send less, "
        "or raise GERDQ_MAX_UPLOAD_SECONDS."
    )


def _death(exit_code: int) -> GerdqError:
    log.warning("an upload's reader ended, with status %d", exit_code)
    if exit_code in _CRASHES:
        return InputError("The upload crashed the process that read it, so a file is probably damaged; save it again.")
    return Unavailable(
        "The process that read the upload was killed, perhaps because the machine ran out of memory; try again."
    )

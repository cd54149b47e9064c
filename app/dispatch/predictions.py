"""The API's handle on the process that holds its models (`worker.holder`). All of it runs on the event loop."""

import asyncio
import json
import logging
import os
import sys
import time
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from app.errors import NotFound, QueueFull, Unavailable
from app.settings import Settings
from gerdq_core.errors import GerdqError, InputError

MOST_WAITING = 256
_LOADING_FACTOR = 10
_ERRORS = {404: NotFound, 422: InputError, 503: Unavailable}
_ONE_CPU_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"), "1"
)
log = logging.getLogger(__name__)


class _Died(Exception):
    pass


@dataclass
class _Call:
    answer: asyncio.Future[tuple[dict[str, Any], bytes] | None]
    """None if the process ended first."""
    waits_for_model: bool = False


@dataclass
class _Holder:
    process: asyncio.subprocess.Process
    calls: dict[int, _Call] = field(default_factory=dict)
    answered_at: float = field(default_factory=time.monotonic)
    is_ready: bool = False
    is_dead: bool = False

    async def listen(self) -> None:
        assert self.process.stdout is not None
        try:
            with suppress(asyncio.IncompleteReadError):
                while True:
                    message = json.loads(await self.process.stdout.readuntil())
                    self._hear(message, await self.process.stdout.readexactly(message["size"]))
        finally:
            self.kill()
        log.warning("the process that holds the models ended, with status %s", await self.process.wait())

    def kill(self) -> None:
        self.is_dead = True
        with suppress(ProcessLookupError):
            self.process.kill()
        for call in self.calls.values():
            if not call.answer.done():
                call.answer.set_result(None)

    def _hear(self, message: dict[str, Any], body: bytes) -> None:
        self.is_ready, call = True, self.calls.get(message.get("call", -1))
        if message["event"] != "loading":
            self.answered_at = time.monotonic()
        if call and message["event"] == "loading":
            call.waits_for_model = True
        elif call and not call.answer.done():
            call.answer.set_result((message, body))


class Predictions:
    """The process starts with the first call, and again with the first after it has ended."""

    def __init__(self, settings: Settings) -> None:
        self._seconds = settings.max_predict_seconds
        self._holder: _Holder | None = None
        self._starting, self._numbers = asyncio.Lock(), count()
        self._listeners: set[asyncio.Task[None]] = set()

    async def ask(self, job_id: str, task: str, body: bytes, **settings: Any) -> bytes:
        """The reply of one of the holder's tasks to some JSON.

        A call changes nothing, so one that a crash cut off is made again.
        """
        for _ in range(2):
            with suppress(_Died):
                return await self._ask(
                    await self._running(), {"job_id": job_id, "task": task, "settings": settings}, body
                )
        raise Unavailable(
            "The process that holds the models ended twice during this call, perhaps for lack of memory; "
            "see the server's log, and GERDQ_MODEL_MEMORY_BYTES."
        )

    def close(self) -> None:
        for listener in self._listeners:
            listener.cancel()
        if self._holder:
            self._holder.kill()

    async def _running(self) -> _Holder:
        async with self._starting:
            if self._holder is None or self._holder.is_dead:
                process = await asyncio.create_subprocess_exec(
                    *(sys.executable, "-P", "-m", "worker.holder"),
                    stdin=asyncio.subprocess.PIPE,
                    stdout=asyncio.subprocess.PIPE,
                    env=os.environ | _ONE_CPU_THREAD | {"CUDA_VISIBLE_DEVICES": ""},
                    limit=2**22,
                )
                self._holder = _Holder(process)
                self._listeners.add(listener := asyncio.create_task(self._holder.listen()))
                listener.add_done_callback(self._listeners.discard)
            return self._holder

    async def _ask(self, holder: _Holder, order: dict[str, Any], body: bytes) -> bytes:
        assert holder.process.stdin is not None
        if len(holder.calls) >= MOST_WAITING:
            raise QueueFull(f"{MOST_WAITING} predictions are waiting; send fewer at once, or start more API processes.")
        number, call = next(self._numbers), _Call(asyncio.get_running_loop().create_future(), not holder.is_ready)
        holder.calls[number] = call
        try:
            header = json.dumps(order | {"call": number, "size": len(body)})
            holder.process.stdin.write(header.encode() + b"\n" + body)
            await self._wait(holder, call)
        finally:
            del holder.calls[number]
        if (heard := call.answer.result()) is None:
            raise _Died
        message, reply = heard
        if message["event"] == "refusal":
            raise _ERRORS.get(message["status"], GerdqError)(message["detail"])
        return reply

    async def _wait(self, holder: _Holder, call: _Call) -> None:
        await asyncio.wait([call.answer], timeout=self._seconds)
        if not call.answer.done() and call.waits_for_model:
            await asyncio.wait([call.answer], timeout=(_LOADING_FACTOR - 1) * self._seconds)
            if not call.answer.done():
                if not holder.is_ready:
                    holder.kill()
                raise Unavailable("The model is still loading; try again shortly.")
        if not call.answer.done():
            if time.monotonic() - holder.answered_at >= self._seconds:
                # It has answered nobody all this while, so it is stuck and not merely busy.
                holder.kill()
            raise Unavailable(
                f"The prediction was not done within {self._seconds:g} seconds; try again with fewer nodes, "
                "or raise GERDQ_MAX_PREDICT_SECONDS."
            )

"""Calling the webhooks of ended jobs and of alerts. Every API process does so, and a claim gives each call to one."""

import asyncio
import json
import logging
import ssl
import threading
import time
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import httpx

from app.settings import Settings
from app.store import deliveries
from app.store.database import UNWRITABLE, Database, patiently
from app.store.deliveries import Delivery
from app.store.schema import alerts
from gerdq_core.base.quoting import listing, quoted
from gerdq_core.client.webhooks import SIGNATURE_HEADER, sign
from gerdq_core.errors import InputError

_POLL_SECONDS = 0.5
_CALL_SECONDS = 10
_AT_ONCE, _FOR_ONE_RECEIVER = 128, 8
_PORTS = {"http": 80, "https": 443}
log = logging.getLogger(__name__)


def allowed_url(text: str, settings: Settings) -> httpx.URL:
    """The address, as the library that will call it reads it, if the operator has listed its host and port."""
    try:
        url = httpx.URL(text)
        host = f"[{url.host}]" if ":" in url.host else url.host
    except (httpx.InvalidURL, ValueError):
        raise InputError(f"webhook {quoted(text)} is not an address; write it like https://host/path.") from None
    if url.scheme not in _PORTS or not host or url.userinfo:
        raise InputError("webhook must be like https://host/path, with http or https and no user name.")
    usual = _PORTS[url.scheme]
    spellings = {f"{host}:{url.port}"} if url.port not in (None, usual) else {host, f"{host}:{usual}"}
    if not spellings & {name.lower() for name in settings.webhook_hosts}:
        raise InputError(
            f"This server does not call webhooks at {quoted(min(spellings))}; it allows "
            f"{listing(settings.webhook_hosts)}. Its operator lists the hosts in GERDQ_WEBHOOK_HOSTS."
        )
    return url


def host_of(address: str) -> str:
    url = httpx.URL(address)
    return f"{url.scheme}://{url.netloc.decode()}"


class Courier(threading.Thread):
    """Calls run side by side, and each address has a limit of its own, so that a slow one holds up no other."""

    def __init__(self, db: Database, settings: Settings) -> None:
        super().__init__(name="courier", daemon=True)
        self._db, self._settings = db, settings
        self._stopping = threading.Event()

    def stop(self) -> None:
        self._stopping.set()

    def run(self) -> None:
        if self._settings.webhook_hosts:
            asyncio.run(self._serve())

    async def _serve(self) -> None:
        running: dict[asyncio.Task[None], str] = {}
        options: dict[str, Any] = {"trust_env": False, "follow_redirects": False, "timeout": None}
        limits = httpx.Limits(max_connections=None, max_keepalive_connections=0)
        async with httpx.AsyncClient(verify=ssl.create_default_context(), limits=limits, **options) as http:
            while not self._stopping.is_set():
                await asyncio.sleep(_POLL_SECONDS)
                try:
                    for delivery in await asyncio.to_thread(self._claim, Counter(running.values())):
                        running[task := asyncio.create_task(self._deliver(http, delivery))] = _receiver(
                            delivery.row.webhook_url
                        )
                        task.add_done_callback(running.pop)
                except UNWRITABLE:
                    continue
                except Exception:
                    log.exception("webhooks could not be sent")

    def _claim(self, busy: Counter[str]) -> list[Delivery]:
        with self._db.read() as tx:
            due = deliveries.due(tx)
        chosen = []
        for key, address in due:
            if busy.total() < _AT_ONCE and busy[receiver := _receiver(address)] < _FOR_ONE_RECEIVER:
                busy[receiver] += 1
                chosen.append(key)
        if not chosen:
            return []
        with self._db.write() as tx:
            return deliveries.claim(tx, chosen, 4 * _CALL_SECONDS)

    async def _deliver(self, http: httpx.AsyncClient, delivery: Delivery) -> None:
        if error := await self._call(http, delivery):
            log.warning(
                "webhook failed: %s", error, extra={"job_id": delivery.row.id, "attempt": delivery.row.webhook_attempts}
            )

        def settle() -> None:
            with self._db.write() as tx:
                deliveries.settle(tx, delivery, error)

        with suppress(*UNWRITABLE):
            await asyncio.to_thread(patiently, settle, _CALL_SECONDS)

    async def _call(self, http: httpx.AsyncClient, delivery: Delivery) -> str | None:
        """What went wrong, if anything. The reply's body is never read."""
        assert self._settings.webhook_secret
        body = _event(delivery)
        signature = sign(body, self._settings.webhook_secret, int(time.time()))
        headers = {"Content-Type": "application/json", SIGNATURE_HEADER: signature}
        try:
            # The list may have changed since the job was submitted.
            url = allowed_url(delivery.row.webhook_url, self._settings)
            async with asyncio.timeout(_CALL_SECONDS), http.stream("POST", url, content=body, headers=headers) as reply:
                redirect = ", and redirects are not followed" if reply.is_redirect else ""
                return None if reply.is_success else f"The receiver answered {reply.status_code}{redirect}."
        except InputError as error:
            return str(error)
        except TimeoutError:
            return f"The receiver did not answer within {_CALL_SECONDS} seconds."
        except (httpx.HTTPError, httpx.InvalidURL, OSError) as error:
            return f"The receiver could not be reached ({type(error).__name__})."


def _receiver(address: str) -> str:
    return address.partition("?")[0]


def _event(delivery: Delivery) -> bytes:
    job = delivery.row
    if delivery.table is alerts:
        return json.dumps({"event": "model.alert", "model": job.name, "alert": {"id": job.id} | job.gap}).encode()
    told = {name: getattr(job, name) for name in ("id", "kind", "state", "graph_id", "name", "tags", "error")}
    finished_at = datetime.fromtimestamp(job.finished_at or 0, UTC).isoformat()
    return json.dumps({"event": f"job.{job.state}", "job": told | {"finished_at": finished_at}}).encode()

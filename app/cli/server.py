"""`gerdq serve`: the API with its sweeper, and with the embedded runner unless a broker is set."""

import asyncio
import ipaddress
import logging
import secrets
import socket
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial

import uvicorn
from fastapi import FastAPI

from app import logs
from app.api.application import create_app
from app.api.context import Service
from app.cli.output import tell
from app.dispatch.predictions import Predictions
from app.dispatch.queue import Broker
from app.dispatch.recovery import Sweeper
from app.dispatch.webhooks import Courier
from app.settings import Settings
from app.store.migrate import open_database
from app.watching import review
from gerdq_core.errors import InputError
from worker.embedded import EmbeddedRunner

# Longer than clients and proxies keep a connection, so that none sends a request into one that is just closing.
_KEEP_ALIVE_SECONDS = 75
_SHUTDOWN_SECONDS = 3
_OPEN_FILES = 65_536
log = logging.getLogger(__name__)


def serve(host: str, port: int, allow_open: bool = False, make_key: bool = False) -> None:
    """Serve until SIGTERM or SIGINT. Without API keys only loopback is bound, unless `allow_open`."""
    settings = Settings.load()
    if make_key and not settings.scopes_by_key():
        settings = settings.model_copy(update={"api_keys": (_own_key(settings),)})
        tell(f"The API key is {settings.api_keys[0]}")
    listener = _bind(host, port, loopback_only=not (settings.scopes_by_key() or allow_open))
    _allow_many_open_files()
    db = open_database(settings)
    broker = Broker(db, settings.broker_url) if settings.broker_url else None
    logs.configure(settings.log_level)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        dispatcher = broker or EmbeddedRunner(db, settings)
        app.state.service = service = Service(settings, db, dispatcher, Predictions(settings))
        sweeper = Sweeper(db, settings, dispatcher.wake, service.cache.expire, partial(review.sweep, db))
        courier = Courier(db, settings)
        for thread in (dispatcher, sweeper, courier):
            thread.start()
        log.info("serving on http://%s:%d", f"[{host}]" if ":" in host else host, listener.getsockname()[1])
        yield
        sweeper.stop()
        courier.stop()
        service.predictions.close()
        await asyncio.to_thread(dispatcher.stop)

    app = create_app(settings, lifespan=lifespan)
    config = uvicorn.Config(
        app,
        lifespan="on",
        ws="none",
        log_config=None,
        access_log=False,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
    )
    uvicorn.Server(config).run([listener])


def _own_key(settings: Settings) -> str:
    """Read the key that the data folder keeps, making it on the first start."""
    file = settings.data_dir / "api-key"
    file.parent.mkdir(parents=True, exist_ok=True)
    file.touch(0o600)
    if not file.read_text().strip():
        file.write_text(secrets.token_urlsafe(32))
    return file.read_text().strip()


def _allow_many_open_files() -> None:
    """Each event stream and each part of an upload is an open file, and the usual limit is 1,024 or less."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _OPEN_FILES)
        if 0 <= soft < wanted:
            with suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def _bind(host: str, port: int, loopback_only: bool) -> socket.socket:
    """A socket that is bound, and refuses connections until the server is ready for them."""
    try:
        family, kind, protocol, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        if loopback_only and not ipaddress.ip_address(address[0]).is_loopback:
            raise InputError(
                f"Anyone who can reach {host} could read your data; set GERDQ_API_KEYS, or pass --allow-open."
            )
        listener = socket.socket(family, kind, protocol)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(address)
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}:{port}: {error.strerror}; choose another --host or --port."
        ) from None
    return listener

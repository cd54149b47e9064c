"""Gives each request an id, a line in the log and a count in the metrics."""

import logging
import re
import time
from http import HTTPMethod
from uuid import uuid4

from prometheus_client import Counter, disable_created_metrics
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app import logs
from app.api.problems import problem

_CALLERS_ID = re.compile(r"[\w.-]{1,64}", re.ASCII)
log = logging.getLogger(__name__)


class Traffic:
    """Requests and their seconds by method, route and status."""

    def __init__(self) -> None:
        disable_created_metrics()
        labels = ("method", "route", "status")
        self.count = Counter("gerdq_http_requests", "Requests answered.", labels, registry=None)
        self.seconds = Counter("gerdq_http_request_seconds", "Time spent answering them.", labels, registry=None)


def _leave_naming_to_the_page(scope: Scope, message: Message) -> None:
    """The web page names a download after its job, and a name in the reply would overrule that."""
    headers = MutableHeaders(scope=message)
    if "content-disposition" in headers and Headers(scope=scope).get("sec-fetch-site") == "same-origin":
        headers["Content-Disposition"] = "attachment"


class Tracing:
    def __init__(self, app: ASGIApp, traffic: Traffic) -> None:
        self._app, self._traffic = app, traffic

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        offered = Headers(scope=scope).get("x-request-id", "")
        request_id = offered if _CALLERS_ID.fullmatch(offered) else uuid4().hex
        logs.request_id.set(request_id)
        started, status = time.monotonic(), 0

        async def labelled(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                MutableHeaders(scope=message)["X-Request-ID"] = request_id
                _leave_naming_to_the_page(scope, message)
            await send(message)

        try:
            await self._app(scope, receive, labelled)
        except Exception:
            if status:
                # The server drops the connection, so the client cannot take half a download for a whole one.
                raise
            log.exception("the request failed")
            await problem(500, "Internal error; the server's log has it under request_id.")(scope, receive, labelled)
        finally:
            self._record(scope, status, time.monotonic() - started)
        return None

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
        key = method, getattr(scope.get("route"), "path", "other"), status
        self._traffic.count.labels(*key).inc()
        self._traffic.seconds.labels(*key).inc(seconds)
        facts = {"method": method, "path": scope["path"], "status": status, "seconds": round(seconds, 4)}
        # Polling would drown everything else.
        level = logging.DEBUG if method == "GET" and status < 400 else logging.INFO
        log.log(level, "request", extra=facts | {"job_id": scope.get("path_params", {}).get("job_id")})

"""Requests to one server, repeated where a repeat can do no harm."""

import json
import time
from collections.abc import Callable, Iterator
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

import httpx

from gerdq_core.client.errors import ApiError, Unreachable
from gerdq_core.errors import InputError

Reply = TypeVar("Reply")

_NOT_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)
PASSING = (429, 502, 503, 504)
"""Statuses that waiting may cure."""
_NOT_ACTED_ON = (429,)
_LONGEST_PAUSE = 30
_PAGE = 1000


def route(*segments: str) -> str:
    """A path in which each segment stays one segment, even if it is `..` or holds a slash."""
    if "" in segments:
        raise InputError("An id is empty; give the id that the server returned.")
    return "".join("/" + quote(segment, safe="").replace(".", "%2E") for segment in segments)


class Connection:
    def __init__(self, url: str, api_key: str | None, timeout: float, retries: int) -> None:
        try:
            address = httpx.URL(url)
        except httpx.InvalidURL as error:
            raise InputError(f"{url!r} is not a server's address: {error}.") from None
        if address.scheme not in ("http", "https") or not address.host:
            raise InputError(f"{url!r} is not a server's address; write it like http://127.0.0.1:8000.")
        if api_key and not (api_key.isascii() and api_key.isprintable()):
            raise InputError("The API key holds characters that a header cannot carry; copy it again.")
        self._shown, self._retries = address.copy_with(userinfo=b""), retries
        self._http = httpx.Client(
            base_url=address,
            headers={"Authorization": f"Bearer {api_key}"} if api_key else {},
            timeout=httpx.Timeout(timeout, connect=min(timeout, 10)),
            # A proxy named in the environment cannot reach this machine's loopback.
            trust_env=address.host not in ("127.0.0.1", "localhost", "::1"),
        )

    def close(self) -> None:
        self._http.close()

    def get(self, path: str, **params: Any) -> Any:
        return self._send("GET", path, True, self._json, params=_given(params))

    def post(self, path: str, *, repeatable: bool, **request: Any) -> Any:
        """A request that is not `repeatable` is sent again only when it is sure not to have been acted on."""
        return self._send("POST", path, repeatable, self._json, **request)

    def patch(self, path: str, body: Any) -> Any:
        return self._send("PATCH", path, True, self._json, json=body)

    def put(self, path: str, body: Any) -> Any:
        return self._send("PUT", path, True, self._json, json=body)

    def delete(self, path: str, **params: Any) -> Any:
        return json.loads(self._send("DELETE", path, False, httpx.Response.read, params=_given(params)) or "null")

    def save_table(self, path: str, file: str | PathLike[str], **params: Any) -> Path:
        """Stream a table to `file` as CSV, or as Parquet to a name that ends in `.parquet`."""
        return self.save(path, Path(file), format="parquet" if Path(file).suffix == ".parquet" else "csv", **params)

    def content(self, path: str, **params: Any) -> bytes:
        return self._send("GET", path, True, httpx.Response.read, params=_given(params))

    def items(self, path: str, page_size: int = _PAGE, **params: Any) -> Iterator[Any]:
        """Every item of a list, fetched page by page as it is needed."""
        cursor = None
        while True:
            page = self.get(path, limit=min(page_size, _PAGE), cursor=cursor, **params)
            yield from page["items"]
            if (cursor := page["next_cursor"]) is None:
                return

    def save(self, path: str, file: Path, **params: Any) -> Path:
        """Stream a download to `file`, which appears whole or not at all."""
        partial = file.with_name(f".{file.name}.partial")

        def write(response: httpx.Response) -> None:
            with partial.open("wb") as opened:
                opened.writelines(response.iter_bytes())

        try:
            self._send("GET", path, True, write, params=_given(params))
            return partial.replace(file)
        finally:
            partial.unlink(missing_ok=True)

    def _send(
        self, method: str, path: str, repeatable: bool, read: Callable[[httpx.Response], Reply], **request: Any
    ) -> Reply:
        attempt = 0
        while True:
            pause, last = 0.25 * 2 ** min(attempt, 10), attempt >= self._retries
            try:
                with self._http.stream(method, path, **request) as response:
                    if response.is_success:
                        return read(response)
                    if last or response.status_code not in (PASSING if repeatable else _NOT_ACTED_ON):
                        raise self._refusal(response)
                    if (asked := response.headers.get("Retry-After", "")).isdecimal():
                        pause = int(asked)
            except httpx.TransportError as error:
                harmless = repeatable or isinstance(error, _NOT_SENT)
                if last or not harmless:
                    advice = "Is `gerdq serve` running there?" if harmless else "The request may have been carried out."
                    raise Unreachable(f"No answer from {self._shown} ({error!r}). {advice}") from error
            time.sleep(min(pause, _LONGEST_PAUSE))
            attempt += 1

    def _json(self, response: httpx.Response) -> Any:
        if not response.headers.get("Content-Type", "").startswith("application/json"):
            raise self._refusal(response)
        response.read()
        return response.json()

    def _refusal(self, response: httpx.Response) -> ApiError:
        status = response.status_code
        if not response.headers.get("Content-Type", "").startswith("application/problem+json"):
            answer = f"{status} {response.reason_phrase}"
            return ApiError(status, f"{self._shown} answered {answer}, and not as GERDQ does; check the address.")
        response.read()
        problem = response.json()
        advice = " The client reads the key from GERDQ_API_KEY." if "WWW-Authenticate" in response.headers else ""
        return ApiError(status, problem["detail"] + advice, problem.get("request_id"))


def _given(params: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in params.items() if value is not None}

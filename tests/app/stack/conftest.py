"""The full stack, shared by this folder: Postgres, Redis, a worker, two API processes and a webhook's receiver."""

import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from tests.servers import Server, Worker
from tests.uploads import QUICK, small_graph


class Receiving(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.calls.append(SimpleNamespace(path=self.path, headers=self.headers, body=body))
        self.send_response_only(307 if self.path == "/moved" else 204)
        self.send_header("Location", "/elsewhere")
        self.end_headers()


class Receiver(ThreadingHTTPServer):
    """It holds its port from the start, and refuses connections until it is opened."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Receiving, bind_and_activate=False)
        self.server_bind()
        self.calls, self.host, self.is_open = [], f"127.0.0.1:{self.server_port}", False

    def open(self):
        if not self.is_open:
            self.is_open = True
            self.server_activate()
            threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *failure):
        if self.is_open:
            self.shutdown()
        super().__exit__(*failure)


@pytest.fixture(scope="session")
def stack(postgres, redis):
    with ExitStack() as running:
        receiver, secret = running.enter_context(Receiver()), "a secret of some length"
        settings = {
            "GERDQ_DATABASE_URL": postgres.create_database(),
            "GERDQ_BROKER_URL": redis.url.removesuffix("0") + "9",
            "GERDQ_WEBHOOK_HOSTS": receiver.host,
            "GERDQ_WEBHOOK_SECRET": secret,
        }
        running.enter_context(Worker(**settings))
        first = running.enter_context(Server(**settings))
        second = running.enter_context(Server(**settings, GERDQ_MAX_PREDICT_SECONDS=10))
        database_url = settings["GERDQ_DATABASE_URL"]
        graph = first.upload(small_graph(90, 60))["id"]
        settings = QUICK | {"backbone": "linear"}
        yield SimpleNamespace(
            first=first,
            second=second,
            receiver=receiver,
            secret=secret,
            database_url=database_url,
            graph=graph,
            run=lambda **more: first.run(**{"graph_id": graph} | settings | more)["id"],
        )

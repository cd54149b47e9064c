"""The client, behind a proxy that spoils chosen requests on their way to a real server."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from gerdq_core.client import ApiError, Client, Graph, Unreachable
from gerdq_core.client.replies.record import parse
from tests.uploads import QUICK

EDGES = {"source": ["a"], "target": ["b"]}


class Spoiler(BaseHTTPRequestHandler):
    def forward(self):
        proxy = self.server
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        proxy.seen.append((self.command, self.path))
        fault = proxy.faults.pop(0) if proxy.faults else None
        if fault == "busy":
            return self.reply(503, {"Retry-After": "0", "Content-Length": "0"}, b"")
        reply = proxy.http.request(self.command, self.path, content=body, headers=dict(self.headers))
        if fault == "lose the reply":
            return None
        headers = {"Content-Type": reply.headers.get("Content-Type", ""), "Content-Length": str(len(reply.content))}
        return self.reply(reply.status_code, headers, reply.content[:50] if fault == "cut" else reply.content)

    def reply(self, status, headers, content):
        self.send_response_only(status)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = forward


@pytest.fixture
def proxy(server):
    with ThreadingHTTPServer(("127.0.0.1", 0), Spoiler) as running:
        running.http, running.faults, running.seen = server.http, [], []
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        with Client(f"http://127.0.0.1:{running.server_port}", retries=1) as running.client:
            yield running
        running.shutdown()


def test_a_submission_whose_reply_is_lost_starts_one_job_and_the_wait_outlasts_an_outage(proxy, finished_job):
    before = {job.id for job in proxy.client.jobs()}
    proxy.faults[:] = ["lose the reply"]

    job = proxy.client.submit(finished_job["graph_id"], **QUICK)

    assert proxy.seen.count(("POST", "/jobs/gerdq")) == 2
    assert {each.id for each in proxy.client.jobs()} - before == {job.id}
    proxy.faults[:] = [None, *["busy"] * 2, *["lose the reply"] * 2]
    assert proxy.client.wait(job, progress=False).job.state == "succeeded"


def test_an_upload_whose_reply_is_lost_is_not_sent_again(proxy):
    proxy.faults[:] = ["lose the reply"]

    with pytest.raises(Unreachable, match="may have been carried out"):
        proxy.client.upload(edges=EDGES, name="sent once")

    assert [graph.name for graph in proxy.client.graphs()].count("sent once") == 1


def test_a_repeated_request_sends_its_files_from_their_start(proxy):
    proxy.faults[:] = ["busy"]

    assert proxy.client.upload(edges=EDGES, dry_run=True).nodes == 2


def test_retries_end(proxy):
    proxy.faults[:] = ["busy"] * 3

    with pytest.raises(ApiError) as refusal:
        next(proxy.client.jobs())

    assert (refusal.value.status, len(proxy.seen)) == (503, 2)


def test_a_cut_download_is_fetched_again_or_leaves_no_file(proxy, server, finished_job, tmp_path):
    results = proxy.client.results(finished_job["id"])
    proxy.faults[:] = [None, "cut", None, "cut", "cut"]

    with pytest.raises(Unreachable):
        results.save(tmp_path)

    assert [file.name for file in tmp_path.iterdir()] == ["predictions.csv"]
    assert (tmp_path / "predictions.csv").read_bytes() == server.http.get(
        finished_job["artifacts"]["predictions"]
    ).content


def test_fields_that_a_newer_server_adds_are_ignored(server, finished_job):
    reply = server.get(f"/graphs/{finished_job['graph_id']}")
    newer = reply | {"owner": "x", "columns": [column | {"width": 1} for column in reply["columns"]]}

    assert parse(Graph, newer) == parse(Graph, reply)

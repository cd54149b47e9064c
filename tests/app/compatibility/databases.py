"""Databases as releases wrote them, from generated data, with what the API answered then."""

import gzip
import json
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import psycopg

from tests.servers import Server
from tests.uploads import small_graph, table

RELEASES = Path(__file__).with_name("releases")


def read(file):
    return json.loads(gzip.decompress(file.read_bytes()))


def write(file, recorded):
    with file.open("xb") as out:
        out.write(gzip.compress(json.dumps(recorded).encode(), mtime=0))


def dump(url, postgres):
    """The SQL that makes the database at `url` again."""
    if url.startswith("sqlite"):
        with closing(sqlite3.connect(url.removeprefix("sqlite:///"))) as connection:
            return "\n".join(connection.iterdump())
    options = ("--inserts", "-O", "--exclude-table=disk_reserve")
    text = subprocess.check_output([postgres.programs / "pg_dump", *options, url], text=True)
    # Lines that start with a backslash are for psql.
    return "\n".join(line for line in text.splitlines() if line[:1] != "\\")


def restore(file, url):
    """Fill the empty database at `url`, and return the answers that were recorded with it."""
    recorded = read(file)
    if url.startswith("sqlite"):
        with closing(sqlite3.connect(url.removeprefix("sqlite:///"))) as connection:
            connection.executescript(recorded["sql"])
    else:
        with psycopg.connect(url) as connection:
            connection.execute(recorded["sql"])
    return recorded


def use(url, broker_url):
    """Leave a graph with labels, scores and a version, a named, audited and reviewed job, and a queued score job."""
    with Server(GERDQ_DATABASE_URL=url) as server:
        graph = server.upload(small_graph(nodes=90, labelled=45))["id"]
        scores = table(["id", "c0", "c1", "c2"], ([f"n{k}", *(int(k % 3 == c) for c in range(3))] for k in range(90)))
        server.call(
            "POST", f"/graphs/{graph}/scores", 201, files={"scores": ("s.csv", scores)}, data={"kind": "logits"}
        )
        job = server.run(graph_id=graph, training={"folds": 2, "hidden": 8})["id"]
        audit = server.call("POST", f"/jobs/{job}/audits", 201, json={"size": 20}).json()
        answers = table(["id", "label"], ((node, f"c{int(node[1:]) % 3}") for node in audit["nodes"]))
        server.http.post(
            f"/jobs/{job}/audits/{audit['id']}/labels", files={"labels": ("a.csv", answers)}
        ).raise_for_status()
        design = {"size": 4, "class": "c0", "min_confidence": 0.1, "extend_to": [8]}
        staged, deleted = (server.call("POST", f"/jobs/{job}/audits", 201, json=design).json() for _ in range(2))
        for each in (staged, deleted):
            server.call("PATCH", f"/jobs/{job}/audits/{each['id']}/labels", json={"answers": {each["nodes"][0]: "c0"}})
        server.call("DELETE", f"/jobs/{job}/audits/{deleted['id']}", 204)
        server.call("PATCH", f"/jobs/{job}/review/labels", json={"answers": {"n50": "new"}})
        changes = {"files": {"remove_nodes": ("gone.csv", b"id\nn0\n")}, "data": {"tags": ["a tag"]}}
        newer = server.call("POST", f"/graphs/{graph}/versions", 201, **changes).json()["id"]
        server.call("PATCH", f"/jobs/{job}", json={"name": "a name", "tags": ["a tag"]})
        server.call("PUT", "/models/live", json={"job_id": job})
    with Server(GERDQ_DATABASE_URL=url, GERDQ_BROKER_URL=broker_url) as server:
        paths = [f"/graphs/{graph}{rest}" for rest in ("", "/labels", "/scores")]
        paths += [f"/jobs/{job}{rest}" for rest in ("", "/report", f"/audits/{audit['id']}")]
        paths += [f"/jobs/{job}{rest}" for rest in (f"/audits/{staged['id']}", "/audits", "/review/labels")]
        paths += [f"/graphs/{newer}/versions", "/models/live/history"]
        return {
            "graph": graph,
            "job": job,
            "queued": server.submit("score", job_id=job, graph_id=graph),
            "json": {path: server.get(path) for path in paths},
            "tables": {name: server.table(job, name) for name in ("predictions", "edges")},
        }

"""Versions share their parents' storage, and lose nothing by it."""

import threading
from contextlib import suppress

import httpx
import numpy as np
import pytest

from tests.servers import Server, wait_for
from tests.uploads import QUICK, small_graph, table

HEADER = ["id", *(f"f{k}" for k in range(8))]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """A server on which nothing else is stored or swept."""
    with Server(GERDQ_DATA_DIR=tmp_path_factory.mktemp("layers")) as running:
        yield running


def test_a_long_chain_of_random_changes_keeps_every_row_after_its_ancestors_are_deleted(server):
    rng, empty = np.random.default_rng(0), server.metric("gerdq_stored_bytes")
    files = small_graph(2000)
    edges = [tuple(line.split(",")) for line in files["edges"][1].decode().split()[1:]]
    first = {line.split(",")[0]: line.split(",")[2] for line in files["nodes"][1].decode().split()[1:]}
    chain = [server.upload(files)["id"]]
    once = server.metric("gerdq_stored_bytes") - empty
    for day in range(10):
        gone, changed, other = rng.choice(sorted(first), 3, replace=False).tolist()
        rows = [[name, f"{day}.5", *range(7)] for name in (changed, f"day{day}")]
        first = {name: value for name, value in first.items() if name != gone} | {row[0]: row[1] for row in rows}
        edges = [*(pair for pair in edges if gone not in pair), (f"day{day}", other)]
        parts = {
            "nodes": (HEADER, rows),
            "edges": (["source", "target"], edges[-1:]),
            "remove_nodes": (["id"], [[gone]]),
        }
        changes = {part: (f"{part}.csv", table(*content)) for part, content in parts.items()}
        chain.append(server.call("POST", f"/graphs/{chain[-1]}/versions", 201, files=changes).json()["id"])
    assert server.metric("gerdq_stored_bytes") - empty < 2 * once
    for graph in rng.permutation(chain[:-1]):
        server.call("DELETE", f"/graphs/{graph}", 204)

    job = server.run(graph_id=chain[-1], **QUICK)["id"]
    assert [row["id"] for row in server.table(job, "predictions")] == list(first)
    assert [(row["source"], row["target"]) for row in server.table(job, "edges")] == edges
    for name in (changed, "day0", next(iter(first))):
        assert server.get(f"/jobs/{job}/node", id=name)["attributes"]["f0"] == first[name]
    server.call("DELETE", f"/graphs/{chain[-1]}", 204)
    assert server.metric("gerdq_stored_bytes") == pytest.approx(empty)


def test_kills_while_versions_are_stored_and_parents_deleted_lose_nothing(server):
    chain = [server.upload(small_graph())["id"]]

    def grow():
        with suppress(httpx.TransportError):
            while True:
                changes = {"nodes": ("new.csv", table(HEADER, [[f"day{len(chain)}", *range(8)]]))}
                chain.append(server.call("POST", f"/graphs/{chain[-1]}/versions", 201, files=changes).json()["id"])
                server.call("DELETE", f"/graphs/{chain[-2]}", 204)

    # The kill follows a version's reply at once, and so meets the deletion of its parent or the next version.
    (worker := threading.Thread(target=grow)).start()
    wait_for("four versions", lambda: len(chain) > 4, pause=0.02)
    server.kill()
    worker.join()
    server.start()
    for graph in server.get("/graphs")["items"]:
        job = server.run(graph_id=graph["id"], **QUICK)["id"]
        assert len(server.table(job, "predictions")) == graph["nodes"] == 299 + graph["version"]
    assert server.get(f"/graphs/{chain[-1]}")["nodes"] == 299 + len(chain)

"""Whether reasons are faithful, and what they cost for a hub and for a long worklist.

    python -m benchmarks.reasons FOLDER tolokers twitch-de

FOLDER is laid out as for `benchmarks.business`. Each explained node is sent again as a new one, with three of its parts
taken away: a column is set to its usual value, and edges are left out.
"""

import argparse
import tempfile
import threading
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import gerdq_core
from benchmarks.online import seconds
from gerdq_core.client import Client
from tests.servers import Server

_NODES, _DRAWS = 60, 5
Part = tuple[str, str]


def load(folder: Path) -> tuple[pd.DataFrame, pd.DataFrame, str]:
    """Read a graph with a fifth of its labels, and find its rarest class."""
    nodes, edges = (pd.read_parquet(folder / f"{part}.parquet") for part in ("nodes", "edges"))
    nodes["label"] = nodes["label"].where(np.random.default_rng(0).random(len(nodes)) < 0.2)
    return nodes, edges, str(nodes["label"].value_counts().idxmin())


def faithfulness(nodes: pd.DataFrame, edges: pd.DataFrame, rare: str) -> str:
    frames = {"nodes": nodes, "edges": edges}
    result, rng = gerdq_core.calibrate(frames, controls=False), np.random.default_rng(0)
    assert result.model
    predictor, own = result.model.online(frames), nodes.set_index("id").drop(columns="label")
    usual = {name: cells.median() if cells.dtype.kind == "f" else cells.mode()[0] for name, cells in own.items()}

    def without(node: str, rows: pd.DataFrame, parts: list[Part], apart: set[str]) -> float:
        other, kinds = rows["source"].where(rows["target"] == node, rows["target"]), rows.get("type", "edges")
        gone = other.isin([name for kind, name in parts if kind == "neighbour"])
        gone |= pd.Series(kinds, rows.index).isin([name for kind, name in parts if kind == "edges"]) & ~other.isin(
            apart
        )
        twin = own.loc[[node]].assign(**{name: usual[name] for kind, name in parts if kind == "column"}, id="twin")
        kept = rows[~gone].replace({"source": {node: "twin"}, "target": {node: "twin"}})
        return float(predictor.predict(twin.reset_index(drop=True), kept).rows()[0]["probs"][rare])

    drops = []
    for node in result.worklist(rare, capacity=_NODES)["id"]:
        rows = edges[(edges["source"] == node) != (edges["target"] == node)]
        reasons: list[Part] = [(each.kind, each.name) for each in result.explain(node, rare).reasons if each.effect > 0]
        apart = {name for kind, name in reasons if kind == "neighbour"}
        parts: list[Part] = [("column", name) for name in own if name != "type"]
        parts += [("edges", name) for name in set(rows.get("type", ["edges"]))]
        parts += [("neighbour", other) for other in sorted({*rows["source"], *rows["target"]} - {node})[:10]]
        drawn = ([parts[k] for k in rng.permutation(len(parts))[:3]] for _ in range(_DRAWS))
        whole = without(node, rows, [], apart)
        at_random = np.mean([without(node, rows, each, apart) for each in drawn])
        drops.append((whole - without(node, rows, reasons[:3], apart), whole - at_random))
    strongest, random = np.mean(drops, axis=0)
    return (
        f"the strongest three take {strongest:.3f} away, three at random {random:.3f}: {strongest / random:.1f} times"
    )


def costs(nodes: pd.DataFrame, edges: pd.DataFrame, rare: str, server: Server) -> str:
    with Client(server.url) as client:
        results = client.wait(client.submit(client.upload(nodes=nodes, edges=edges), controls=False), progress=False)
        degree = pd.concat([edges["source"], edges["target"]]).value_counts()
        degree = degree[degree.index.isin(results.predictions().dropna(subset="confidence")["id"])]
        usual, hub = (
            np.median([seconds(partial(results.explain, node)) for _ in range(9)])
            for node in degree.index[[len(degree) // 2, 0]]
        )
        waits, done = [], threading.Event()

        def meanwhile() -> None:
            while not done.wait(0.5):
                waits.append(seconds(partial(results.explain, degree.index[len(degree) // 2])))

        (other := threading.Thread(target=meanwhile)).start()
        query = {"class": rare, "capacity": 1000, "reasons": 3}
        listing = seconds(partial(server.table, results.job.id, "worklist", **query))
        done.set()
        other.join()
    return (
        f"an ordinary node {1000 * usual:.0f} ms, the hub of {degree.iloc[0]:,} edges {1000 * hub:.0f} ms; 1,000 rows "
        f"with reasons {listing:.0f} s, while another caller waits at most {max(waits):.2f} s"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("graphs", nargs="+")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Server(GERDQ_DATA_DIR=folder) as server:
        for name in args.graphs:
            case = load(args.folder / name)
            print(f"{name}: {faithfulness(*case)}; {costs(*case, server)}", flush=True)


if __name__ == "__main__":
    main()

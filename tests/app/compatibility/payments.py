"""Databases of a payments graph as releases wrote them, with what each release then predicted from them.

The graph has node and edge types, dates, text, categories and a version. Its jobs have names, and one has an audit.
Only documented routes are called, so any release can record it.
"""

import io
from datetime import datetime, timedelta

import numpy as np
import pandas as pd

from tests.uploads import table

OPTIONS = {
    "directed": True,
    "text_columns": ["note"],
    "category_columns": ["trade"],
    "unlabelled_values": ["pending"],
    "ignore_columns": ["owner"],
}
_SMALL = {"controls": False, "training": {"folds": 2, "hidden": 8, "epochs": 30}}
JOBS = {
    "stack": _SMALL,
    "blend": _SMALL | {"backbone": "gcn+linear"},
    "kernel": _SMALL | {"backbone": "kernel", "reweighter": "none"},
    "relational": _SMALL | {"backbone": "relational", "reweighter": "none"},
}
_NODE_COLUMNS = ["id", "type", "label", "opened", "country", "balance", "verified", "note", "trade", "owner"]
_EDGE_COLUMNS = ["source", "target", "type", "amount", "time", "channel"]
_ACCOUNTS, _LABELLED, _SHOPS = 150, 90, 10
_WORDS = (["salary", "rent", "family", "savings"], ["urgent", "crypto", "voucher", "savings"])


def tables():
    """The CSV texts of the `first` upload and of two later days, each of which adds accounts that have many edges."""
    rng, start = np.random.default_rng(0), datetime(2024, 1, 1)

    def account(k):
        mule = int(k % 3 == 0)
        label = ("ok", "mule")[mule] if k < _LABELLED else "pending"
        opened = f"{start - timedelta(rng.exponential(300 if mule else 700)):%d/%m/%Y}"
        country = rng.choice(["DE", "FR", "PL"], p=[0.2, 0.3, 0.5] if mule else [0.5, 0.3, 0.2])
        balance = "" if k % 11 == 5 else f"{rng.lognormal(6 - mule / 2, 1):.2f}"
        verified = "true" if rng.random() < 0.8 - 0.3 * mule else "false"
        note = " ".join(rng.choice(_WORDS[mule ^ (rng.random() < 0.3)], 2))
        return [f"a{k}", "account", label, opened, country, balance, verified, note, "", f"person {k}"]

    def payments(k, count):
        mule = k % 3 == 0
        for step in range(count):
            peer = 3 * rng.integers(_ACCOUNTS // 3) + k % 3 if rng.random() < 0.6 else rng.integers(_ACCOUNTS)
            ends = (f"s{rng.integers(_SHOPS)}", "purchase") if step % 3 == 2 else (f"a{peer}", "transfer")
            time = start + timedelta(rng.uniform(150 if mule else 0, 360))
            amount, channel = rng.lognormal(3 + mule / 2, 1), rng.choice(["app", "web", "branch"])
            yield [f"a{k}", *ends, f"{amount:.2f}", f"{time:%Y-%m-%d %H:%M:%S}", channel]

    def day(accounts, edges_each, others=()):
        return {
            "nodes": table(_NODE_COLUMNS, [*map(account, accounts), *others]).decode(),
            "edges": table(_EDGE_COLUMNS, (row for k in accounts for row in payments(k, edges_each))).decode(),
        }

    shops = [[f"s{k}", "shop", "", "", "DE", "", "", "", (5411, 5812, 7995)[k % 3], ""] for k in range(_SHOPS)]
    return {"first": day(range(_ACCOUNTS), 4, shops), "second": day(range(150, 154), 12), "third": day([154, 156], 12)}


def use(server):
    """Fill the server's database, and return what is needed to ask it again."""
    texts = tables()
    graph = server.upload(_files(texts["first"]), **OPTIONS)["id"]
    server.call("PATCH", f"/graphs/{graph}", json={"name": "payments", "tags": ["daily"]})
    version = server.call("POST", f"/graphs/{graph}/versions", 201, files=_files(texts["second"])).json()["id"]
    jobs = {name: server.run(graph_id=graph, name=name, **settings)["id"] for name, settings in JOBS.items()}
    scored = server.run("score", job_id=jobs["stack"], graph_id=version)["id"]
    for job in (jobs["blend"], scored):
        server.call("PUT", "/models/mules", json={"job_id": job})
    audits = f"/jobs/{jobs['stack']}/audits"
    audit = server.call("POST", audits, 201, json={"size": 20}).json()
    answers = {node: "ok" if int(node[1:]) % 3 else "mule" for node in audit["nodes"]}
    server.call("PATCH", f"{audits}/{audit['id']}/labels", json={"answers": answers})
    return {"texts": texts, "graph": graph, "version": version, "jobs": jobs, "scored": scored, "audit": audit["id"]}


def stored(server, used):
    """Read back what `use` left."""
    graphs, job = (f"/graphs/{used['graph']}", f"/graphs/{used['version']}"), f"/jobs/{used['jobs']['stack']}"
    paths = [graph + rest for graph in graphs for rest in ("", "/labels", "/versions")]
    paths += [job, f"{job}/audits/{used['audit']}", f"/jobs/{used['scored']}", "/models/mules/history"]
    paths += [f"{job}/nodes/{node}" for node in ("a5", "a100", "s1")]
    return {path: server.http.get(path).raise_for_status().json() for path in paths} | {
        name: server.table(used["scored"], name) for name in ("predictions", "edges")
    }


def predicted(server, used):
    """Let the stored models predict: on the stored version, online, on a new version, and on a whole new export."""
    texts, jobs, found = used["texts"], used["jobs"], {}

    def score(job, graph):
        return server.table(server.run("score", job_id=job, graph_id=graph)["id"], "predictions")

    for name, job in jobs.items():
        found[f"{name}, stored version"] = score(job, used["version"])
        found[f"{name}, online"] = _online(server, f"/jobs/{job}", texts["second"])
    found["named model, online"] = _online(server, "/models/mules", texts["third"])
    newer = server.call("POST", f"/graphs/{used['version']}/versions", 201, files=_files(texts["third"])).json()
    found["stack, new version"] = score(jobs["stack"], newer["id"])
    export = {part: frame.to_csv(index=False) for part, frame in frames(texts, "first", "second", "third").items()}
    like = server.call("POST", "/graphs", 201, files=_files(export), data={"like": used["graph"]}).json()
    found["blend, new export"] = score(jobs["blend"], like["id"])
    return found


def frames(texts, *days):
    """The nodes and the edges of these days, as pandas reads them."""
    return {
        part: pd.concat([pd.read_csv(io.StringIO(texts[day][part]), dtype={"trade": str}) for day in days])
        for part in ("nodes", "edges")
    }


def _online(server, model, texts):
    nodes, edges = frames({"day": texts}, "day").values()
    nodes = nodes.drop(columns=["label", "owner"])
    nodes["opened"] = pd.to_datetime(nodes["opened"], dayfirst=True).dt.strftime("%Y-%m-%d")
    rows = {
        part: frame.astype(object).where(frame.notna(), None).to_dict("records")
        for part, frame in {"nodes": nodes, "edges": edges}.items()
    }
    answers = server.call("POST", f"{model}/predict", json=rows).json()["predictions"]
    return [row | {f"prob_{name}": value for name, value in row.pop("probs").items()} for row in answers]


def _files(texts):
    return {part: (f"{part}.csv", text.encode()) for part, text in texts.items()}

"""A database with tables, a timeline, a version's layer and a ledger, and what the API and its models said then."""

import io

import pandas as pd

from gerdq_core.client import Client
from tests.shops import shop

ORDER = {"time": "2025-02-24 12:00:00", "customer_id": "c1", "product_id": "p7", "amount": "9.5", "returned": "no"}
SMALL = {"training": {"epochs": 10, "folds": 2, "hidden": 8}, "controls": False}


def use(server, folder):
    tables = shop(folder)
    kept = {f"c{k}" for k in range(120)}
    tables = {
        name: rows[rows["customer_id"].isin(kept)] if "customer_id" in rows else rows for name, rows in tables.items()
    }
    latest = tables["labels"].dropna().drop_duplicates("customer_id", keep="last")[["customer_id", "label"]][:80]
    with Client(server.url) as client:
        graph = client.upload(tables=tables)
        version = client.upload_version(graph, tables={"orders": pd.DataFrame([ORDER])})
        snapshot = client.upload(tables=tables | {"labels": latest})
        jobs = [client.wait(client.submit(each, **SMALL), progress=False).job.id for each in (version, snapshot)]
        client.delete_graph(graph)
        client.name_model("churn", jobs[0])
        client.configure_model("churn", value_column="yearly_value")
        client.wait(client.score_model("churn", version, as_of="2025-02-25"), progress=False)
        client.send_outcomes("churn", {"id": sorted(f"customers:{key}" for key in kept), "label": ["stayed"] * 120})
        client.predict([{"id": "customers:c1"}], model="churn", as_of="2025-03-01")
    return {
        "graph": version.id,
        "jobs": jobs,
        "tables": {name: rows.to_csv(index=False) for name, rows in tables.items()},
    }


def stored(server, used):
    paths = [f"/graphs/{used['graph']}", f"/graphs/{used['graph']}/labels", "/models/churn", "/models/churn/ledger"]
    paths += [f"/jobs/{job}{rest}" for job in used["jobs"] for rest in ("/report", "/segments")]
    found = {path: server.get(path) for path in paths} | {"monitor": server.get("/models/churn/monitor")["periods"]}
    found["node"] = server.get(f"/jobs/{used['jobs'][0]}/node", id="customers:c1")
    return found | {job: server.table(job, "predictions") for job in used["jobs"]}


def predicted(server, used):
    """Apply each stored model file to the tables."""
    tables = {name: pd.read_csv(io.StringIO(text), dtype=str) for name, text in used["tables"].items()}
    with Client(server.url) as client:
        models = [client.results(job).model() for job in used["jobs"]]
    cases = zip(models, (tables, {name: rows for name, rows in tables.items() if name != "labels"}), strict=True)
    return [model.predict(given).predictions_frame()["confidence"].dropna().tolist() for model, given in cases]

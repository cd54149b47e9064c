"""Generated tables of a shop, and a timeline whose labels follow from its events."""

import numpy as np
import pandas as pd

from gerdq_core.data.example_timeline import write_timeline

START = pd.Timestamp("2024-01-01")
QUICK = {"backbone": "linear", "reweighter": "none"}


def shop(folder, seed=0):
    """The example's tables by name, as text."""
    write_timeline(folder, seed)
    return {file.stem: pd.read_csv(file, dtype=str) for file in sorted(folder.glob("*.csv"))}


def at(days):
    return START + pd.to_timedelta(np.round(np.multiply(days, 86_400)), "s")


def timeline(seed=0, nodes=120, days=100):
    """Every fifth day each node is `bad` if it sent a `complaint` in the five days before, which
    is known a day later.
    """
    rng, count = np.random.default_rng(seed), 25 * nodes
    ids = np.array([f"n{k}" for k in range(nodes)])
    edges = pd.DataFrame(
        {
            "source": rng.choice(ids, count),
            "target": rng.choice(ids, count),
            "type": rng.choice(["complaint", "payment"], count, p=[0.3, 0.7]),
            "time": at(rng.uniform(0, days, count)),
            "amount": rng.lognormal(3, 1, count).round(2),
        }
    )
    complaints, rows = edges[edges["type"] == "complaint"], []
    for day in range(5, days, 5):
        recent = complaints["source"][complaints["time"].between(at(day - 5), at(day))]
        label = np.where(np.isin(ids, recent), "bad", "good")
        rows.append(pd.DataFrame({"id": ids, "time": at(day), "known_at": at(day + 1), "label": label}))
    own = {"id": ids, "size": rng.normal(size=nodes).round(3), "speed": rng.normal(size=nodes).round(3)}
    return {"nodes": pd.DataFrame(own), "edges": edges, "labels": pd.concat(rows, ignore_index=True)}

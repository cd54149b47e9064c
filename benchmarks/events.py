"""Time and memory for generated tables of events: reading them, and fitting their timeline.

    python -m benchmarks.events 1000000 10000000

The events lie in three tables, which point at a table of customers. There is a label row, at a time of its own, for
every ten events, and a customer for every fifty.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.jobs import peak_memory, time_job
from gerdq_core.client import Client
from tests.servers import Server

_GIB, _YEAR, _PRODUCTS = 2**30, 365 * 86_400, 5000
_TABLES = {"orders": 0.5, "views": 0.4, "refunds": 0.1}


def write(folder: Path, events: int) -> None:
    rng, count, start = np.random.default_rng(0), events // 50, np.datetime64("2024-01-01", "us")
    risk = rng.beta(2, 5, count)

    def times(size: int) -> np.ndarray:
        return start + np.sort(rng.integers(_YEAR * 10**6, size=size)).astype("timedelta64[us]")

    customers = {
        "customer_id": np.arange(count),
        "country": rng.choice(["de", "fr", "se"], count),
        "age": rng.random(count),
    }
    pd.DataFrame(customers).to_parquet(folder / "customers.parquet")
    for name, share in _TABLES.items():
        size = int(share * events)
        who = rng.choice(count, size, p=risk / risk.sum() if name == "refunds" else None)
        columns = {"customer_id": who, "product": rng.integers(_PRODUCTS, size=size), "time": times(size)}
        pd.DataFrame(columns | {"amount": rng.lognormal(3, 1, size).round(2)}).to_parquet(folder / f"{name}.parquet")
    who, asked = rng.integers(count, size=events // 10), times(events // 10)
    labels = {"customer_id": who, "time": asked, "known_at": asked + np.timedelta64(14, "D")}
    pd.DataFrame(labels | {"label": np.where(rng.random(len(who)) < risk[who], "bad", "good")}).to_parquet(
        folder / "labels.parquet"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("events", type=int, nargs="+")
    parser.add_argument("--no-job", action="store_true", help="only read the tables")
    args = parser.parse_args()
    for events in args.events:
        with tempfile.TemporaryDirectory() as name, Server(GERDQ_DATA_DIR=name) as server, Client(server.url) as client:
            write(folder := Path(name), events)
            tables, started = [folder / f"{table}.parquet" for table in ("customers", *_TABLES)], time.perf_counter()
            with peak_memory(server) as peak:
                graph = client.upload(tables=tables, labels=folder / "labels.parquet", entity_columns=["product"])
            seconds = time.perf_counter() - started
            print(f"{events:,} events: read in {seconds:.0f} s and {peak.total / _GIB:.1f} GiB", flush=True)
            if not args.no_job:
                with peak_memory(server) as peak:
                    timing = time_job(server, graph_id=graph.id)
                print(
                    f"  fitted in {timing.cpu_seconds:.0f} CPU s ({1e6 * timing.cpu_seconds / events:.0f} µs an event) "
                    f"and {peak.total / _GIB:.1f} GiB: {timing.breakdown()}",
                    flush=True,
                )


if __name__ == "__main__":
    main()

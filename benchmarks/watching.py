"""False alerts on steady models, and the speed of a large ledger.

python -m benchmarks.watching --years 200 --rows 10000000
"""

import argparse
import tempfile
from collections.abc import Callable

import numpy as np
import pyarrow as pa

from app.settings import Settings
from app.store import ledger_pages, ledgers
from app.store.migrate import open_database
from benchmarks.online import seconds
from gerdq_core.base.times import DAY
from gerdq_core.watching.alerts import Detector
from gerdq_core.watching.entries import Entries, Forecast
from gerdq_core.watching.tally import EVERYONE, tally, total
from tests.servers import Server
from tests.uploads import QUICK, small_graph

_COUNTRIES = np.array(["de", "dk", "fr", "nl", "pl", "se"], object)
_FIRST_DAY = 20_000


def day_of(classes: tuple[str, ...], day: int, size: int, rng: np.random.Generator) -> Entries:
    """Make a day's predictions, with outcomes that are drawn from them."""
    probs = rng.dirichlet(np.arange(1, len(classes) + 1) ** 2 / 2, size)
    forecast, y = (
        Forecast(probs, np.zeros(size), probs.argmax(axis=1)),
        (rng.random((size, 1)) > probs.cumsum(1)).sum(1),
    )
    ids = pa.array(rng.permutation(4 * size)[:size]).cast(pa.string())
    entries = Entries.of(classes, ids, day * DAY, forecast, forecast, {"country": rng.choice(_COUNTRIES, size)})
    return entries.with_columns(outcome=pa.array(classes).take(y), known_at=np.full(size, (day + 14) * DAY))


def raises_an_alert(seed: int) -> bool:
    """Look at a calibrated model on each day of a year. Its days have between 30 and 3,000 predictions."""
    rng, classes = np.random.default_rng(seed), ("bad", "good")
    segments, size = [EVERYONE, *(("country", name) for name in _COUNTRIES)], int(30 * 100 ** rng.random())
    detector = Detector(classes, segments, 1)
    for day in range(365):
        entries = day_of(classes, day, size, rng)
        detector.see(day, total([tally(entries, "bad", apart) for apart in (False, True)], classes, segments))
        if detector.gaps("bad"):
            return True
    return False


def large_ledger(rows: int, days: int = 365) -> None:
    def milliseconds(call: Callable[[], object], times: int = 5) -> str:
        spent = [1000 * seconds(call) for _ in range(times)]
        return f"first {spent[0]:.0f} ms, median {np.median(spent):.1f} ms"

    with tempfile.TemporaryDirectory() as folder, Server(GERDQ_DATA_DIR=folder) as server:
        job = server.run(graph_id=server.upload(small_graph())["id"], **QUICK)["id"]
        server.call("PUT", "/models/live", json={"job_id": job})
        db, rng = open_database(Settings(data_dir=folder)), np.random.default_rng(0)
        for day in range(_FIRST_DAY, _FIRST_DAY + days):
            with db.write() as tx:
                for _, page in ledger_pages.in_pages(day_of(("c0", "c1", "c2"), day, -(-rows // days), rng)):
                    content = ledger_pages.contents(page, day, ledger_pages.Digesting())
                    ledger_pages.add(tx, "live", job, job, day, content, None)
        with db.write() as tx:
            ledgers.note_change(tx, "live")
        node = {"id": "new", **{f"f{k}": 0.5 for k in range(8)}}
        body = {"nodes": [node], "edges": [{"source": "new", "target": "n1"}]}
        print(f"{server.get('/models/live/monitor')['whole']['predictions']:,} rows in the ledger")
        print("  the monitor:", milliseconds(lambda: server.get("/models/live/monitor")))
        print("  by country:", milliseconds(lambda: server.get("/models/live/monitor", by="country")))
        print("  one id:", milliseconds(lambda: server.get("/models/live/ledger", id="17")))
        print("  an online call:", milliseconds(lambda: server.call("POST", "/models/live/predict", json=body), 200))
        print("  a GET of the job:", milliseconds(lambda: server.get(f"/jobs/{job}"), 200))
        outcome = {"outcomes": ("outcomes.csv", b"id,label\nnew,c0\n")}
        print("  an outcome:", milliseconds(lambda: server.call("POST", "/models/live/outcomes", files=outcome)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--years", type=int, default=200)
    parser.add_argument("--rows", type=int, default=10_000_000)
    args = parser.parse_args()
    print(f"{sum(map(raises_an_alert, range(args.years)))} of {args.years} steady years raised an alert", flush=True)
    if args.rows:
        large_ledger(args.rows)


if __name__ == "__main__":
    main()

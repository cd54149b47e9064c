"""Records what this checkout stores, for later releases to open: python -m tests.app.compatibility.record VERSION

It records the shop, which has every format of today. `--all` also records the other graphs and a model of each kind.

Files that are there are kept. Never delete those of a version that has been released.
"""

import sys
import tempfile
from pathlib import Path

from tests.app.compatibility import databases, models, payments, shop
from tests.servers import Postgres, Redis, Server


def record(folder, scratch, postgres, redis):
    def empty(kind, name):
        return f"sqlite:///{scratch}/{name}.db" if kind == "sqlite" else postgres.create_database()

    folder.mkdir(exist_ok=True)
    for kind in ("sqlite", "postgres"):
        if not (file := folder / f"shop.{kind}.json.gz").exists():
            with Server(GERDQ_DATABASE_URL=(url := empty(kind, "shop")), GERDQ_DATA_DIR=scratch) as server:
                used = shop.use(server, Path(scratch, kind))
                then = used | {"stored": shop.stored(server, used), "predicted": shop.predicted(server, used)}
                databases.write(file, then | {"sql": databases.dump(url, postgres)})
    if "--all" not in sys.argv:
        return
    if not (folder / "answers.npz").exists():
        models.record(folder)
    for kind in ("sqlite", "postgres"):
        if not (file := folder / f"{kind}.json.gz").exists():
            url = empty(kind, "plain")
            databases.write(file, databases.use(url, redis.url) | {"sql": databases.dump(url, postgres)})
        if not (file := folder / f"payments.{kind}.json.gz").exists():
            url = empty(kind, "payments")
            with Server(GERDQ_DATABASE_URL=url, GERDQ_DATA_DIR=scratch) as server:
                used = payments.use(server)
                then = used | {"stored": payments.stored(server, used), "sql": databases.dump(url, postgres)}
                databases.write(file, then | {"predicted": payments.predicted(server, used)})


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, Postgres() as postgres, Redis() as redis:
        record(databases.RELEASES / sys.argv[1], scratch, postgres, redis)

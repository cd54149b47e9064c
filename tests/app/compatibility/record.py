"""Records what this checkout stores, for later releases to open: python -m tests.app.compatibility.record VERSION

Files that are there are kept. Never delete those of a version that has been released.
"""

import sys
import tempfile

from tests.app.compatibility import databases, models, payments
from tests.servers import Postgres, Redis, Server


def record(folder, scratch, postgres, redis):
    def empty(kind, name):
        return f"sqlite:///{scratch}/{name}.db" if kind == "sqlite" else postgres.create_database()

    folder.mkdir(exist_ok=True)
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

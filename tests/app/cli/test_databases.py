"""Reading tables from a SQL database, and writing predictions to it."""

import numpy as np
import pandas as pd
import pytest
import sqlalchemy as sa

from gerdq_core.client import Client

ODD = 'orders"; drop table people; --'
QUICK = "--backbone linear --reweighter none --quiet"


@pytest.fixture(params=["sqlite", "postgres"])
def database(request, tmp_path, postgres):
    """People, whose key is declared under a name that tells nothing, and their orders."""
    url = f"sqlite:///{tmp_path}/shop.db" if request.param == "sqlite" else postgres.create_database()
    engine, metadata, rng = (
        sa.create_engine(url.replace("postgresql", "postgresql+psycopg")),
        sa.MetaData(),
        np.random.default_rng(0),
    )
    own = (
        sa.Column("nr", sa.Integer, primary_key=True),
        sa.Column("50% of: x", sa.Float, key="x"),
        sa.Column("label", sa.Text),
    )
    people = sa.Table("people", metadata, *own)
    links = (sa.Column(name, sa.ForeignKey("people.nr")) for name in ("a", "b"))
    orders = sa.Table(ODD, metadata, *links, sa.Column("amount", sa.Numeric(8, 2)))
    metadata.create_all(engine)
    with engine.begin() as connection:
        labels = [["ok", "bad"][k % 2] if k < 100 else None for k in range(150)]
        connection.execute(
            people.insert(), [{"nr": k, "x": k % 2 + rng.normal(0, 0.2), "label": labels[k]} for k in range(150)]
        )
        connection.execute(
            orders.insert(),
            [{"a": k % 150, "b": (k * 7 + 2) % 150 if k else None, "amount": k / 4} for k in range(450)],
        )
    yield url, engine
    engine.dispose()


def test_one_command_reads_the_tables_and_writes_predictions_that_join_back(gerdq, database):
    url, engine = database
    for _ in range(2):
        gerdq(f"run --database {url} --write-table risk --worklist bad --capacity 5 --out result {QUICK}")
    joined = pd.read_sql("select nr, predicted from risk", engine).astype({"nr": int})
    assert len(joined) == 150 and ((joined["predicted"] == "bad") == joined["nr"] % 2).mean() > 0.95
    assert (pd.read_csv("result/worklist.csv")["nr"] % 2).tolist() == [1] * 5
    assert "would replace" in gerdq(f"run --database {url} --write-table people --out result", 2).err


def test_the_client_uploads_a_database_by_its_declared_keys(server, database):
    with Client(server.url) as client:
        graph = client.upload(tables=database[0], dry_run=True)
    assert (graph.nodes, graph.edges, graph.labelled) == (150, 449, 100)
    assert graph.options["links"] == {f"{ODD}.a": "people", f"{ODD}.b": "people"}

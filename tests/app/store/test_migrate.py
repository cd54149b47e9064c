from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext

from app.store import graphs
from app.store.naming import Filter
from app.store.schema import metadata
from gerdq_core.errors import GerdqError
from tests.stored import connect


def test_the_migrations_give_the_tables_that_the_code_expects(db):
    with db.read() as tx:
        assert compare_metadata(MigrationContext.configure(tx), metadata) == []


def test_a_database_from_a_newer_release_is_refused(db, url):
    with db.write() as tx:
        tx.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")

    with pytest.raises(GerdqError, match="upgrade gerdq"):
        connect(url)


def test_an_earlier_graph_is_found_by_its_name(db, url, graph_id):
    config = Config()
    config.set_main_option("script_location", str(Path(__file__).parents[3] / "migrations"))
    with db.write() as tx:
        metadata.drop_all(tx)
        tx.exec_driver_sql("DROP TABLE alembic_version")
        config.attributes["connection"] = tx
        command.upgrade(config, "0002")
        old = sa.table("graphs", sa.column("id"), sa.column("created_at"), sa.column("facts", sa.JSON))
        tx.execute(sa.insert(old).values(id=graph_id, created_at=0, facts={"name": "Zoë\0.csv"}))

    connect(url).engine.dispose()

    with db.read() as tx:
        (found,), _ = graphs.listing(tx, 10, None, Filter("Zoë.csv"))
    assert (found.facts["name"], found.tags, found.parent_id) == ("Zoë\0.csv", [], None)

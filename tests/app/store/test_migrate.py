import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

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

import pytest

from app.store import graphs
from tests.graphs import planted
from tests.stored import connect


@pytest.fixture(params=["sqlite", "postgres"])
def url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/gerdq.db"
    return request.getfixturevalue("postgres").create_database().replace("postgresql://", "postgres://")


@pytest.fixture
def db(url):
    database = connect(url)
    yield database
    database.engine.dispose()


@pytest.fixture
def graph_id(db):
    graph, _ = planted(12, 2)
    return graphs.add(db, graph, None, graphs.describe(graph, "small", [], []))

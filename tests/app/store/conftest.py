import pytest

from tests.graphs import planted
from tests.stored import connect, plant_graph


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
    return plant_graph(db, graph)

import pytest

from tests.servers import Server


@pytest.fixture(scope="session")
def idle_server(tmp_path_factory, redis):
    """A server whose jobs stay queued: it has a broker, on a Redis database that no worker listens to."""
    settings = {
        "GERDQ_DATA_DIR": tmp_path_factory.mktemp("idle"),
        "GERDQ_BROKER_URL": redis.url.removesuffix("0") + "1",
        "GERDQ_ALLOWED_HOSTS": "Gerdq.Internal",
    }
    with Server(**settings) as running:
        yield running

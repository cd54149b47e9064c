import socket

import pytest

from app.cli.server import serve
from app.settings import Settings
from gerdq_core.errors import GerdqError
from worker.celery_app import run_worker


@pytest.fixture(autouse=True)
def _own_settings(monkeypatch, tmp_path):
    for name in Settings.model_fields:
        monkeypatch.delenv(f"GERDQ_{name.upper()}", raising=False)
    monkeypatch.setenv("GERDQ_DATA_DIR", str(tmp_path))


def test_without_keys_only_loopback_is_bound():
    with pytest.raises(GerdqError, match="set GERDQ_API_KEYS, or pass --allow-open"):
        serve("0.0.0.0", 0)


def test_a_port_in_use_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(GerdqError, match="already in use"):
        serve(*taken.getsockname())


def test_a_data_folder_that_cannot_be_made_is_named(monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("GERDQ_DATA_DIR", str(tmp_path / "file"))

    with pytest.raises(GerdqError, match="Check GERDQ_DATA_DIR"):
        serve("127.0.0.1", 0)


def test_a_worker_needs_a_broker():
    with pytest.raises(GerdqError, match="GERDQ_BROKER_URL"):
        run_worker()


@pytest.mark.parametrize(
    ("name", "value"),
    [("DATABASE_URL", "mysql://me:secret@localhost/db"), ("LEASE_SECONDS", "secret"), ("API_KEYS", " , ")],
)
def test_a_bad_setting_is_named_without_its_value(monkeypatch, name, value):
    monkeypatch.setenv(f"GERDQ_{name}", value)

    with pytest.raises(GerdqError, match=f"GERDQ_{name}") as refusal:
        Settings.load()

    assert "secret" not in str(refusal.value)


def test_an_empty_variable_is_an_unset_one(monkeypatch):
    for name in ("API_KEYS", "THREADS", "BROKER_URL"):
        monkeypatch.setenv(f"GERDQ_{name}", "")

    settings = Settings.load()

    assert (settings.api_keys, settings.threads, settings.broker_url) == ((), None, None)

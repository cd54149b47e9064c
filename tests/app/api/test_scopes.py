import re
import socket

import pytest

from app.api import scopes
from app.api.application import create_app
from app.settings import ALL_SCOPES, Settings
from gerdq_core.client import ApiError, Client
from gerdq_core.errors import InputError
from tests.jobs_by_hand import calibrated_job
from tests.servers import Server
from tests.stored import connect, plant_result


@pytest.fixture(scope="module")
def scoped(tmp_path_factory, redis):
    """Each scope has a key of its own name. `job` has succeeded."""
    folder = tmp_path_factory.mktemp("scoped")
    job = plant_result(connect(f"sqlite:///{folder}/gerdq.db"), calibrated_job())
    settings = {
        "GERDQ_DATA_DIR": folder,
        "GERDQ_BROKER_URL": redis.url.removesuffix("0") + "8",
        "GERDQ_API_KEYS": "old:read",
        "GERDQ_SCOPED_KEYS": ", ".join(f"{scope}:{scope}" for scope in ALL_SCOPES),
    }
    with Server(**settings) as running:
        running.job = job
        yield running


def bearing(key):
    return {"Authorization": f"Bearer {key}"}


def expected(method, path):
    """The scopes that open a route, as the manual words them."""
    if method == "delete":
        return {"delete"}
    if path.endswith("/predict"):
        return {"predict"}
    if method != "get":
        return {"label"} if re.fullmatch(r"/jobs/.*/(labels|sheet|holds)", path) else {"write"}
    return {"read", "label"} if re.fullmatch(r"/jobs/\{job_id\}(|/audits.*|/review.*|/item)", path) else {"read"}


def test_every_route_declares_a_scope_and_every_declaration_has_a_route():
    paths = create_app(Settings()).openapi()["paths"]

    routes = {operation["operationId"] for operations in paths.values() for operation in operations.values()}

    assert routes == {name for names in scopes.ROUTES.values() for name in names} | {"get_health", "get_readiness"}


def test_each_route_answers_exactly_the_keys_that_have_its_scope(scoped):
    for path, operations in scoped.get("/openapi.json")["paths"].items():
        address = re.sub(r"\{\w+\}", "x", path)
        for method, operation in operations.items() if path not in ("/health", "/ready") else ():
            keys = (*ALL_SCOPES, "old:read")
            statuses = {key: scoped.http.request(method, address, headers=bearing(key)).status_code for key in keys}

            assert {key for key in keys if statuses[key] != 403} == expected(method, path) | {"old:read"}, path
            assert {each["key"][0] for each in operation["security"]} == expected(method, path)
            assert 401 not in statuses.values()


def test_an_upload_without_the_scope_is_refused_before_its_body_is_read(scoped):
    lines = ["POST /graphs HTTP/1.1", "Host: localhost", "Content-Type: multipart/form-data; boundary=x"]
    with socket.create_connection(("127.0.0.1", scoped.http.base_url.port), timeout=60) as client:
        client.sendall("\r\n".join([*lines, "Content-Length: 5000", "Authorization: Bearer read", "", ""]).encode())

        assert client.recv(100).startswith(b"HTTP/1.1 403")


def test_someone_who_labels_can_answer_an_audit_and_cannot_delete_its_graph(scoped):
    audit = scoped.call("POST", f"/jobs/{scoped.job}/audits", 201, json={"size": 3}, headers=bearing("write")).json()

    with Client(scoped.url, "label") as client:
        results = client.results(scoped.job)
        results.add_sheet(audit["id"], dict.fromkeys(audit["nodes"], audit["classes"][0]))
        with pytest.raises(ApiError, match=r"the scope delete, and yours has only label.*GERDQ_API_KEY") as refusal:
            client.delete_graph(results.job.graph_id)

        assert refusal.value.status == 403
        assert results.audit(audit["id"]).n_answered == 3


def test_a_key_may_hold_a_colon_and_have_several_scopes():
    settings = Settings(api_keys=("all",), scoped_keys=("a:b: label + read",))

    assert settings.scopes_by_key() == {"all": ALL_SCOPES, "a:b": ("read", "label")}


@pytest.mark.parametrize("entry", ["secret", "secret:", ":read", "secret:raed", "secret:read+", "secret-too:read"])
def test_a_bad_entry_is_refused_by_its_place_and_never_shown(entry):
    with pytest.raises(InputError, match="entry 2") as refusal:
        Settings(api_keys=("secret-too",), scoped_keys=("fine:read", entry)).scopes_by_key()

    assert "secret" not in str(refusal.value)

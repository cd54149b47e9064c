import hashlib
import hmac
import json
import time

import pytest

from app.dispatch.webhooks import allowed_url
from app.settings import Settings
from gerdq_core.client import ApiError, Client, verify_webhook
from gerdq_core.client.webhooks import sign
from gerdq_core.errors import InputError
from tests.servers import wait_for
from tests.uploads import QUICK, small_graph


def test_a_webhook_arrives_once_and_signed_when_its_receiver_is_back_and_no_redirect_is_followed(stack):
    receiver = stack.receiver

    def webhook(job):
        return stack.second.get(f"/jobs/{job}")["webhook"]

    job = stack.run(webhook=f"http://{receiver.host}/ended", name="nightly", tags=["b", "a"])
    assert "could not be reached" in wait_for("a failed call", lambda: webhook(job)["error"])
    receiver.open()
    wait_for("the call", lambda: webhook(job)["state"] == "delivered")
    moved = stack.run(webhook=f"http://{receiver.host}/moved")
    assert "307, and redirects are not followed" in wait_for("a redirect", lambda: webhook(moved)["error"])
    stack.first.call("DELETE", f"/jobs/{moved}", 204)

    (call,) = (call for call in receiver.calls if call.path != "/moved")
    signature = call.headers["GERDQ-Signature"]
    sent_at, digest = signature.removeprefix("t=").split(",v1=")
    assert digest == hmac.new(stack.secret.encode(), f"{sent_at}.".encode() + call.body, hashlib.sha256).hexdigest()
    event = verify_webhook(call.body, signature, stack.secret)
    assert event == json.loads(call.body)
    assert [event["event"], *map(event["job"].get, ("id", "name", "tags"))] == [
        "job.succeeded",
        job,
        "nightly",
        ["a", "b"],
    ]
    assert webhook(job)["attempts"] >= 2 and webhook(job)["error"] is None


def test_a_server_without_listed_hosts_takes_no_webhook(stack, server, finished_job):
    body = {"graph_id": finished_job["graph_id"], "webhook": f"http://{stack.receiver.host}/refused"}

    assert "GERDQ_WEBHOOK_HOSTS" in server.call("POST", "/jobs/gerdq", 422, json=body).text


def test_only_the_listed_hosts_and_ports_are_allowed():
    """The addresses are only read; nothing is called."""
    settings = Settings(webhook_hosts=("Hooks.test", "ci.test:8080"))
    for url in ("https://hooks.test/a?b=1", "http://HOOKS.test:80", "http://ci.test:8080/"):
        assert allowed_url(url, settings).host in ("hooks.test", "ci.test")
    for url in ("http://hooks.test:81", "http://ci.test", "http://a.hooks.test", "http://hooks.test.other.test", ""):
        with pytest.raises(InputError):
            allowed_url(url, settings)
    for url in ("ftp://hooks.test", "http://user@hooks.test", "hooks.test/a", "http://hooks.test:x"):
        with pytest.raises(InputError, match="like https://host/path"):
            allowed_url(url, settings)


def test_a_changed_or_old_webhook_is_not_believed():
    now = int(time.time())
    for body, signature in ((b"[]", sign(b"{}", "key", now)), (b"{}", sign(b"{}", "other", now)), (b"{}", None)):
        with pytest.raises(InputError, match="signature is wrong"):
            verify_webhook(body, signature, "key")
    with pytest.raises(InputError, match="replay"):
        verify_webhook(b"{}", sign(b"{}", "key", now - 600), "key")


@pytest.mark.parametrize("database", ["postgres", "sqlite"])
def test_jobs_are_found_by_name_kind_and_tags(database, stack, server):
    with Client((stack.first if database == "postgres" else server).url) as client:
        graph = stack.graph if database == "postgres" else server.upload(small_graph(90, 60))["id"]
        one, other = (
            client.submit(graph, name="wöchentlich", tags=tags, **QUICK) for tags in (["é", "a%"], ["É", "a%"])
        )
        client.cancel(other), client.wait(one, progress=False)

        def found(**filters):
            return [job.id for job in client.jobs(**filters)]

        assert found(name="wöchentlich") == found(tags="a%", kind="gerdq") == [other.id, one.id]
        assert found(tags=["a%", "é"]) == [one.id]
        assert found(tags="%") == found(tags="a%", kind="score") == found(name="wöch") == []
        assert client.rename_job(one, "new").tags == ("a%", "é")
        assert client.rename_job(one, tags=[]).name == "new"
        assert found(tags="a%") == found(name="wöchentlich") == [other.id]


def test_a_name_moves_goes_back_and_keeps_its_job_from_being_deleted(stack):
    old, new = stack.run(), stack.run()
    with Client(stack.first.url) as client, Client(stack.second.url) as other:
        assert [client.name_model("shop.v1", job).version for job in (old, old, new)] == [1, 1, 2]
        assert other.model("shop.v1").job_id == new
        for delete, target in ((client.delete_job, new), (client.delete_graph, stack.graph)):
            with pytest.raises(ApiError, match="move or delete that name"):
                delete(target)
        assert other.roll_back("shop.v1").job_id == old
        assert [each.job_id for each in client.model_history("shop.v1")] == [old, new, old]
        assert [each.version for each in client.models() if each.name == "shop.v1"] == [3]
        client.delete_job(new)
        with pytest.raises(ApiError, match="may have been deleted"):
            client.roll_back("shop.v1")
        client.name_model("shop.v1", scored := client.wait(client.score(old, stack.graph), progress=False).job)
        with pytest.raises(ApiError, match="move or delete that name"):
            client.delete_job(old)
        client.delete_model("shop.v1")
        client.delete_job(old)
        with pytest.raises(ApiError, match="whose job was deleted"):
            client.name_model("shop.v1", scored)
        stack.first.call("GET", "/models/shop.v1", 404)

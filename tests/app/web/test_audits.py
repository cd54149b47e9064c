"""Answering audits in a browser: together, by sheet, in stages, and among many classes."""

import json
from itertools import cycle

import pytest
from playwright.sync_api import expect

from tests.app.web.shops import KINDS, kind_of, shops
from tests.app.web.using import (
    button,
    downloaded,
    expect_saved,
    label_by_keyboard,
    open_tab,
    rows_of,
    send_sheet,
    shown_node,
    tile,
    visit,
)
from tests.jobs_by_hand import calibrated_job
from tests.stored import connect, plant_result
from tests.uploads import table

CLASSES = KINDS[:3]


def calibrated(server, kinds):
    """A finished job on the scores of a model that is right about every node but each fiftieth."""
    graph = server.upload(shops(lambda y, _: [k < 300 for k in range(len(y))], 900, kinds))
    guess = [(k + (k % 50 == 0)) % len(kinds) for k in range(900)]
    rows = ([f"shop-{k}", *((5 + k % 11 / 9) * (c == guess[k]) for c in range(len(kinds)))] for k in range(900))
    files = {"scores": ("scores.csv", table(["id", *kinds], rows))}
    scores = server.call("POST", f"/graphs/{graph['id']}/scores", 201, files=files, data={"kind": "logits"}).json()
    return server.run("calibrate", graph_id=graph["id"], scores_id=scores["id"], open_world=False)["id"]


@pytest.fixture(scope="module")
def job(server):
    return calibrated(server, CLASSES)


def draw(server, job, **plan):
    """The new audit's route, and its nodes."""
    audit = server.call("POST", f"/jobs/{job}/audits", 201, json=plan).json()
    return f"/jobs/{job}/audits/{audit['id']}", audit["nodes"]


def address(server, route):
    return f"{server.url}/#{route.replace('audits', 'audit')}"


def truth(nodes):
    return {node: kind_of(node, CLASSES) for node in nodes}


def keys(node):
    return str(CLASSES.index(kind_of(node, CLASSES)) + 1)


def test_two_browsers_and_a_second_tab_lose_no_answer(new_page, server, job):
    route, nodes = draw(server, job, size=12)
    ann, bo = new_page(), new_page()
    pages = [ann, bo, new_page(beside=ann)]
    for page in pages:
        visit(page, address(server, route))
    assert ann.locator("main").get_by_text("onfiden").count() == 0

    # Bo goes back to the node that Ann has in view, and answers it just after her. Hers stands, and he is told.
    shown_node(bo)
    bo.keyboard.press("ArrowLeft")
    while shown_node(bo) != nodes[0]:
        button(bo, "Back").click()
    bo.route("**/audits/*", lambda route: route.abort())
    label_by_keyboard(ann, 1, lambda _: "0")
    expect_saved(ann, 1)
    given = set(label_by_keyboard(bo, 1, keys))
    expect(bo.get_by_text("none of these”. It stands")).to_be_visible()
    assert server.get(route)["answers"] == {nodes[0]: "none of these"}
    bo.unroute("**/audits/*")
    while shown_node(bo) != nodes[0]:
        button(bo, "Back").click()
    label_by_keyboard(bo, 1, keys)
    turns = cycle(pages)
    while len(given) < len(nodes):
        given.update(label_by_keyboard(next(turns), 1, keys))

    for page in pages:
        expect_saved(page, 12)
    assert server.get(route)["answers"] == truth(nodes)


def test_a_double_click_answers_one_node(page, server, job):
    route, nodes = draw(server, job, size=5)
    visit(page, address(server, route))
    shown_node(page)

    button(page, "games").dblclick(delay=300)

    expect_saved(page, 1)
    assert server.get(route)["answers"] == {nodes[0]: "games"}


def test_a_sheet_is_previewed_corrected_and_merged(page, server, job):
    route, nodes = draw(server, job, size=6)
    _, other_nodes = draw(server, job, size=6)
    server.call("PATCH", f"{route}/labels", json={"answers": {nodes[0]: "music", nodes[1]: "music"}})
    visit(page, address(server, route))

    send_sheet(page, [(node, "books") for node in other_nodes if node not in nodes])
    expect(page.locator(".notice.bad")).to_be_visible()
    send_sheet(page, zip(nodes[1:], ["games", "boks", "?", "", "none of these"], strict=True))
    expect(page.get_by_role("row", name=f"{nodes[1]} music games")).to_be_visible()
    expect(page.get_by_role("cell", name=f"boks {nodes[2]}")).to_be_visible()
    assert len(server.get(route)["answers"]) == 2
    page.get_by_label("What boks means").select_option("books (suggested)")
    page.get_by_label("What ? means").select_option("Leave these rows out")
    expect(button(page, "Save 2 answers")).to_be_visible()
    page.get_by_label("Let the sheet replace 1 saved answer").check()
    button(page, "Save 3 answers").click()

    expect_saved(page, 4)
    merged = {nodes[0]: "music", nodes[1]: "games", nodes[2]: "books", nodes[5]: "none of these"}
    assert server.get(route)["answers"] == merged


def test_answers_that_an_earlier_release_left_in_the_browser_are_saved(page, server, job):
    route, nodes = draw(server, job, size=3)
    draft = json.dumps([[nodes[0], "games"], [nodes[1], "unknown"]])
    visit(page, server.url)
    page.evaluate("pair => localStorage.setItem(...pair)", [f"gerdq.draft.{route.rpartition('/')[2]}", draft])

    visit(page, address(server, route))

    expect_saved(page, 2)
    assert server.get(route)["answers"] == {nodes[0]: "games", nodes[1]: "none of these"}


def test_an_audit_is_extended_chosen_and_deleted(page, server):
    job = calibrated(server, CLASSES)
    visit(page, f"{server.url}/#/jobs/{job}/audit")
    page.get_by_label("Nodes to label").fill("2")
    page.get_by_label("May be extended to").fill("300")
    button(page, "Draw audit").dblclick()
    label_by_keyboard(page, 2, keys)
    button(page, "Extend to 300 nodes").click()
    expect(page.get_by_text("Node 3 of 300")).to_be_visible()
    (large,) = server.get(f"/jobs/{job}/audits")["items"]
    send_sheet(page, truth(server.get(f"/jobs/{job}/audits/{large['id']}")["nodes"]).items())
    button(page, "Save 298 answers").click()
    expect_saved(page, 300)
    small, nodes = draw(server, job, size=5)
    server.call("PATCH", f"{small}/labels", json={"answers": truth(nodes)})

    open_tab(page, "Accept")
    page.get_by_label("Precision wanted").fill("90")
    expect(page.get_by_text("2 audits have tried this claim")).to_be_visible()
    page.get_by_label("Audit to go by").select_option(index=2)
    expect(page.locator(".notice.good")).to_contain_text("Proven")

    page.get_by_label("What to accept").select_option("games")
    button(page, "Recall").click()
    found = server.get(f"/jobs/{job}/threshold", recall=0.9, audit_id=large["id"], **{"class": "games"})
    expect(page.get_by_text(found["reason"])).to_be_visible()
    page.wait_for_url("**recall=0.9*")
    page.reload()
    expect(tile(page, "Accepted")).to_contain_text(str(found["accepted"]))
    accepted = [row["id"] for row in rows_of(downloaded(page, "accepted nodes"))]
    assert len(accepted) == found["accepted"]
    assert list(truth(accepted).values()).count("games") >= 0.9 * 200

    open_tab(page, "Audit")
    page.get_by_role("row", name="300 of 300").get_by_role("button", name="Delete").click()
    expect(page.get_by_role("row", name="300 of 300")).to_have_count(0)
    expect(page.get_by_role("row", name="5 of 5")).to_be_visible()
    server.call("GET", f"/jobs/{job}/audits/{large['id']}", 404)


def test_an_audit_of_one_class_leads_back_to_its_claim_from_another_browser(new_page, server):
    job, ann, bo = calibrated(server, CLASSES), new_page(), new_page()
    visit(ann, f"{server.url}/#/jobs/{job}/accept?class=music&precision=0.7")
    button(ann, "Draw an audit of").click()
    shown_node(ann)
    route = f"/jobs/{job}/audits/{ann.url.rpartition('/')[2]}"
    server.call("PATCH", f"{route}/labels", json={"answers": truth(server.get(route)["nodes"])})

    visit(bo, ann.url)
    bo.get_by_role("link", name="See what this proves").click()

    expect(bo.get_by_text("70% of the accepted nodes must be music")).to_be_visible()
    expect(bo.locator(".notice.good")).to_contain_text("Proven")
    open_tab(bo, "Report")
    expect(bo.get_by_role("heading", name="In short")).to_be_visible()


@pytest.mark.parametrize(
    ("kinds", "typed", "meant"),
    [
        ([f"kind {k:02}" for k in range(1, 13)], ["12", "01", "3\n", "00"], ["kind 12", "kind 01", "kind 03", None]),
        (["0", "1", "10"], ["1\n", "10\n", "0\n", "none\n"], ["1", "10", "0", None]),
    ],
    ids=["more classes than digits", "classes named by digits"],
)
def test_every_class_has_keys_that_answer_one_node(page, server, kinds, typed, meant):
    route, nodes = draw(server, calibrated(server, kinds), size=6)
    visit(page, address(server, route))

    label_by_keyboard(page, 4, dict(zip(nodes, typed, strict=False)).get)

    expect_saved(page, 4)
    assert server.get(route)["answers"] == {nodes[k]: label or "none of these" for k, label in enumerate(meant)}


def test_an_answer_that_the_key_may_not_give_is_kept_until_another_key_is_entered(page, start_server, tmp_path, redis):
    (tmp_path / "data").mkdir()
    job = plant_result(connect(f"sqlite:///{tmp_path}/data/gerdq.db"), calibrated_job())
    keys = {"GERDQ_API_KEYS": "owner", "GERDQ_SCOPED_KEYS": "viewer:read,helper:read+label"}
    server = start_server(**keys, GERDQ_BROKER_URL=redis.url.removesuffix("0") + "8")
    server.http.headers["Authorization"] = "Bearer owner"
    route, _ = draw(server, job, size=3)
    page.goto(address(server, route))
    page.get_by_label("API key").fill("viewer")
    page.keyboard.press("Enter")

    (node,) = label_by_keyboard(page, 1, lambda _: "0")

    expect(page.get_by_role("alert")).to_contain_text("the scope label, and yours has only read")
    button(page, "Forget key").click()
    page.get_by_label("API key").fill("helper")
    page.keyboard.press("Enter")
    expect_saved(page, 1)
    assert server.get(route)["answers"] == {node: "none of these"}

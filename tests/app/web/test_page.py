"""The web page in headless Chromium, against a real server."""

import csv
import re
from typing import get_args

import pytest
from playwright.sync_api import expect

from gerdq_core import config
from tests.uploads import ENDLESS, QUICK, small_graph, table

MARKUP = "<img src=x onerror=alert(1)>"
TABS = ["report", "accept", "review", "audit", "node/n7", "compare", "download"]


def as_file(name, content):
    return {"name": name, "mimeType": "text/csv", "buffer": content}


def tile(page, name):
    return page.locator(".tiles > div", has=page.get_by_text(name, exact=True)).locator("dd")


def button(page, name):
    return page.get_by_role("button", name=name)


def visit(page, address):
    page.goto(address)
    settle(page)


def settle(page):
    expect(page.locator("h1")).to_be_visible()
    expect(page.locator("[aria-busy=true], .plot:empty")).to_have_count(0)


def downloaded(page, name):
    with page.expect_download() as download:
        button(page, name).click()
    return download.value.path().read_bytes()


def tab_to(page, target):
    for _ in range(40):
        if target.evaluate("element => element === document.activeElement"):
            return
        page.keyboard.press("Tab")
    raise AssertionError(f"Tab never reaches {target}.")


def test_drop_correct_train_and_read(page, server):
    files = dict(small_graph().values())
    files["nodes.csv"] = files["nodes.csv"].replace(b"label", b"genre", 1)
    visit(page, server.url)
    transfer = page.evaluate_handle(
        """files => {
            const transfer = new DataTransfer();
            for (const [name, text] of files) transfer.items.add(new File([text], name));
            return transfer;
        }""",
        [["export-1.csv", files["edges.csv"].decode()], ["export-2.csv", files["nodes.csv"].decode()]],
    )
    page.dispatch_event(".drop", "drop", {"dataTransfer": transfer})

    expect(tile(page, "Labelled")).to_have_text("0")
    page.get_by_label("Read genre of").select_option("Class")
    expect(tile(page, "Labelled")).to_have_text("120in 3 classes")
    page.get_by_label("Read f0 of").select_option("Left out")
    expect(tile(page, "Features")).to_have_text("7")
    page.get_by_label("Read f0 of").select_option("Feature")
    expect(tile(page, "Features")).to_have_text("8")
    page.get_by_label("Name", exact=True).fill("Dropped")
    button(page, "Upload graph").click()

    page.get_by_text("Settings", exact=True).click()
    for label, names in [("Backbone", config.BackboneName), ("Calibrator", config.CalibratorName)]:
        assert {"auto", *page.get_by_label(label).locator("option").all_inner_texts()} - {"Default"} == {
            *get_args(names)
        }
    page.get_by_label("Reweighter").select_option("uniform")
    page.get_by_label("Seed").fill("3")
    button(page, "Start job").click()

    expect(page.get_by_role("heading", name="In short")).to_be_visible()
    job = server.get(f"/jobs/{page.url.rpartition('/')[2]}")
    report = server.get(f"/jobs/{job['id']}/report")
    assert (job["config"]["seed"], job["config"]["reweighter"]) == (3, "uniform")
    shown = float(tile(page, "Calibration error").inner_text().partition("%")[0].lstrip("<"))
    assert shown == pytest.approx(100 * report["metrics"]["ece"], abs=0.1)
    expect(page.get_by_text(report["summary"][0])).to_be_visible()
    assert page.get_by_role("img", name="before and after").evaluate("image => image.decode().then(() => true)")

    button(page, "Delete job").click()
    button(page, "Delete graph").click()
    expect(button(page, "Choose files")).to_be_visible()
    server.call("GET", f"/graphs/{job['graph_id']}", 404)


def test_a_refused_file_can_be_put_right(page, server):
    visit(page, server.url)
    nodes, edges = table(["id"], ["a", "b"]), table(["source", "target"], ["ab", "bz"])

    page.set_input_files("input[type=file]", [as_file("nodes.csv", nodes), as_file("edges.csv", edges)])

    expect(page.locator(".notice.bad")).to_contain_text("edges.csv, line 3")
    expect(button(page, "Upload graph")).to_be_disabled()
    page.get_by_label("An edge to a missing node").select_option("Add the node")
    expect(tile(page, "Nodes")).to_have_text("3")
    expect(button(page, "Upload graph")).to_be_enabled()


def test_a_running_job_shows_progress_and_can_be_cancelled(page, server, finished_job):
    job = server.submit(graph_id=finished_job["graph_id"], **ENDLESS)
    try:
        visit(page, f"{server.url}/#/jobs/{job}")
        expect(page.locator("progress[value]")).to_be_visible()
        button(page, "Cancel job").click()
        expect(page.get_by_text("The job was cancelled.")).to_be_visible()
    finally:
        server.http.post(f"/jobs/{job}/cancel")


def test_by_keyboard_from_the_slider_through_an_audit_to_a_proof(page, server, finished_job):
    job = server.run(graph_id=finished_job["graph_id"], **QUICK)["id"]
    visit(page, f"{server.url}/#/jobs/{job}/audit")
    tab_to(page, page.get_by_label("Nodes to label"))
    for key in ("Control+a", "2", "0", "Tab", "Control+a", "0", "Enter"):
        page.keyboard.press(key)

    for k in range(20):
        expect(page.get_by_text(f"Node {k + 1} of 20")).to_be_visible()
        if k == 10:
            page.reload()
            expect(page.get_by_text("10 answered")).to_be_visible()
        page.keyboard.press(str(int(page.locator(".big").inner_text()[1:]) % 3 + 1))
    page.keyboard.press("Enter")
    expect(page.get_by_role("link", name="See what this proves")).to_be_focused()
    (audit,) = server.get(f"/jobs/{job}/audits")["items"]
    audit = server.get(f"/jobs/{job}/audits/{audit['id']}")
    assert audit["answers"] == {node: f"c{int(node[1:]) % 3}" for node in audit["nodes"]}

    page.keyboard.press("Enter")
    expect(page.get_by_text("Estimated, not proven")).to_be_visible()
    tab_to(page, page.get_by_label("Precision wanted"))
    page.keyboard.press("Home")
    expect(page.get_by_text("Proven by an audit")).to_be_visible()
    proven = server.get(f"/jobs/{job}/threshold", precision=0.5)
    expect(tile(page, "Accepted")).to_contain_text(f"{proven['accepted']} nodes")

    visit(page, f"{server.url}/#/jobs/{job}/compare/{finished_job['id']}")
    expect(page.get_by_role("row", name="reweighter uniform gerdq")).to_be_visible()


def test_every_view_fits_a_narrow_screen_and_names_its_controls(page, server, finished_job):
    page.set_viewport_size({"width": 340, "height": 700})
    visit(page, server.url)
    button(page, "try an example").click()
    expect(tile(page, "Nodes")).to_have_text(re.compile(r"\d"))
    places = [None, "jobs", f"graphs/{finished_job['graph_id']}", *(f"jobs/{finished_job['id']}/{tab}" for tab in TABS)]

    for place in places:
        if place:
            page.evaluate(
                "hash => new Promise(done => { onhashchange = () => done(); location.hash = hash })", f"/{place}"
            )
        settle(page)
        assert page.evaluate("() => document.documentElement.scrollWidth <= innerWidth"), place
        assert page.locator(".notice.bad").count() == 0, place
        unnamed = page.locator("input:visible, select:visible, textarea:visible").evaluate_all(
            "all => all.filter(each => !each.labels.length && !each.ariaLabel).map(each => each.outerHTML)"
        )
        assert unnamed == [], place


def test_with_a_key_and_with_markup_in_every_name(page, start_server):
    server = start_server(GERDQ_API_KEYS="secret")
    server.http.headers["Authorization"] = "Bearer secret"
    ids, classes = [f"=a/b?#{MARKUP}", *(f"n{k}" for k in range(39))], [MARKUP, '"quoted", too']
    nodes = table(["id", "label"], [(node, classes[k % 2]) for k, node in enumerate(ids)])
    edges = table(["source", "target"], [(ids[k - 1], node) for k, node in enumerate(ids)])
    # Only the first node is torn between the classes.
    scores = table(["id", *classes], [(node, 9 * (k % 2 == 0 and k > 0), 9 * (k % 2)) for k, node in enumerate(ids)])
    files = {"nodes": ("nodes.csv", nodes), "edges": ("edges.csv", edges)}
    unlabelled = table(["id", "label"], [(node, classes[k % 2]) for k, node in enumerate(ids)][1:])
    server.call("POST", "/graphs", 201, files=files, data={"name": MARKUP})

    visit(page, server.url)
    page.keyboard.type("wrong\n")
    expect(page.get_by_text("did not accept that key")).to_be_visible()
    page.keyboard.type("secret\n")
    page.get_by_role("link", name=MARKUP).click()
    page.get_by_text("Upload a new label set").click()
    page.get_by_label("Labels", exact=True).set_input_files(as_file("labels.csv", unlabelled))
    button(page, "Upload labels").click()
    expect(tile(page, "Labelled")).to_contain_text("39")
    button(page, "Calibrate my model").click()
    page.get_by_label("Scores", exact=True).set_input_files(as_file("scores.csv", scores))
    page.get_by_label("The scores are").select_option("Logits")
    page.get_by_text("Settings", exact=True).click()
    page.get_by_label("Look for unknown nodes").select_option("No")
    button(page, "Start job").click()
    expect(page.get_by_role("cell", name=MARKUP)).to_be_visible()
    expect(page.locator(".plot img")).not_to_have_count(0)

    page.get_by_role("link", name="Review").click()
    page.get_by_label(f"Your label for {ids[0]}").select_option(classes[1])
    given = downloaded(page, "Download my 1 label").decode().splitlines()
    assert list(csv.reader(given)) == [["id", "label"], [f"'{ids[0]}", classes[1]]]
    page.get_by_role("link", name=ids[0]).click()
    expect(page.get_by_role("heading", name=f"{ids[0]} and its 2 neighbours")).to_be_visible()
    assert page.locator("main img").count() == 0

    page.get_by_role("link", name="Download").click()
    (job,) = server.get("/jobs")["items"]
    assert downloaded(page, "Download predictions.csv") == server.http.get(job["artifacts"]["predictions"]).content
    button(page, "Forget key").click()
    expect(page.get_by_label("API key")).to_be_focused()


def test_downloads_without_a_key(page, server, finished_job):
    visit(page, f"{server.url}/#/jobs/{finished_job['id']}/download")

    assert downloaded(page, "Download edges.csv") == server.http.get(finished_job["artifacts"]["edges"]).content


@pytest.mark.parametrize("path", ["/", "/static/main.js"])
def test_the_content_policy_allows_only_the_pages_own_files(server, path):
    policy = server.call("GET", path).headers["Content-Security-Policy"]

    assert "default-src 'none'; script-src 'self'; style-src 'self'" in policy
    assert "unsafe" not in policy


def test_only_the_pages_files_are_served(server):
    server.call("GET", "/static/%2E%2E/__init__.py", 404)

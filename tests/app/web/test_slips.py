"""Slips that the page catches, and things that it keeps apart."""

import pytest
from playwright.sync_api import expect

from tests.app.web.using import as_file, button, shown_node, tile, visit
from tests.uploads import QUICK, small_graph, table


@pytest.fixture(scope="module")
def graph(server):
    files = small_graph()
    nodes = files["nodes"][1].replace(b",c1,", b",3D prints,").replace(b",c2,", ",Café,".encode())
    return server.upload(files | {"nodes": ("slips.csv", nodes)})["id"]


@pytest.fixture(scope="module")
def job(server, graph):
    return server.run(graph_id=graph, tags=["slip-tag"], **QUICK)["id"]


def test_two_people_get_other_nodes_and_type_any_name_on_a_phone(new_page, server, job):
    audit = server.call("POST", f"/jobs/{job}/audits", 201, json={"size": 20}).json()
    first, second = new_page(), new_page()
    second.set_viewport_size({"width": 390, "height": 800})
    for page in (first, second):
        visit(page, f"{server.url}/#/jobs/{job}/audit/{audit['id']}")
        shown_node(page)
    assert shown_node(second) not in audit["nodes"][:3]
    expect(second.locator(".subject")).to_be_in_viewport()
    expect(button(second, "Café")).to_be_in_viewport()
    first.keyboard.type("cafe\n3D\n0")
    expect(first.get_by_text("3 answered · all saved")).to_be_visible()
    answers = server.get(f"/jobs/{job}/audits/{audit['id']}")["answers"]
    assert [answers[node] for node in audit["nodes"][:3]] == ["Café", "3D prints", "none of these"]
    visit(first, f"{server.url}/#/jobs/{job}/accept")
    expect(first.get_by_role("link", name="Go on with the audit")).to_be_visible()
    expect(button(first, "Draw an audit")).to_have_count(0)


def test_a_version_is_previewed_and_then_named_as_one(page, server, graph):
    visit(page, f"{server.url}/#/graphs/{graph}")
    page.get_by_text("Send what has changed").click()
    page.get_by_label("New or changed answers").set_input_files(
        as_file("l.csv", table(["id", "label"], [["n200", "toys"]]))
    )
    expect(page.get_by_text("New classes: toys.")).to_be_visible()
    assert len(server.get(f"/graphs/{graph}/versions")["items"]) == 1
    button(page, "Make a new version").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("version 2")
    page.get_by_text("Name and tags").click()
    page.get_by_label("Name", exact=True).fill("   ")
    button(page, "Rename").click()
    expect(page.get_by_role("alert")).to_contain_text("more than spaces")


def test_two_parts_of_one_name_are_both_read(page, server):
    visit(page, server.url)
    for pair in (["a", "b"], ["c", "d"]):
        page.locator(".drop input").set_input_files(as_file("part-0.csv", table(["source", "target"], [pair])))
        expect(tile(page, "Nodes")).to_have_text("2" if "a" in pair else "4")


def test_a_search_is_kept_over_back_and_a_download_is_named_for_its_job(page, server, job):
    visit(page, f"{server.url}/#/jobs")
    page.get_by_label("Search").fill("SLIP-tag")
    rows = page.get_by_role("table", name="Jobs").locator("tbody tr")
    expect(rows).to_have_count(1)
    rows.get_by_role("link").first.click()
    page.go_back()
    expect(page.get_by_label("Search")).to_have_value("SLIP-tag")
    visit(page, f"{server.url}/#/jobs/{job}/download")
    with page.expect_download() as download:
        button(page, "Download predictions.csv").click()
    assert download.value.suggested_filename.endswith(f"-{job[:6]}-predictions.csv")


def test_starting_again_after_a_lost_reply_makes_one_job(page, server):
    graph = server.upload(small_graph(90, 60))["id"]
    visit(page, f"{server.url}/#/graphs/{graph}")
    page.route("**/jobs/gerdq", lambda route: (route.fetch(), route.abort()), times=1)
    button(page, "Start job").click()
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    button(page, "Start job").click()
    page.wait_for_url("**/#/jobs/*")
    (started,) = server.get("/jobs", graph_id=graph)["items"]
    server.http.post(f"/jobs/{started['id']}/cancel")

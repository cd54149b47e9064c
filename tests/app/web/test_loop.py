"""The labelling loop from end to end, in a browser."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.app.web.shops import KINDS, LIGHT, at_random, key_of, kind_of, shops
from tests.app.web.using import (
    button,
    downloaded,
    expect_saved,
    label_by_keyboard,
    open_tab,
    rows_of,
    run_again,
    send_sheet,
    shown_node,
    tile,
    visit,
)


def test_review_name_a_class_run_again_prove_and_download(page, start_server):
    server = start_server()
    graph = server.upload(shops(at_random))
    first = server.run(graph_id=graph["id"], **LIGHT)["id"]
    visit(page, f"{server.url}/#/jobs/{first}/review/likely_unknown")

    def keys(node):
        return str(KINDS.index(kind_of(node)) + 1)

    reviewed = []
    while kind_of(shown_node(page)) != "counterfeit":
        reviewed += label_by_keyboard(page, 1, keys)
    reviewed.append(shown_node(page))
    expect(page.locator(".attributes")).to_contain_text(f"town {int(reviewed[-1][5:]) % 7}")
    page.get_by_label("Or name a new class").fill("counterfeit")
    page.keyboard.press("Enter")
    reviewed += label_by_keyboard(page, 15 - len(reviewed), keys)
    page.reload()
    expect_saved(page, 15)

    # An answer given while the server is down waits in the browser, also over a reload.
    reviewed.append(shown_node(page))
    server.kill()
    page.keyboard.type(keys(reviewed[-1]))
    expect(page.get_by_text("1 answer kept in this browser")).to_be_visible()
    address = page.url
    page.goto("about:blank")
    server.start()
    page.goto(address)
    expect_saved(page, 16)
    reviewed += label_by_keyboard(page, 14, keys)
    expect_saved(page, 30)
    assert server.get(f"/jobs/{first}/review/labels")["answers"] == {node: kind_of(node) for node in reviewed}

    second = run_again(page)
    expect(page.get_by_role("cell", name="counterfeit new, learned")).to_be_visible()
    assert server.get(f"/graphs/{graph['id']}")["labelled"] == graph["labelled"] + 30
    fakes = [row for row in server.table(second, "predictions") if kind_of(row["id"]) == "counterfeit"]
    assert np.mean([row["predicted"] == "counterfeit" for row in fakes]) > 0.8

    open_tab(page, "Accept")
    page.get_by_label("Precision wanted").fill("80")
    plan = server.get(f"/jobs/{second}/threshold", precision=0.8)["next_audit"]
    button(page, f"Draw an audit of {plan['size']} nodes").click()
    label_by_keyboard(page, plan["size"], lambda node: f"{kind_of(node)[:3]}\n")
    page.get_by_role("link", name="See what this proves").click()
    expect(page.get_by_label("Precision wanted")).to_have_value("80")
    proven = server.get(f"/jobs/{second}/threshold", precision=0.8)
    assert proven["certified"]
    expect(page.locator(".notice.good")).to_contain_text(proven["reason"])

    accepted = rows_of(downloaded(page, "accepted nodes"))
    expect(tile(page, "Accepted")).to_have_text(re.compile(rf"^{len(accepted)}\d+(\.\d)?% "))
    assert not {row["id"] for row in accepted} & set(reviewed)
    assert np.mean([row["predicted"] == kind_of(row["id"]) for row in accepted]) >= 0.8

    open_tab(page, "Compare")
    comparison = server.get(f"/jobs/{second}/comparison", **{"with": first})
    expect(page.locator(f".notice.{comparison['verdict']['tone']}")).to_contain_text(comparison["verdict"]["text"])
    expect(page.get_by_role("table", name="Differences")).to_contain_text(re.compile("label", re.IGNORECASE))


def test_selected_labels_lead_to_a_random_sample_and_a_mended_job(page, server):
    def flagged_by_a_rule(y, x):
        return (y < 3) & (x[:, 0] > np.array([np.quantile(x[y == k, 0], 0.75) for k in range(4)])[y])

    first = server.run(graph_id=server.upload(shops(flagged_by_a_rule))["id"], labelling="selected", **LIGHT)["id"]
    visit(page, f"{server.url}/#/jobs/{first}")
    expect(page.get_by_text("these figures are not typical")).to_be_visible()

    button(page, "Draw a random sample").click()
    on_screen = label_by_keyboard(page, 3, key_of)
    expect_saved(page, 3)
    sheet = rows_of(downloaded(page, "Download as CSV"))
    answer = {kind: kind for kind in KINDS} | {"counterfeit": "none of these"}
    assert {row["id"]: row["label"] for row in sheet if row["label"]} == {n: answer[kind_of(n)] for n in on_screen}
    assert "town" in sheet[0] and "predicted" not in sheet[0]
    send_sheet(page, [(row["id"], answer[kind_of(row["id"])]) for row in sheet if not row["label"]])
    button(page, f"Save {len(sheet) - 3} answers").click()

    report = server.get(f"/jobs/{run_again(page)}/report")
    assert (report["open_world"]["anchored"], report["open_world"]["random_labels"]) == (True, len(sheet))
    # 200 of the 650 nodes without a label are counterfeit.
    assert report["open_world"]["unknown_share"] == pytest.approx(200 / 650, abs=0.1)
    expect(button(page, "Draw a random sample")).to_have_count(0)
    for shown in report["tiles"]:
        expect(page.locator(f".tiles > .{shown['tone']}", has_text=shown["title"]).first).to_contain_text(
            shown["value"]
        )

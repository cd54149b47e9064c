"""From raw tables to a served and watched model, in a browser."""

import re

import pandas as pd
from playwright.sync_api import expect

from tests.app.web.using import as_file, button, downloaded, open_tab, rows_of, settle, tile, visit
from tests.shops import shop

MARKUP = "<img src=x>"


def test_drop_tables_train_explain_serve_and_watch(page, server, tmp_path):
    tables = shop(tmp_path)
    tables["customers"]["plan"] = tables["customers"]["plan"].replace("free", MARKUP)
    visit(page, server.url)
    files = [as_file(f"{name}.csv", frame.to_csv(index=False).encode()) for name, frame in tables.items()]
    page.locator(".drop input").set_input_files(files)
    links = page.get_by_role("table", name="Links")
    expect(links).to_contain_text("orders.customer_id")
    button(page, "Remove the link orders.product_id").click()
    expect(page.get_by_text("Nothing joins the table")).to_be_visible()
    page.get_by_label("The column", exact=True).select_option("orders.product_id")
    page.get_by_label("Points at the table").select_option("products")
    button(page, "Add link").click()
    expect(page.get_by_role("img", name="The tables and their links")).to_be_visible()
    expect(page.get_by_text("A timeline:")).to_be_visible()
    settle(page)
    button(page, "Upload graph").click()

    page.get_by_text("Settings", exact=True).click()
    page.get_by_label("Backbone").select_option("linear")
    page.get_by_label("Reweighter").select_option("none")
    graph = page.url
    button(page, "Start job").click()
    expect(page.get_by_role("img", name="Expected against observed, period by period")).to_be_visible()
    open_tab(page, "Worklist")
    page.get_by_label("Gain from a hit").fill("yearly_value")
    page.get_by_label("Room for").fill("4")
    listed = rows_of(downloaded(page, "Download 4 rows"))
    values = [float(row["score"]) * float(row["customers.yearly_value"]) for row in listed]
    assert values == sorted(values, reverse=True)
    settle(page)
    page.get_by_role("table", name="Worklist").get_by_role("link", name=listed[0]["id"]).click()
    expect(page.get_by_role("table", name="Reasons")).to_contain_text("orders")

    page.get_by_text("Serve this model").click()
    page.get_by_label("Served as").fill("leavers")
    button(page, "Point the name").click()
    expect(page.get_by_role("link", name="Watch it")).to_be_visible()
    visit(page, graph)
    button(page, "Apply an earlier job").click()
    page.get_by_label("Finished job").select_option("leavers, as it is served and recorded")
    button(page, "Start job").click()
    expect(page.get_by_role("heading", name="In short")).to_be_visible()
    expect(page.get_by_role("link", name="the model of")).to_be_visible()
    page.get_by_role("link", name="leavers", exact=True).click()

    asked = tables["labels"][tables["labels"]["label"].isna()]
    expect(tile(page, "Predictions")).to_have_text(re.compile(f"^{len(asked)}0 have an outcome"))
    outcomes = pd.DataFrame({"customer_id": asked["customer_id"], "label": "churned"})
    page.get_by_label("What became of the nodes").set_input_files(
        as_file("o.csv", outcomes.to_csv(index=False).encode())
    )
    button(page, "Send the outcomes").click()
    expect(page.get_by_text(f"{len(asked)} outcomes matched")).to_be_visible()
    expect(page.get_by_text("turned out")).to_be_visible()
    page.get_by_label("Divide by").select_option("customers.plan")
    expect(page.get_by_role("table", name="Segments")).to_contain_text(MARKUP)
    button(page, "Delete name").click()
    expect(page.get_by_role("heading", name="Models")).to_be_visible()

"""Using the page as a person does."""

import csv
import io
import re

from playwright.sync_api import expect

from tests.uploads import table


def as_file(name, content):
    return {"name": name, "mimeType": "text/csv", "buffer": content}


def tile(page, name):
    return page.locator(".tiles > div", has=page.get_by_text(name, exact=True)).locator("dd")


def button(page, name):
    return page.get_by_role("button", name=name)


def open_tab(page, name):
    page.get_by_role("navigation", name="Results").get_by_role("link", name=name).click()


def visit(page, address):
    page.goto(address)
    settle(page)


def settle(page):
    page.evaluate("() => new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
    expect(page.locator("[aria-busy=true], .plot:empty")).to_have_count(0)


def downloaded(page, name):
    with page.expect_download() as download:
        button(page, name).click()
    return download.value.path().read_bytes()


def rows_of(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))


def shown_node(page):
    """The id of the node to label, once its columns are in view."""
    expect(page.locator(".labeller h4")).to_be_visible()
    return page.locator(".subject").inner_text()


def label_by_keyboard(page, count, keys_for):
    """Type `keys_for(id)` for each of the next nodes. Returns their ids."""
    nodes = []
    for _ in range(count):
        nodes.append(shown_node(page))
        page.keyboard.type(keys_for(nodes[-1]))
    return nodes


def expect_saved(page, count):
    expect(page.get_by_text(re.compile(f"^{count} answered · all saved$"))).to_be_visible()


def send_sheet(page, rows):
    page.get_by_label("The filled-in sheet").set_input_files(as_file("sheet.csv", table(["id", "label"], rows)))


def run_again(page):
    """The id of the new job, once its report is shown."""
    button(page, "Run again").click()
    expect(page.get_by_role("heading", name="In short")).to_be_visible(timeout=180_000)
    return page.url.rpartition("/")[2]

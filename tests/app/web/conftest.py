import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser):
    """A page that fails its test on a script error, a breach of the content policy, or a request to another host."""
    faults = []
    with browser.new_context() as context:
        context.set_default_timeout(60_000)
        opened = context.new_page()
        opened.on("pageerror", faults.append)
        opened.on("console", lambda line: "Failed to load resource" in line.text or faults.append(line.text))
        opened.on("request", lambda request: "://127.0.0.1:" in request.url or faults.append(request.url))
        opened.on("dialog", lambda dialog: dialog.accept())
        yield opened
    assert faults == []

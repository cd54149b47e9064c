import shutil
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium-headless-shell") or shutil.which("chromium")
        )


@pytest.fixture
def new_page(browser):
    """Opens a page that shares nothing with the others, or another tab `beside` one.

    It fails its test on a script error, a breach of the content policy, or a request to another host.
    """
    faults = []

    def opened(beside=None):
        context = beside.context if beside else contexts.enter_context(browser.new_context())
        context.set_default_timeout(60_000)
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda line: "Failed to load resource" in line.text or faults.append(line.text))
        page.on("request", lambda request: "://127.0.0.1:" in request.url or faults.append(request.url))
        page.on("dialog", lambda dialog: dialog.accept())
        return page

    with ExitStack() as contexts:
        yield opened
    assert faults == []


@pytest.fixture
def page(new_page):
    return new_page()

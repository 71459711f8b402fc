"""One browser for all tests of the page, and an empty clinic for each."""

from contextlib import closing

import pytest
from browsers import CHROMIUM, launch_chromium
from page_helpers import PATIENCE, Server
from playwright.sync_api import expect, sync_playwright

from funduscope.clinic import passwords

BUGS = ("TypeError", "ReferenceError", "SyntaxError")
expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="package")
def browser():
    if not CHROMIUM:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright, closing(launch_chromium(playwright)) as browser:
        yield browser


@pytest.fixture
def settings():
    """Of the server. A test or a file overrides it."""
    return {}


@pytest.fixture
def server(tmp_path, settings, monkeypatch):
    monkeypatch.setattr(passwords, "COST", 16)
    with closing(Server(tmp_path, **settings)) as server:
        yield server


@pytest.fixture(scope="package")
def spare_pages():
    """Each has a browser profile of its own. Making one costs as much as a test, so they are used again."""
    return []


@pytest.fixture
def open_page(browser, spare_pages, server):
    """Opens a screen as another person at another computer would. A fault in a script fails the test."""
    opened, faults = [], []

    def note_bug(error):
        if error.name in BUGS:
            faults.append(error.stack)

    def open_page(screen="photos", width=1024, height=768):
        page = spare_pages.pop() if spare_pages else browser.new_context().new_page()
        opened.append(page)
        page.context.set_default_timeout(PATIENCE)
        page.set_viewport_size({"width": width, "height": height})
        page.on("pageerror", note_bug)
        page.goto(f"{server.address}/#{screen}")
        return page

    yield open_page
    for page in opened:
        if not page.is_closed():
            page.remove_listener("pageerror", note_bug)
            spare_pages.append(_wiped(page))
    assert not faults


def _wiped(page):
    page.evaluate("dispatchEvent(new Event('starting-afresh')); localStorage.clear(); sessionStorage.clear()")
    page.goto("about:blank")
    page.unroute_all(behavior="ignoreErrors")
    page.context.set_offline(False)
    page.context.clear_cookies()
    for other in page.context.pages:
        if other is not page:
            other.close()
    return page

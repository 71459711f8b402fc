"""One browser for all tests of the page, and an empty clinic for each."""

from contextlib import ExitStack, closing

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


@pytest.fixture
def open_page(browser, server):
    """Opens a screen in a browser of its own. A script error, or a request to elsewhere, fails the test."""
    faults = []

    def open_page(screen="photos", width=1024, height=768):
        context = stack.enter_context(
            closing(browser.new_context(viewport={"width": width, "height": height}))
        )
        context.set_default_timeout(PATIENCE)
        page = context.new_page()
        page.on("pageerror", lambda error: error.name in BUGS and faults.append(error.stack))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.goto(f"{server.address}/#{screen}")
        return page

    with ExitStack() as stack:
        yield open_page
    assert not faults

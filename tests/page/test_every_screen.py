"""What holds for all screens: they fit, their controls have names, and they need nothing from elsewhere."""

import mimetypes

import pytest
from made_up import BLURRED, MODERATE
from page_helpers import button, expect_calm, region
from playwright.sync_api import expect

CONTROLS = ("button", "link", "textbox", "searchbox", "combobox", "checkbox", "radio", "image")


@pytest.fixture
def settings():
    return {"watching": True}


@pytest.mark.parametrize(("width", "height"), [(1024, 768), (1366, 660)])
def test_the_work_fits_without_scrolling(server, open_page, width, height):
    for patient in range(11, 23):
        server.api.screen(str(patient), left=MODERATE, right=BLURRED, name="A long name " * 5)
    page = open_page("photos/1", width, height)
    for control in (
        region(page, "Left eye").locator(".answer"),
        page.get_by_label("Pregnant"),
        button(page, "Finish exam"),
    ):
        expect(control).to_be_in_viewport(ratio=0.99)
    page.evaluate("location.hash = 'review'")
    for control in (
        button(page, "Agree and sign"),
        page.locator(".decision"),
        page.get_by_role("group", name="Left eye"),
        page.locator(".stage"),
    ):
        expect(control).to_be_in_viewport(ratio=0.99)
    stage = page.locator(".stage").bounding_box()
    assert stage["height"] >= height / 2 and stage["width"] >= 600
    expect(page.locator(".lines li").first).to_be_in_viewport(ratio=0.99)


def test_every_screen_names_its_controls_and_asks_only_its_server(server, open_page):
    server.api.screen("17", left=MODERATE)
    server.api.upload("IMG_0001.jpg")
    page = open_page()
    expect(page.get_by_role("heading", name="Next patient")).to_be_visible()
    inspector = page.context.new_cdp_session(page)
    screens = [link.get_attribute("href") for link in page.locator("#screens a").all()]
    for screen in (*screens, "#photos/1", "#patients/1"):
        page.evaluate("(screen) => { location.hash = screen }", screen)
        expect(page.locator(f"#screens a[href='{screen.partition('/')[0]}']")).to_have_attribute(
            "aria-current", "page"
        )
        page.wait_for_timeout(300)  # a screen that is slower is checked with less on it, and does not fail
        nodes = inspector.send("Accessibility.getFullAXTree")["nodes"]
        controls = [node for node in nodes if not node["ignored"] and node["role"]["value"] in CONTROLS]
        assert controls and all(node["name"]["value"] for node in controls), screen
        expect_calm(page)
    requests = page.evaluate("performance.getEntriesByType('resource').map(({ name }) => name)")
    assert requests and all(request.startswith(server.address) for request in requests)


def test_the_page_loads_where_the_system_calls_scripts_plain_text(open_page, monkeypatch):
    mimetypes.init()
    monkeypatch.setitem(mimetypes.types_map, ".js", "text/plain")
    expect(open_page().get_by_role("heading", name="Next patient")).to_be_visible()

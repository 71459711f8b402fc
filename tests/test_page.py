"""The review page, in a real browser."""

import re
import shutil

import pytest
from helpers import encoded, serving, variant
from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
NAME = "<img src=x onerror=alert(1)> 山田"
expect.set_options(timeout=30_000)


@pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")
def test_upload_retake_override_sign_and_amend(tmp_path, photo):
    (tmp_path / "camera").mkdir()
    with (
        serving(tmp_path / "data", "--watch", tmp_path / "camera") as (address, _),
        sync_playwright() as playwright,
    ):
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_page()
        requests, errors = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(address)

        def send(data, eye):
            page.select_option("#eye", eye)
            page.set_input_files("#files", {"name": "photo.jpg", "mimeType": "image/jpeg", "buffer": data})

        page.fill("#patient", "17")
        page.fill("#name", NAME)
        send(encoded(photo[..., 1]), "left")
        expect(page.locator("#receipts li").first).to_contain_text("Take again")
        send(variant(photo, 1), "left")
        expect(page.locator("#receipts li").first).to_contain_text("Good photo")
        (tmp_path / "camera/17_right.jpg").write_bytes(variant(photo, 2))
        expect(page.locator("#open")).to_contain_text(re.compile(r"Right: \w+ diabetic retinopathy"))
        page.get_by_text("Finish exam").click()
        expect(page.locator("#no-open")).to_be_visible()

        page.get_by_role("link", name="Review").click()
        expect(page.locator("#who")).to_have_text(f"17 · {NAME}")
        page.wait_for_function("() => document.getElementById('photo').naturalWidth > 0")
        page.fill("#grader", "A grader")
        with page.expect_response("**/layers/hard_exudates.png") as layer:
            for key in ("Escape", "r", "l", "+", "2", "ArrowRight", "1"):
                page.keyboard.press(key)
        assert layer.value.ok
        expect(page.locator("#photo")).to_have_class("red-free")
        page.keyboard.press("s")
        expect(page.locator("#total")).to_have_text("0 exams")

        page.select_option("#show", "signed")
        expect(page.locator("#verdict")).to_contain_text("Refer")
        expect(page.locator("#grade-left")).to_have_value("2")
        expect(page.locator("#grade-right")).to_have_value("1")
        page.select_option("#grade-right", "4")
        page.fill("#note", "New vessels")
        page.get_by_role("button", name="Amend").click()
        expect(page.locator("#versions li")).to_contain_text(["refer, signed by A grader", "urgent"])

        page.get_by_role("link", name="Agreement").click()
        expect(page.locator("#agreed")).to_contain_text("% of 2 signed eyes")
        assert not errors
        assert all(url.startswith(address) for url in requests)

"""Make the pictures in docs/images from IDRiD photos: python scripts/pictures.py SAMPLE

SAMPLE holds the photos that are named below. It needs Chromium and the `dev` extra.
"""

import io
import re
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image, ImageFilter
from playwright.sync_api import Page, expect, sync_playwright

FUNDUSCOPE = [sys.executable, "-m", "funduscope"]
IMAGES = Path(__file__).parents[1] / "docs" / "images"
PHOTOS = {"17_right": "071", "17_left": "003", "18_right": "149", "18_left": "175", "19_right": "017"}


def shoot(page: Page, name: str, width: int, height: int) -> None:
    page.set_viewport_size({"width": width, "height": height})
    page.wait_for_timeout(500)
    Image.open(io.BytesIO(page.screenshot(full_page=True))).convert("RGB").save(IMAGES / name, quality=82)


def main(sample: Path, scratch: Path, page: Page) -> None:
    photos = [
        shutil.copy(sample / f"IDRiD_{number}.jpg", scratch / f"{name}.jpg")
        for name, number in PHOTOS.items()
    ]
    subprocess.run([*FUNDUSCOPE, "report", *photos[:2], "-o", scratch], check=True)
    page.goto(next(scratch.glob("17-*.html")).as_uri())
    shoot(page, "report.jpg", 1040, 700)

    Image.open(sample / "IDRiD_139.jpg").filter(ImageFilter.GaussianBlur(25)).save(scratch / "20_right.jpg")
    command = [*FUNDUSCOPE, "serve", "--port", "0", "--data", scratch / "data"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            page.goto(re.search(r"http\S+", server.stderr.readline())[0])
            page.set_input_files("#files", [*photos, scratch / "20_right.jpg"])
            expect(page.locator("#open")).to_contain_text("refocus", timeout=60_000)
            shoot(page, "capture.jpg", 1280, 760)
            page.get_by_role("link", name="Review").click()
            page.locator("#exam-1").click()
            expect(page.locator("#who")).to_have_text("17")
            with page.expect_response("**/soft_exudates.png"):
                page.keyboard.press("l")
            shoot(page, "review-tablet.jpg", 820, 1100)
            shoot(page, "review.jpg", 1366, 760)
        finally:
            server.terminate()


if __name__ == "__main__":
    with TemporaryDirectory() as folder, sync_playwright() as playwright:
        main(
            Path(sys.argv[1]),
            Path(folder),
            playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(),
        )

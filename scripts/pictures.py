"""Make the pictures in docs/images from IDRiD photos: python scripts/pictures.py SAMPLE [OUTPUT]

SAMPLE holds the photos that are named below. It needs Chromium and the `dev` extra.
"""

import datetime
import io
import re
import secrets
import shutil
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx2
from PIL import Image, ImageFilter
from playwright.sync_api import Page, expect, sync_playwright

FUNDUSCOPE = [sys.executable, "-m", "funduscope"]
IMAGES = Path(__file__).parents[1] / "docs" / "images"
LAPTOP, SMALL = (1366, 768), (1024, 768)
PASSWORD = secrets.token_urlsafe()
LAST_YEAR = {"1017_right": "175", "1017_left": "139", "1020_right": "175", "1020_left": "149"}
DAYS_FOLDER = {
    "1017_right": "017",
    "1017_left": "003",
    "1018_right": "008",
    "1019_right": "023",
    "IMG_0042": "139",
}


def copy_photos(sample: Path, photos: dict[str, str], folder: Path) -> list[Path]:
    """Without the day that its camera stamped, and with bytes of its own, as a new photo has."""
    folder.mkdir()
    for name, number in photos.items():
        Image.open(sample / f"IDRiD_{number}.jpg").save(folder / f"{name}.jpg", quality="keep", comment=name)
    return sorted(folder.iterdir())


def add_accounts(scratch: Path) -> None:
    for name in ("admin", "grader"):
        command = [*FUNDUSCOPE, "account", name, "--role", "administrator", "--data", scratch / "data"]
        subprocess.run(command, input=PASSWORD, text=True, check=True)


@contextmanager
def serving(scratch: Path, *options: str | Path) -> Iterator[str]:
    command = [*FUNDUSCOPE, "serve", "--port", "0", "--data", scratch / "data", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http\S+", server.stderr.readline())[0]
        finally:
            server.terminate()


def screen_last_year(address: str, photos: list[Path]) -> None:
    date = str(datetime.date.today() - datetime.timedelta(days=380))
    with httpx2.Client(base_url=f"{address}api", auth=("admin", PASSWORD), timeout=300) as api:
        receipts = [
            api.post("/photos", files={"photo": (one.name, one.read_bytes())}, data={"date": date})
            for one in photos
        ]
        for exam in {receipt.json()["exam"]["id"] for receipt in receipts}:
            api.post(f"/exams/{exam}/sign", json={}).raise_for_status()


class Photographer:
    def __init__(self, page: Page, output: Path) -> None:
        self.page, self.output = page, output

    def press(self, name: str, role: str = "button") -> None:
        self.page.get_by_role(role, name=name).first.click()

    def see(self, text: str) -> None:
        expect(self.page.get_by_text(text).locator("visible=true").first).to_be_visible()

    def shoot(self, name: str, size: tuple[int, int] = LAPTOP, whole: bool = False) -> None:
        self.page.set_viewport_size({"width": size[0], "height": size[1]})
        self.page.mouse.move(0, 0)
        self.page.wait_for_function(
            "() => [...document.images].every((one) => one.complete || !one.checkVisibility())"
        )
        picture = Image.open(io.BytesIO(self.page.screenshot(full_page=whole)))
        picture.convert("RGB").save(self.output / name, quality=82, optimize=True)


def bulk_upload(on: Photographer, photos: list[Path]) -> None:
    on.press("Bulk upload", "link")
    on.page.get_by_label("Choose files").set_input_files(photos)
    on.see("Not assigned: 1 photo")
    on.see(f"{len(photos)} of {len(photos)} files stored")
    on.shoot("bulk.jpg", (1366, 900))
    on.press("Finish these exams")
    on.see("Finished")


def take_photos(on: Photographer, sample: Path, scratch: Path) -> None:
    on.press("Photos", "link")
    on.page.get_by_label("Patient id or name").fill("1020")
    on.page.keyboard.press("Enter")
    for eye, acuity in (("right", "6/6"), ("left", "6/9")):
        on.page.get_by_label(f"Acuity, {eye} eye").fill(acuity)
    on.page.keyboard.press("Enter")
    blurred = Image.open(sample / "IDRiD_149.jpg").filter(ImageFilter.GaussianBlur(25))
    blurred.save(scratch / "IMG_0044.jpg")
    on.page.get_by_label("Add photo: right eye").set_input_files(
        copy_photos(sample, {"IMG_0043": "175"}, scratch / "card")
    )
    on.page.get_by_label("Add photo: left eye").set_input_files(scratch / "IMG_0044.jpg")
    on.see("Take again")
    on.page.get_by_role("heading", name="1020").focus()
    on.shoot("photos.jpg")


def grade_blind(on: Photographer) -> None:
    on.press("Blind grading", "link")
    on.press("Start")
    on.see("Grade the right eye")
    on.shoot("blind.jpg")
    on.press("give this one back")
    on.see("Waiting for you")


def review(on: Photographer) -> None:
    on.press("Review", "link")
    on.press("1017")
    expect(on.page.get_by_role("heading", name="1017")).to_be_visible()
    on.see("You sign")
    with on.page.expect_response("**/soft_exudates.png") as layer:
        on.page.keyboard.press("l")
    layer.value.finished()
    on.page.wait_for_timeout(1000)  # a mask tells nobody when it has been drawn
    on.page.evaluate("document.activeElement.blur()")
    on.shoot("review-small.jpg", SMALL)
    on.shoot("review.jpg")


def record_and_report(on: Photographer) -> None:
    report = on.page.get_by_role("link", name="Report", exact=True).evaluate("(link) => link.href")
    on.press("1017", "link")
    on.see("Language of letters")
    on.shoot("patient.jpg", (1366, 620))
    on.page.goto(f"{report}&letter=doctor")
    on.shoot("report.jpg", (900, 700), whole=True)


def stuck_outbox(on: Photographer, scratch: Path) -> None:
    """The archive is a port that we hold, and on which nothing listens."""
    with socket.socket() as archive:
        archive.bind(("127.0.0.1", 0))
        with serving(scratch, "--send-dicom", f"PACS@127.0.0.1:{archive.getsockname()[1]}") as address:
            on.page.goto(f"{address}#outbox")
            on.press("Send earlier reports")
            on.page.get_by_label("Signed since").fill(str(datetime.date.today()))
            on.press("Send them")
            on.see("Stuck: 2 of 2")
            on.shoot("outbox.jpg", (1366, 440))


def main(sample: Path, output: Path, scratch: Path, page: Page) -> None:
    on = Photographer(page, output)
    add_accounts(scratch)
    (scratch / "camera").mkdir()
    with serving(scratch, "--blind", "1", "--watch", scratch / "camera") as address:
        screen_last_year(address, copy_photos(sample, LAST_YEAR, scratch / "earlier"))
        page.goto(address)
        page.get_by_label("Name").fill("grader")
        page.get_by_label("Password").fill(PASSWORD)
        on.press("Sign in")
        bulk_upload(on, copy_photos(sample, DAYS_FOLDER, scratch / "day"))
        take_photos(on, sample, scratch)
        grade_blind(on)
        review(on)
        record_and_report(on)
    stuck_outbox(on, scratch)


if __name__ == "__main__":
    expect.set_options(timeout=120_000)
    with TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        tab = browser.new_page()
        tab.set_default_timeout(120_000)
        main(Path(sys.argv[1]), Path(sys.argv[2]) if sys.argv[2:] else IMAGES, Path(folder), tab)

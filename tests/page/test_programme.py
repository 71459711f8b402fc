"""The main path through Follow-up, Cameras and the quality report."""

import pytest
from made_up import BORDERLINE, HEALTHY, MODERATE
from page_helpers import button, dialog, drop, expect_calm, go_to, press, region
from playwright.sync_api import expect
from programme_helpers import days_ago, screen_with_a_dim_camera, use_scoring


@pytest.fixture
def settings():
    return {"blind": 1}


def record_step(page, step, **fields):
    press(page.get_by_role("button", name="Steps"))
    dialog(page).get_by_label("Step", exact=True).select_option(label=step)
    if "day" in fields:
        dialog(page).get_by_label("Day").fill(fields["day"])
    if "outcome" in fields:
        dialog(page).get_by_label("Outcome", exact=True).select_option(fields["outcome"])
    press(button(dialog(page), "Record"))


def test_an_overdue_referral_is_followed_to_its_outcome_and_corrected(server, open_page):
    server.api.screen("17", left=MODERATE, date=days_ago(100))
    page = open_page("follow-up")
    record_step(page, "Booked", day=days_ago(-3))
    expect(page.get_by_role("row", name="17")).to_contain_text(f"Booked for {days_ago(-3)}")
    record_step(page, "Outcome", outcome="treated")
    expect(page.get_by_text("Nobody is on this list.")).to_be_visible()
    page.goto(f"{server.address}/#patients/1")
    press(page.get_by_role("button", name="Steps"))
    press(dialog(page).get_by_role("button", name="Strike out: Seen"))
    press(button(page, "Strike out"))
    expect(page.get_by_role("list", name="Steps")).to_contain_text("struck out by")
    press(button(dialog(page), "Cancel"))
    go_to(page, "Follow-up")
    expect(page.get_by_role("row", name="17")).to_contain_text("Booked for")


def test_those_due_again_are_exported_and_marked_and_the_days_letters_printed(server, open_page):
    server.api.screen("17", left=BORDERLINE, date=days_ago(100))
    server.api.sign(server.api.screen("18"))
    page = open_page("follow-up")
    press(button(page, "Due again"))
    expect(page.get_by_role("row", name="17")).to_be_visible()
    with page.expect_download() as download:
        press(page.get_by_role("link", name="Export CSV"))
    assert "borderline" in download.value.path().read_text()
    press(button(page, "Mark: 17"))
    dialog(page).get_by_label("The patient is").select_option("moved")
    press(button(dialog(page), "Save"))
    press(button(page, "Not invited"))
    expect(page.get_by_role("row", name="17")).to_contain_text("Moved away")
    address = page.get_by_role("link", name="Print letters").get_attribute("href")
    assert server.api.get(address).content.startswith(b"%PDF")


def test_a_camera_is_checked_and_gets_its_own_calibration(server, open_page):
    use_scoring(server.app.state.clinic)
    screen_with_a_dim_camera(server.api, referable=15, others=5)
    page = open_page("cameras")
    cameras = page.get_by_role("table", name="Cameras")
    expect(cameras).to_contain_text("Not validated: it has not been checked")
    press(button(page, "Check: Dim at North"))
    expect(region(page, "Preview")).to_contain_text("15 of 20 exams would be decided otherwise")
    press(button(page, "Apply this calibration"))
    press(button(dialog(page), "Apply this calibration"))
    expect(cameras).to_contain_text("It uses camera calibration 1.")
    expect_calm(page)


def test_a_computer_names_the_photos_that_it_sends(server, open_page):
    page = open_page("cameras")
    station = region(page, "This computer")
    station.get_by_label("Site").fill("North")
    station.get_by_label("Camera").fill("Desk")
    press(button(station, "Save"))
    go_to(page, "Bulk upload")
    drop(page.get_by_text("or drop them here"), {"17_left.jpg": HEALTHY})
    expect(page.get_by_text("1 of 1 file stored.")).to_be_visible()
    (photo,) = server.exam_of("17")["photos"]
    assert (photo["site"], photo["camera"]) == ("North", "Desk")


def test_the_quality_report_is_made_for_a_period(server, open_page):
    server.api.screen("17", left=MODERATE, date=days_ago(100), site="North")
    server.api.screen("18", date=days_ago(5), site="South")
    page = open_page("quality")
    referred = page.get_by_role("row").filter(has=page.get_by_role("cell", name="Referred", exact=True))
    expect(referred).to_contain_text("50.0%")
    page.get_by_label("To", exact=True).fill(days_ago(50))
    expect(referred).to_contain_text("100.0%20.7% to 100.0%")
    with page.expect_popup() as report:
        press(page.get_by_role("link", name="Open the report"))
    expect(report.value.locator("#referred tbody th")).to_have_text(
        ["All", "North", "(not named)", "(not signed)"]
    )

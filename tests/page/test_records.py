"""Bulk upload, and a patient's record with its corrections."""

import datetime

from clinic_helpers import fundus
from made_up import HEALTHY, MODERATE, tagged
from page_helpers import button, cut_next_reply, dialog, drop, press, press_keys, region
from playwright.sync_api import expect


def test_a_days_folder_is_filed_and_what_is_left_can_be_assigned(server, open_page, tmp_path):
    folder = tmp_path / "2024-03-01"
    folder.mkdir()
    for name in ("17_left.jpg", "IMG_0001.jpg"):
        (folder / name).write_bytes(fundus())
    (folder / "18_left.jpg").write_bytes(b"no picture")
    page = open_page("bulk")
    page.get_by_label("Choose a folder").set_input_files(folder)
    expect(page.get_by_text("2 of 3 files stored, 1 not stored.")).to_be_visible()
    expect(page.get_by_role("row", name="18_left.jpg")).to_contain_text("damaged")
    expect(page.get_by_role("table", name="Not assigned")).to_contain_text("give a patient's id")
    press(page.get_by_role("button", name="File it"))
    dialog(page).get_by_label("Patient id or name").fill("17")
    press(dialog(page).get_by_role("button", name="17"))
    dialog(page).get_by_label("Eye").select_option("right")
    press(button(dialog(page), "Move"))
    expect(page.get_by_text("Every photo has a patient.")).to_be_visible()
    assert [(line["patient"], line["date"], line["decision"]) for line in server.api.listed()] == [
        ("17", "2024-03-01", "routine")
    ]


def test_a_folder_can_be_dragged_onto_the_page(server, open_page, tmp_path):
    (tmp_path / "day" / "north").mkdir(parents=True)
    (tmp_path / "day" / "north" / "17_left.jpg").write_bytes(fundus())
    page = open_page("bulk")
    expect(page.get_by_text("Every photo has a patient.")).to_be_visible()
    system = page.context.new_cdp_session(page)
    dragged = {"items": [], "files": [str(tmp_path / "day")], "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        system.send("Input.dispatchDragEvent", {"type": step, "x": 500, "y": 220, "data": dragged})
    expect(page.get_by_role("row", name="17_left.jpg")).to_contain_text("north/17, left eye")


def test_a_day_that_is_entered_holds_for_one_upload_over_the_cameras_clock(server, open_page):
    page, stamped = open_page("bulk"), tagged(day=datetime.date(2020, 1, 5))
    page.get_by_label("Day taken").fill("2024-03-01")
    for name, day in (("17_left.jpg", "2024-03-01"), ("18_left.jpg", "2020-01-05")):
        drop(page.locator(".drop"), {name: fundus(tags=stamped)})
        expect(page.get_by_role("row", name=name)).to_contain_text(day)


def test_files_dropped_with_no_patient_on_screen_go_to_bulk_upload(server, open_page):
    page = open_page()
    drop(page.locator(".reception"), {"17_left.jpg": HEALTHY})
    press(button(page, "Use Bulk upload"))
    press(button(page, "Finish these exams"))
    expect(page.locator("#news")).to_contain_text("Finished 1 exam.")
    assert server.api.decisions() == [("17", "refer")]


def test_a_correction_changes_only_what_was_typed(server, open_page):
    server.register("17", name="Jon Test")
    page = open_page("patients/1")
    press(button(page, "Correct"))
    server.api.call("PATCH", "/patients/1", {"sex": "male"})
    dialog(page).get_by_label("Name").fill("John Test")
    press_keys(page, "Enter")
    expect(region(page, "Record")).to_contain_text("John Test")
    expect(region(page, "Record")).to_contain_text("Male")


def test_two_records_of_one_person_are_merged(server, open_page):
    server.api.screen("17", left=MODERATE, date="2024-03-01")
    server.api.screen("71")
    page = open_page("patients/2")
    press(button(page, "Merge"))
    dialog(page).get_by_label("Patient id or name").fill("17")
    press(dialog(page).get_by_role("button", name="17"))
    press(button(dialog(page), "Merge"))
    expect(page.locator("#news")).to_contain_text("71 is merged into 17")
    expect(page.get_by_role("table", name="Exams").get_by_role("link", name="Report")).to_have_count(2)


def test_erasing_needs_the_id_typed_and_a_cut_reply_is_not_called_a_failure(server, open_page):
    server.api.screen("17")
    page = open_page("patients/1")
    press(button(page, "Erase"))
    press_keys(page, "7", "Enter")
    expect(dialog(page)).to_contain_text("not this patient's id")
    assert server.api.listed()
    cut_next_reply(page, "**/api/patients/1")
    press_keys(page, "Home", "1", "Enter")
    expect(dialog(page)).to_contain_text("may or may not have been done")
    press_keys(page, "Escape")
    expect(page.locator("#problem")).to_contain_text("merged or erased")
    assert not server.api.listed()

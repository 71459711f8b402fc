"""The Photos screen, with photos from the watched folder."""

import shutil

import pytest
from made_up import BLURRED, PROLIFERATIVE
from page_helpers import LateReply, button, dialog, go_to, press, region, until
from playwright.sync_api import expect


@pytest.fixture
def settings():
    return {"watching": True}


def told(page, says):
    """Waits, after its block, until the server has heard this from the page's station."""
    return page.expect_response(
        lambda reply: "/stations/" in reply.url and says(reply.request.post_data_json)
    )


@pytest.fixture
def page(server, open_page):
    """Patient 17 is at the camera, with the left eye next."""
    server.camera.mkdir()
    page = open_page(server.register("17"))
    with told(page, lambda says: says.get("eye") == "left"):
        press(page.get_by_label("Next photo: left eye"))
    return page


def test_each_nameless_try_is_answered_under_the_patient_while_the_operator_types(server, page):
    page.get_by_label("Acuity, right eye").press_sequentially("6/")
    answer = region(page, "Left eye").locator(".answer")
    server.save_from_camera("IMG_0001.jpg", BLURRED)
    expect(answer).to_contain_text("Take again")
    server.save_from_camera("IMG_0002.jpg", BLURRED)
    expect(answer).to_contain_text("Take again 2 photos")
    page.keyboard.type("9")
    expect(page.get_by_label("Acuity, right eye")).to_have_value("6/9")
    assert len(server.exam_of("17")["photos"]) == 2


def test_a_photo_that_arrives_under_the_press_stops_finish(server, page):
    server.save_from_camera("IMG_0001.jpg")
    expect(region(page, "Left eye")).to_contain_text("Good photo")
    server.save_from_camera("18_right.jpg")
    expect(region(page, "From the camera")).to_contain_text("18_right.jpg")
    button(page, "Finish exam").hover()
    late = LateReply(page, "**/api/exams/1")
    server.save_from_camera("17_right.jpg", PROLIFERATIVE)
    late.wait()
    until(page, lambda: len(server.exam_of("17")["photos"]) == 2)
    # However slow this machine is, the page must take what follows for one press, and not for a drag.
    page.evaluate(
        "() => { const wait = setTimeout; setTimeout = (run, time) => time >= 1500 || wait(run, time) }"
    )
    page.mouse.down()
    late.release()
    assert "No photo yet" in region(page, "Right eye").inner_text()
    page.mouse.up()
    expect(page.locator("#problem")).to_contain_text("has changed")
    expect(region(page, "Right eye")).to_contain_text("Refer urgently")
    assert [line["state"] for line in server.api.listed()] == ["open", "open"]


def test_a_nameless_photo_with_nobody_on_screen_says_why_and_can_be_filed(server, page):
    with told(page, lambda says: not says):
        press(button(page, "Another patient"))
    server.save_from_camera("IMG_0001.jpg")
    expect(region(page, "From the camera")).to_contain_text("no patient was chosen")
    press(button(page, "File it: IMG_0001.jpg"))
    dialog(page).get_by_label("Patient id or name").fill("17")
    press(dialog(page).get_by_role("button", name="17"))
    dialog(page).get_by_label("Eye").select_option("right")
    press(button(dialog(page), "Move"))
    expect(region(page, "From the camera")).to_contain_text("17, right eye")


def test_a_patient_who_is_not_on_the_screen_gets_no_photo(server, page):
    with told(page, lambda says: not says):
        go_to(page, "Bulk upload")
    server.save_from_camera("IMG_0001.jpg")
    until(page, server.api.listed)
    assert [line["patient"] for line in server.api.listed()] == [None]


def test_a_second_station_is_warned_until_it_says_that_it_has_no_camera(server, page, open_page):
    desk = open_page(server.register("18"))
    expect(region(desk, "From the camera")).to_contain_text("Another screen has a different patient")
    with told(desk, lambda says: not says):
        press(desk.get_by_label("It is at this computer"))
    server.save_from_camera("IMG_0001.jpg")
    expect(region(page, "Left eye")).to_contain_text("Good photo")
    expect(region(desk, "From the camera")).not_to_contain_text("Another screen")


def test_a_missing_folder_is_a_warning_for_as_long_as_it_is_missing(server, open_page):
    camera = region(open_page(), "From the camera")
    expect(camera).to_contain_text("is missing")
    server.save_from_camera("17_left.jpg")
    expect(camera).to_contain_text("17, left eye")
    expect(camera).not_to_contain_text("is missing")
    shutil.rmtree(server.camera)
    expect(camera).to_contain_text("is missing")

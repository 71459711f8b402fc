"""The Photos screen, with photos that the operator adds."""

import datetime

import pytest
from clinic_helpers import fundus
from made_up import BLURRED, BORDERLINE, HEALTHY, PROLIFERATIVE, tagged
from page_helpers import (
    LateReply,
    button,
    cut_next_reply,
    dialog,
    drop,
    expect_calm,
    press,
    press_keys,
    region,
    until,
)
from playwright.sync_api import expect


@pytest.fixture
def page(server, open_page):
    """Patient 17, with no photo yet."""
    page = open_page(server.register("17"))
    expect(page.get_by_role("heading", name="17")).to_be_visible()
    return page


@pytest.fixture
def healthy(server, open_page):
    """Patient 17, with a healthy photo of each eye."""
    screen = server.register("17")
    for eye in ("left", "right"):
        server.api.upload(f"17_{eye}.jpg")
    page = open_page(screen)
    expect(region(page, "Left eye")).to_contain_text("Good photo")
    return page


def finish(page):
    press(button(page, "Finish exam"))
    return region(page, "Finished")


def filed(server):
    exams = map(server.api.again, server.api.listed())
    return sorted(
        (exam["assessment"]["patient"] or "", photo["result"]["eye"])
        for exam in exams
        for photo in exam["photos"]
    )


def test_a_patient_is_registered_photographed_and_finished_by_keyboard(server, open_page):
    page, name = open_page(), "<img src=x onerror=alert(1)> 山田"
    expect(page.get_by_label("Patient id or name")).to_be_focused()
    press_keys(page, "1", "7", "Enter")
    expect(dialog(page).get_by_label("Name")).to_be_focused()
    page.keyboard.insert_text(name)
    press_keys(page, "Enter")
    expect(page.get_by_role("heading", name=name)).to_be_focused()
    for eye in ("right", "left"):
        with page.expect_file_chooser() as chooser:
            page.get_by_label(f"Add photo: {eye} eye").press("Space")
        chooser.value.set_files({"name": "photo.jpg", "mimeType": "image/jpeg", "buffer": fundus()})
        expect(region(page, f"{eye.title()} eye")).to_contain_text("Good photo")
    expect(page.get_by_text("Grading photo.jpg")).to_have_count(0)  # a refresh can outrun the upload's reply
    button(page, "Finish exam").press("Enter")
    expect(region(page, "Finished")).to_contain_text(
        f"Routine, due {server.exam_of('17')['assessment']['due']}"
    )
    expect(page.get_by_label("Patient id or name")).to_be_focused()
    with page.expect_popup() as report:
        page.get_by_role("link", name="Report").press("Enter")
    expect(report.value.locator("body")).to_contain_text(name)


def test_the_press_that_follows_an_acuity_counts(server, healthy):
    healthy.get_by_label("Acuity, right eye").press_sequentially("6/9")
    press(healthy.get_by_label("Symptoms"))
    healthy.get_by_label("Acuity, right eye").fill("6/6")
    press(healthy.get_by_label("Acuity, left eye"))
    healthy.keyboard.type("6/60")
    expect(finish(healthy)).to_contain_text("Refer")
    history = server.exam_of("17")["history"]
    assert (history["right"]["acuity"], history["left"]["acuity"], history["symptoms"]) == (1, 0.1, True)


def test_acuity_is_kept_as_the_clinic_writes_it(server, page):
    page.get_by_label("Acuity, right eye").fill("0,3")
    page.get_by_label("Acuity, left eye").fill("HM")
    press(page.get_by_label("Pregnant"))
    expect(page.get_by_text("Saved", exact=True)).to_have_count(3)
    history = server.exam_of("17")["history"]
    assert (history["right"]["acuity"], history["left"]["acuity"], history["pregnant"]) == (0.3, 0, True)
    page.reload()
    expect(page.get_by_label("Acuity, left eye")).to_have_value("HM")


def test_an_acuity_that_is_not_understood_stops_finish_until_it_is_corrected(server, healthy):
    acuity = healthy.get_by_label("Acuity, left eye")
    acuity.fill("27")
    finish(healthy)
    expect(healthy.locator("#problem")).to_contain_text("Which unit")
    expect(acuity).to_be_focused()
    assert server.exam_of("17")["state"] == "open"
    acuity.fill("6/60")
    expect(finish(healthy)).to_contain_text("Refer")
    expect_calm(healthy)


def test_ticks_during_a_network_cut_look_unsaved_and_then_count(server, healthy):
    healthy.context.set_offline(True)
    for tick in ("Symptoms", "Pregnant"):
        press(healthy.get_by_label(tick))
    finished = finish(healthy)
    expect(healthy.get_by_text("Not saved yet", exact=True)).to_have_count(2)
    expect(healthy.locator("#connection")).to_contain_text("does not answer")
    expect(finished).to_be_hidden()
    healthy.context.set_offline(False)
    expect(finished).to_contain_text("Refer")
    history = server.exam_of("17")["history"]
    assert history["symptoms"] and history["pregnant"]
    expect_calm(healthy)


def held_refresh(server, page):
    late = LateReply(page, "**/api/exams/1")
    server.register("18")  # any change makes the page look again
    late.wait()
    return late


def test_a_late_reply_does_not_take_a_tick_back(server, healthy):
    late = held_refresh(server, healthy)
    press(healthy.get_by_label("Symptoms"))
    expect(healthy.get_by_text("Saved", exact=True)).to_be_visible()
    late.release()
    assert healthy.get_by_label("Symptoms").is_checked()


def test_a_tick_that_the_server_refuses_does_not_stay(server, healthy):
    late = held_refresh(server, healthy)
    server.api.sign({"id": 1})
    press(healthy.get_by_label("Symptoms"))
    expect(healthy.locator("#problem")).to_contain_text("Symptoms was not saved. The exam is signed")
    expect(healthy.get_by_label("Symptoms")).not_to_be_checked()
    late.release()


def test_two_stations_both_count(server, healthy, open_page):
    other = open_page("photos/1")
    other.get_by_label("Acuity, left eye").fill("6/")
    press(healthy.get_by_label("Symptoms"))
    expect(other.get_by_label("Symptoms")).to_be_checked()
    other.keyboard.type("9")
    press(other.get_by_label("Pregnant"))
    expect(healthy.get_by_label("Pregnant")).to_be_checked()
    history = server.exam_of("17")["history"]
    assert (history["symptoms"], history["pregnant"], history["left"]["acuity_written"]) == (
        True,
        True,
        "6/9",
    )


def test_another_patients_files_bring_a_question(server, page):
    drop(page.locator(".visit"), {"18_left.jpg": HEALTHY, "18_right.jpg": HEALTHY})
    expect(dialog(page)).to_contain_text("gives the patient as 18, not 17")
    assert filed(server) == []
    press(button(page, "File under 18, as the file says"))
    expect(dialog(page)).to_contain_text("18_right.jpg")
    press_keys(page, "Escape")
    expect(page.get_by_text("18_left.jpg is not in this exam. It is under 18")).to_be_visible()
    expect(page.get_by_text("18_right.jpg was not stored")).to_be_visible()
    assert filed(server) == [("18", "left")]


def test_both_eyes_dropped_on_one_bring_a_question(server, page):
    drop(region(page, "Right eye"), {"17_right.jpg": HEALTHY, "17_left.jpg": HEALTHY})
    press(button(page, "All are of the right eye"))
    press(button(page, "File as the left eye, as the file says"))
    expect(region(page, "Left eye")).to_contain_text("Good photo")
    assert filed(server) == [("17", "left"), ("17", "right")]


def test_a_photo_of_another_day_can_be_confirmed_as_todays(page):
    drop(region(page, "Left eye"), {"photo.jpg": fundus(tags=tagged(day=datetime.date(2020, 3, 1)))})
    expect(dialog(page)).to_contain_text("2020-03-01")
    press(button(page, "Today"))
    expect(region(page, "Left eye")).to_contain_text("Good photo")


def test_a_retake_goes_to_the_same_eye(server, page):
    drop(page.locator(".visit"), {"17_left.jpg": BLURRED})
    expect(page.get_by_label("Next photo: left eye")).to_be_checked()
    expect(region(page, "Left eye").locator(".answer")).to_contain_text("Take again")
    drop(page.locator(".visit"), {"IMG_0002.jpg": HEALTHY})
    expect(region(page, "Left eye").locator(".answer")).to_contain_text("Good photo")
    assert filed(server) == [("17", "left"), ("17", "left")]


def test_a_photo_of_no_eye_asks_for_one_and_is_not_called_good(page):
    drop(page.locator(".visit"), {"IMG_0001.jpg": HEALTHY})
    expect(region(page, "Eye not stated")).to_be_visible()
    expect(page.get_by_text("Good photo")).to_have_count(0)
    press(button(page, "Right eye: IMG_0001.jpg"))
    expect(region(page, "Right eye")).to_contain_text("Good photo")


def test_the_third_blurred_try_is_referred_with_no_advice_to_try_again(page):
    answer = region(page, "Left eye").locator(".answer")
    for number in (1, 2, 3):
        drop(region(page, "Left eye"), {f"IMG_000{number}.jpg": BLURRED})
        expect(region(page, "Left eye").get_by_role("listitem")).to_have_count(number)
        expect(answer).to_contain_text("Take again" if number < 3 else "Now referred")
    expect(region(page, "Left eye")).not_to_contain_text("refocus", ignore_case=True)


def test_someone_elses_photo_can_be_taken_out_or_moved(server, page):
    server.register("18")
    drop(region(page, "Left eye"), {"IMG_0001.jpg": HEALTHY})
    drop(region(page, "Right eye"), {"IMG_0002.jpg": PROLIFERATIVE})
    press(button(page, "Take out: IMG_0001.jpg"))
    press(button(dialog(page), "Take out"))
    expect(region(page, "Left eye")).to_contain_text("No photo yet")
    press(button(page, "Move: IMG_0002.jpg"))
    dialog(page).get_by_label("Patient id or name").fill("18")
    press(dialog(page).get_by_role("button", name="18"))
    press(button(dialog(page), "Move"))
    expect(page.locator("#news")).to_contain_text("IMG_0002.jpg is now under 18")
    expect(region(page, "Right eye").get_by_role("listitem")).to_have_count(0)
    assert filed(server) == [("18", "right")]


def test_a_double_click_finishes_one_patient_and_can_be_undone(server, healthy):
    server.api.upload("18_left.jpg")
    button(healthy, "Finish exam").dblclick(delay=120)
    expect(region(healthy, "Finished")).to_contain_text("Finished: 17")
    assert [server.exam_of(patient)["state"] for patient in ("17", "18")] == ["closed", "open"]
    press(button(healthy, "Undo"))
    expect(region(healthy, "Left eye")).to_contain_text("Good photo")
    assert server.exam_of("17")["state"] == "open"


def test_nothing_of_one_patient_stays_for_the_next(server, healthy):
    server.register("18")
    healthy.get_by_label("Acuity, left eye").fill("6/60")
    press(healthy.get_by_label("Next photo: left eye"))
    expect(finish(healthy)).to_be_visible()
    press_keys(healthy, "1", "8", "Enter")
    expect(healthy.get_by_role("heading", name="18")).to_be_visible()
    expect(healthy.get_by_label("Acuity, left eye")).to_have_value("")
    expect(healthy.get_by_label("Next photo: left eye")).not_to_be_checked()


def test_finish_waits_for_a_photo_on_its_way(server, healthy):
    late = LateReply(healthy, "**/api/photos")
    drop(region(healthy, "Left eye"), {"IMG_0003.jpg": BORDERLINE})
    late.wait()
    finish(healthy)
    expect(healthy.locator("#problem")).to_contain_text("still on its way")
    late.release()
    expect(healthy.get_by_text("Grading IMG_0003.jpg")).to_be_hidden()
    expect(finish(healthy)).to_contain_text("Borderline")


def test_a_photo_whose_reply_is_cut_is_shown_as_stored_once(server, page):
    cut_next_reply(page, "**/api/photos")
    drop(region(page, "Left eye"), {"IMG_0001.jpg": HEALTHY})
    expect(page.get_by_text("IMG_0001.jpg is stored.")).to_be_visible()
    expect_calm(page)
    assert filed(server) == [("17", "left")]


def test_the_page_says_that_the_server_is_away_only_while_it_is(server, healthy):
    server.stop()
    expect(healthy.locator("#connection")).to_contain_text("does not answer")
    press(healthy.get_by_label("Earlier laser"))
    server.start()
    until(healthy, lambda: server.exam_of("17")["history"]["laser"])
    expect_calm(healthy)


def test_a_fault_of_the_server_is_shown_until_it_is_over(healthy):
    healthy.route(
        "**/api/changes", lambda route: route.fulfill(status=503, json={"detail": "The disk is full."})
    )
    expect(healthy.locator("#problem")).to_contain_text("The disk is full.")
    healthy.unroute("**/api/changes")
    expect_calm(healthy)


def test_earlier_exams_and_what_carries_forward_are_shown(server, open_page):
    server.api.sign(server.api.screen("17", left=PROLIFERATIVE, date="2024-03-01"))
    (carried, *_) = server.api.read("/patients/1")["carried"]
    earlier = region(open_page("photos/1"), "Earlier exams")
    expect(earlier.get_by_role("link", name="2024-03-01")).to_be_visible()
    expect(earlier).to_contain_text(carried)

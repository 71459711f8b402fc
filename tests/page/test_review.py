"""The Review screen."""

import re

import pytest
from clinic_helpers import fundus
from made_up import BORDERLINE, MODERATE, PROLIFERATIVE, SEVERE, seen
from page_helpers import LateReply, button, cut_next_reply, dialog, expect_calm, press, press_keys, region
from playwright.sync_api import expect


@pytest.fixture
def review(open_page):
    def review(patient, screen="review", grader="Grader A"):
        page = open_page(screen)
        page.get_by_label("Your name").fill(grader)
        press_keys(page, "Escape")
        expect_ready(page, patient)
        return page

    return review


def panel(page):
    return region(page, "Grading")


def expect_ready(page, patient, decision=""):
    expect(panel(page).get_by_role("heading", level=2)).to_contain_text(patient)
    expect(page.locator(".verdict")).to_contain_text(re.compile(f"(You sign|Signed as): {decision}"))


def sign(page, patient):
    press_keys(page, "s")
    expect(page.locator("#news")).to_contain_text(f"Signed {patient}")


def grade_button(page, eye, name):
    return button(page.get_by_role("group", name=eye), name)


def signed(server):
    return sorted(line["patient"] for line in server.api.listed("signed"))


@pytest.mark.parametrize("settings", [{}, {"policy": "england"}])
def test_choosing_the_models_own_grade_keeps_an_urgent_decision(server, review):
    due = server.api.screen("17", left=seen(3, "urgent", chance=0.99))["assessment"]["due"]
    page = review("17")
    press_keys(page, "3")
    sign(page, f"17: Refer urgently, due {due}")
    assessment = server.exam_of("17")["assessment"]
    assert (assessment["decision"], assessment["due"]) == ("urgent", due)


def test_the_decision_follows_the_grades_and_exactly_that_is_signed(server, review):
    server.api.screen("17", left=PROLIFERATIVE)
    page = review("17")
    press_keys(page, "2", "ArrowRight", "1", "e")
    expect(grade_button(page, "Right eye", "Edema: Exudates away from the fovea")).to_have_attribute(
        "aria-pressed", "true"
    )
    expect_ready(page, "17", "Refer, due")
    on_screen = page.locator(".decision").inner_text()
    sign(page, "17")
    assessment = server.exam_of("17")["assessment"]
    assert [(eye["grade"], eye["edema"]) for eye in assessment["eyes"]] == [(1, 1), (2, 0)]
    grounds = [ground["sentence"] for ground in assessment["grounds"]]
    assert on_screen.split("\n") == [f"Refer, due {assessment['due']}", *grounds]


def test_a_decision_that_has_not_been_on_screen_is_not_signed(server, review):
    server.api.screen("17", left=PROLIFERATIVE)
    page = review("17")
    late = LateReply(page, "**/preview")
    press_keys(page, "0", "s")
    late.release()
    expect(page.locator("#problem")).to_contain_text("Not signed")
    expect_ready(page, "17", "Routine")
    assert signed(server) == []


def test_a_late_preview_does_not_replace_a_newer_one(server, review):
    server.api.screen("17", left=MODERATE)
    page = review("17")
    late = LateReply(page, "**/preview")
    press_keys(page, "0")
    late.wait()
    press_keys(page, "4")
    expect_ready(page, "17", "Refer urgently")
    late.release()
    assert "Refer urgently" in page.locator(".decision").inner_text()


def test_a_late_exam_does_not_replace_the_one_that_was_chosen_after_it(server, review):
    for patient in ("17", "18", "19"):
        server.api.screen(patient, left=MODERATE)
    page = review("17")
    late = LateReply(page, "**/api/exams/2")
    press_keys(page, "j")
    late.wait()
    press_keys(page, "s", "j")
    expect_ready(page, "19")
    late.release()
    assert panel(page).get_by_role("heading", level=2).inner_text() == "19"
    assert signed(server) == []


def test_a_second_s_does_not_sign_the_next_exam(server, review):
    for patient in ("17", "18"):
        server.api.screen(patient, left=MODERATE)
    page = review("17")
    page.evaluate("() => { const stopped = performance.now(); performance.now = () => stopped }")
    sign(page, "17")
    expect_ready(page, "18")
    press_keys(page, "s")
    expect(page.locator("#news")).to_contain_text(re.compile("Signed 17.* 18 has only just come up"))
    assert signed(server) == ["17"]
    page.evaluate("delete performance.now")
    page.wait_for_function(
        "(began) => performance.now() > began + 1500", arg=page.evaluate("performance.now()")
    )
    sign(page, "18")


def test_a_draft_outlasts_other_exams_and_a_reload(server, review):
    for patient in ("17", "18"):
        server.api.screen(patient, left=MODERATE)
    page = review("17")
    press_keys(page, "4", "n")
    page.keyboard.type("new vessels")
    press_keys(page, "Escape", "j")
    expect_ready(page, "18", "Refer, due")
    expect(page.get_by_label("Note")).to_have_value("")
    press_keys(page, "k")
    expect_ready(page, "17", "Refer urgently")
    page.reload()
    expect_ready(page, "17", "Refer urgently")
    expect(page.get_by_label("Note")).to_have_value("new vessels")


def test_a_grader_who_loses_a_race_keeps_the_draft_and_can_amend(server, review):
    server.api.screen("17", left=MODERATE)
    slower, faster = review("17"), review("17", grader="Grader B")
    press_keys(slower, "4")
    slower.get_by_label("Note").fill("new vessels")
    sign(faster, "17")
    press(button(slower, "Sign with my grades"))
    expect(slower.locator("#problem")).to_contain_text("signed")
    expect(panel(slower)).to_contain_text("signed by Grader B")
    expect(slower.get_by_label("Note")).to_have_value("new vessels")
    press_keys(slower, "4")
    expect_ready(slower, "17", "Refer urgently")
    press(button(slower, "Amend"))
    expect(slower.locator("#news")).to_contain_text("Signed 17")
    versions = server.exam_of("17")["signatures"]
    assert [(one["grader"], one["assessment"]["decision"]) for one in versions] == [
        ("Grader B", "refer"),
        ("Grader A", "urgent"),
    ]


def test_a_photo_that_comes_while_the_exam_is_open_is_seen_before_signing(server, review):
    server.api.screen("17", left=MODERATE)
    page = review("17")
    server.api.upload("17_right (2).jpg", fundus(MODERATE))
    press_keys(page, "s")
    expect(page.locator("#problem")).to_contain_text("has changed")
    expect(page.get_by_role("group", name="Photos").get_by_role("button")).to_have_count(3)
    assert signed(server) == []


def test_no_exam_is_skipped_when_others_sign_rows_above(server, review):
    exams = [server.api.screen(str(patient), left=MODERATE) for patient in range(11, 19)]
    page = review("14", f"review/{exams[3]['id']}")
    for exam in exams[:3]:
        server.api.sign(exam, grader="Grader B")
    sign(page, "14")
    expect_ready(page, "15")


def test_a_signature_whose_reply_is_cut_is_told_as_made_once(server, review):
    server.api.screen("17", left=MODERATE)
    page = review("17")
    cut_next_reply(page, "**/sign")
    sign(page, "17")
    expect_calm(page)
    assert len(server.exam_of("17")["signatures"]) == 1


def test_search_takes_a_part_of_a_name_or_an_id(server, review):
    server.api.screen("17", left=MODERATE)
    server.api.screen("AB-2041", name="Ana Maria Test")
    server.api.screen("AB-3977")
    page = review("17")
    for typed, found in (("maria", "AB-2041"), ("397", "AB-3977")):
        page.get_by_label("Search by id or name").clear()
        press_keys(page, *typed)
        expect_ready(page, found)
        expect(page.get_by_label("Exams", exact=True).get_by_role("listitem")).to_have_count(1)


def test_keys_work_after_a_dropdown_and_enter_in_the_note_does_not_sign(server, review):
    server.api.screen("17", left=BORDERLINE)
    page = review("17")
    expect_ready(page, "17", "Borderline")
    outcome = page.get_by_label("Outcome")
    outcome.focus()
    outcome.select_option("refer_today")
    press_keys(page, "r", "n", "s", "Enter", "j")
    expect(page.get_by_label("Note")).to_have_value("s\nj")
    expect_ready(page, "17", "Refer urgently")
    assert signed(server) == []
    outcome.focus()
    sign(page, "17: Refer urgently")


def test_an_exam_whose_photo_fails_to_load_says_so_and_cannot_be_signed(server, review):
    for patient in ("17", "18"):
        server.api.screen(patient, left=MODERATE)
    page = review("17")
    page.route("**/photos/3/picture", lambda route: route.abort(), times=1)
    press_keys(page, "j")
    expect(region(page, "Viewer")).to_contain_text("could not be loaded")
    press_keys(page, "s")
    expect(page.locator("#problem")).to_contain_text("18 is not signed")
    assert signed(server) == []
    press(button(page, "Try again"))
    expect_ready(page, "18")
    sign(page, "18")


def test_a_photo_of_no_stated_eye_can_be_graded(server, review):
    server.api.act(server.api.upload("IMG_0001.jpg", fundus(MODERATE), patient="17")["exam"], "close")
    page = review("17")
    press_keys(page, "4")
    expect_ready(page, "17", "Refer urgently")
    sign(page, "17")
    assert server.exam_of("17")["reading"]["unknown"]["grade"] == 4


def test_history_flags_and_the_last_exam_stand_beside_todays(server, review):
    server.api.sign(server.api.screen("17", left=SEVERE, date="2024-03-01"))
    exam = server.api.screen("17", left=seen(2, "referable", other=("glaucoma",)))
    change = {"left": {"acuity": "6/60"}, "symptoms": True, "laser": True, "pregnant": True}
    flags = server.api.call("PATCH", f"/exams/{exam['id']}/history", change)["assessment"]["notes"]
    page = review("17")
    assert any("signs of" in flag.lower() for flag in flags)
    for text in (*flags, exam["assessment"]["date"], "left acuity 6/60, symptoms, earlier laser, pregnant"):
        expect(page.locator(".grading")).to_contain_text(text)
    expect(page.get_by_role("group", name="Left eye")).to_contain_text("2024-03-01, signed: Grade 3 (severe)")
    press_keys(page, "p")
    expect(page.locator(".pane .label")).to_have_text(["Left eye", "Left, 2024-03-01"])


def test_the_servers_alerts_are_shown_as_it_words_them(server, review):
    server.api.sign(server.api.screen("17", left=MODERATE))
    page = review("17", "review/1")
    press(button(page, "Reopen"))
    dialog(page).get_by_label("Why").fill("wrong eye")
    press(button(dialog(page), "Reopen"))
    expect(button(page, "Move photo")).to_be_visible()
    expect(region(page, "History and flags")).to_contain_text(server.exam_of("17")["alerts"][0])


def test_the_viewers_keys_show_layers_red_free_and_zoom(server, review):
    server.api.screen("17", left=MODERATE)
    page = review("17")
    photo = page.locator(".sheet img")
    before = photo.bounding_box()
    with page.expect_response("**/layers/hard_exudates.png") as layer:
        press_keys(page, "r", "l", "+", "Shift+ArrowLeft")
    assert layer.value.ok
    expect(photo).to_have_css("filter", re.compile("red-free"))
    after = photo.bounding_box()
    assert after["width"] == pytest.approx(1.5 * before["width"])
    assert after["x"] == pytest.approx(before["x"] - before["width"] / 4 + 120)

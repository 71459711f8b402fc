"""Signing in and out in a browser, and what each role is offered."""

import pytest
from made_up import MODERATE
from page_helpers import PASSWORD, button, dialog, press, press_keys, region, sign_in
from playwright.sync_api import expect


@pytest.fixture(autouse=True)
def _clinic(server):
    server.api.screen("4711", left=MODERATE)
    server.add_accounts(operator="operator", grader="grader", other="grader")


def expect_signed_out(page):
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    expect(page.locator("#work")).to_be_hidden()


def with_a_draft(page):
    sign_in(page, "grader").get_by_label("Note").fill("a draft")
    expect(page.locator(".verdict")).to_contain_text("You sign")
    return page


def just_before(page, pattern, happening):
    def intercept(route):
        happening()
        route.continue_()

    page.route(pattern, intercept, times=1)


def test_a_wrong_password_is_said_and_sign_out_leaves_nothing(open_page):
    page = sign_in(open_page("review"), "grader", "wrong")
    expect(page.locator("#sign-in")).to_contain_text("The name or the password is wrong.")
    press(button(with_a_draft(page), "Sign out"))
    expect_signed_out(page)
    assert "4711" not in page.content() and page.evaluate("sessionStorage.length") == 0
    assert page.evaluate("fetch('api/exams').then((reply) => reply.status)") == 401


def test_closing_the_tab_and_clearing_cookies_signs_out(server, open_page):
    page = with_a_draft(open_page("review"))
    context = page.context
    page.close()
    context.clear_cookies()
    page = context.new_page()
    page.goto(server.address)
    expect_signed_out(page)
    context.close()


def test_a_browser_that_knows_a_password_for_basic_is_not_let_in(server, browser):
    with browser.new_context(http_credentials={"username": "grader", "password": PASSWORD}) as context:
        assert context.new_page().goto(f"{server.address}/api/exams").status == 401


def test_after_a_session_ends_the_same_person_goes_on_with_the_draft(server, open_page):
    page = with_a_draft(open_page("review"))
    just_before(
        page, "**/preview", lambda: server.accounts.set_password("grader", "another password", "test")
    )
    press_keys(page, "Escape", "4")
    expect_signed_out(page)
    sign_in(page, "grader", "another password")
    expect(page.locator(".verdict")).to_contain_text("You sign: Refer urgently")
    press_keys(page, "s")
    expect(page.locator("#news")).to_contain_text("Signed 4711")
    (signature,) = server.exam_of("4711")["signatures"]
    assert (signature["grader"], signature["note"]) == ("grader", "a draft")


def test_the_next_person_does_not_sign_what_the_last_one_pressed(server, open_page):
    page = with_a_draft(open_page("review"))
    just_before(page, "**/sign", lambda: server.accounts.remove("grader", "test"))
    press_keys(page, "Escape", "s")
    expect_signed_out(page)
    sign_in(page, "other")
    expect(page.get_by_role("heading", name="Next patient")).to_be_visible()
    assert server.exam_of("4711")["signatures"] == []


def test_a_user_changes_their_password_and_is_signed_out(open_page):
    page = sign_in(open_page(), "operator")
    press(page.locator("#account summary"))
    press(button(page, "Change password"))
    for label, typed in (
        ("Present password", PASSWORD),
        ("New password", "another one!"),
        ("New password again", "another one!"),
    ):
        dialog(page).get_by_label(label, exact=True).fill(typed)
    press_keys(page, "Enter")
    expect_signed_out(page)
    expect(button(sign_in(page, "operator", "another one!"), "Sign out")).to_be_visible()


def test_an_operator_is_offered_neither_grading_nor_erasing(open_page):
    page = sign_in(open_page("patients/1"), "operator")
    expect(region(page, "Record").get_by_role("button")).to_have_text(["Correct", "Mark", "Steps"])
    offered = page.locator("#screens a").all_text_contents()
    assert "Photos" in offered and not {"Review", "Blind grading", "Agreement", "Export"} & set(offered)

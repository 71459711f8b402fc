"""Blind grading, third readings and the agreement figures."""

import pytest
from made_up import MODERATE
from page_helpers import button, cut_next_reply, press, press_keys, region, sign_in
from playwright.sync_api import expect


@pytest.fixture
def settings():
    return {"blind": 1}


def start(page, title):
    press(button(page, "Start"))
    expect(page.get_by_role("heading", name=title)).to_be_visible()
    expect(page.locator(".verdict")).to_have_text("Grade the right eye.")


def test_a_disagreement_goes_to_a_third_reader_and_into_the_figures(server, open_page):
    server.api.screen("4711", left=MODERATE, name="Made Up")
    server.add_accounts(first="grader", third="grader")
    first, third = sign_in(open_page("blind"), "first"), sign_in(open_page("blind"), "third")
    start(first, "Blind reading")
    expect(first.locator("#work")).not_to_contain_text("4711")
    expect(first.locator(".segments [aria-pressed=true]")).to_have_count(0)
    press_keys(first, "0", "s")
    expect(first.locator("#problem")).to_contain_text("Grade the left eye")
    cut_next_reply(first, lambda url: "/api/blind/" in url and "/photos/" not in url)
    press_keys(first, "ArrowRight", "e", "u", "s")
    expect(first.get_by_text("Waiting for you: 0 exams")).to_be_visible()

    start(third, "Third reading")
    expect(third.locator(".segments [aria-pressed=true]")).to_have_count(0)
    press_keys(third, "0", "ArrowRight", "2", "s")
    expect(third.locator("#news")).to_contain_text("saved")
    press(third.get_by_text("More", exact=True))
    press(third.get_by_role("link", name="Agreement"))
    blind = region(third, "Blind grades")
    expect(blind).to_contain_text("Third readings: 1 done")
    expect(blind.locator(".figure").first).to_have_text("50%")
    expect(blind).to_contain_text("0 of 0 referable eyes")
    expect(blind.get_by_role("row").last.get_by_role("cell")).to_have_text(["0", "0", "1", "0", "0", "0"])


def test_a_task_can_be_given_back(server, open_page):
    server.api.screen("17")
    page = open_page("blind")
    page.get_by_label("Your name").fill("Grader A")
    start(page, "Blind reading")
    press(button(page, "Stop, and give this one back"))
    expect(button(page, "Start")).to_be_visible()
    assert server.api.read("/blind", grader="Grader B")["waiting"] == 1

"""The main path in Firefox."""

import pytest
from browsers import FIREFOX, firefox
from clinic_helpers import fundus
from made_up import BLURRED, HEALTHY, MODERATE
from marionette_driver import Wait
from marionette_driver.keys import Keys
from page_helpers import PASSWORD, PATIENCE


class Hand:
    def __init__(self, driver):
        self.driver = driver

    def find(self, path):
        """The visible element at this XPath, once there is one."""

        def visible(driver):
            return next((one for one in driver.find_elements("xpath", path) if one.is_displayed()), None)

        return Wait(self.driver, PATIENCE / 1000).until(visible, message=path)

    def press(self, text):
        control = self.find(f"//*[self::button or self::a or self::label][normalize-space()='{text}']")
        mouse = self.driver.actions.sequence("pointer", "mouse", {"pointerType": "mouse"})
        mouse.pointer_move(0, 0, origin=control).pointer_down().pause(120).pointer_up().perform()

    def type(self, text):
        self.driver.actions.sequence("key", "keyboard").send_keys(text).perform()

    def see(self, text):
        self.find(f"//*[text()[contains(., '{text}')]]")


@pytest.mark.skipif(not FIREFOX, reason="Firefox is not installed")
def test_sign_in_photograph_finish_sign_and_sign_out(server, tmp_path):
    server.add_accounts(grader="grader")
    with firefox(tmp_path) as driver:
        hand = Hand(driver)
        driver.navigate(server.address)
        hand.find("//input[@name='account']")
        hand.type(f"grader{Keys.TAB}{PASSWORD}{Keys.ENTER}")
        hand.see("Next patient")
        hand.type(f"17{Keys.ENTER}")
        hand.press("Register")
        for number, (eye, findings) in enumerate([("Left", BLURRED), ("Left", MODERATE), ("Right", HEALTHY)]):
            file = tmp_path / f"IMG_000{number}.jpg"
            file.write_bytes(fundus(findings))
            place = hand.find(f"//section[@aria-label='{eye} eye']")
            place.find_element("css selector", "[type=file]").send_keys(str(file))
            hand.find(f"//img[@alt='{file.name}']")
        hand.find("//input[@aria-label='Acuity, left eye']").send_keys("6/60")
        hand.press("Symptoms")
        hand.press("Finish exam")
        hand.see("Finished: 17")

        hand.press("Review")
        hand.see("You sign: Refer, due")
        hand.type("rl4")
        hand.see("You sign: Refer urgently")
        hand.type("s")
        hand.see("Signed 17")
        hand.press("Sign out")
        hand.find("//input[@name='account']")

    exam = server.exam_of("17")
    assert (exam["history"]["left"]["acuity"], exam["history"]["symptoms"]) == (0.1, True)
    assert [(one["grader"], one["assessment"]["decision"]) for one in exam["signatures"]] == [
        ("grader", "urgent")
    ]

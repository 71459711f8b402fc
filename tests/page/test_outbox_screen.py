import pytest
from delivery_helpers import scripted_record, stuck
from page_helpers import button, dialog, expect_calm, press, region
from playwright.sync_api import expect

from funduscope.clinic.delivery.health_record import HealthRecord


@pytest.fixture
def record():
    with scripted_record() as record:
        yield record


@pytest.fixture
def settings(record):
    return {"destinations": [HealthRecord(record.address)]}


def test_a_stuck_report_shows_why_and_can_be_given_up_or_tried_again(server, record, open_page):
    record.status, record.answer = 422, {"issue": [{"diagnostics": "<b>Unknown</b> patient"}]}
    for patient in ("17", "18"):
        server.api.sign(server.api.screen(patient))
    stuck(server.api, "fhir")
    page = open_page("outbox")
    card = region(page, "Health record")
    expect(card.get_by_role("row").filter(has_text="<b>Unknown</b> patient")).to_have_count(2)
    press(button(card, "Give up: 17"))
    press(button(dialog(page), "Give up"))
    expect(button(card, "Give up: 17")).to_be_hidden()
    with page.expect_response("**/retry") as reply:
        press(button(card, "Try now: 18"))
    assert reply.value.json() == {"reports": 1}
    record.status, record.answer = 200, {"resourceType": "Bundle"}
    server.api.call("POST", "/outbox/fhir/retry")
    expect(card).to_contain_text("1 report sent")
    expect(card.get_by_text("Nothing is waiting.")).to_be_visible()
    expect_calm(page)

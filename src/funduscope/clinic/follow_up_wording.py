"""Follow-up in the words of the screen."""

import sqlite3
from collections.abc import Mapping
from typing import Any

from funduscope.domain.follow_up import Mark, ReferralOutcome, Step

STEPS: dict[Step, str] = {
    "sent": "Sent",
    "booked": "Booked",
    "attended": "Attended",
    "missed": "Missed",
    "outcome": "Outcome",
}
OUTCOMES: dict[ReferralOutcome, str] = {
    "discharged": "Seen, and discharged to screening",
    "monitored": "Seen, and kept under observation",
    "treated": "Seen, and treated or listed for treatment",
    "declined": "The patient declined",
    "unreachable": "The patient could not be reached",
    "transferred": "Handed on to another programme",
    "cancelled": "Cancelled as not needed",
}
MARKS: dict[Mark, str] = {
    "moved": "Moved away",
    "deceased": "Deceased",
    "hospital_care": "Under hospital care",
}


def step_sentence(step: Step, date: str, outcome: ReferralOutcome | None) -> str:
    if outcome:
        return f"{OUTCOMES[outcome]}, {date}."
    return f"{STEPS[step]} {'for' if step == 'booked' else 'on'} {date}."


def mark_sentence(marked: sqlite3.Row) -> str:
    return f"{MARKS[marked['mark']]}, as recorded on {marked['mark_date']}."


def progress_sentence(last_step: Mapping[str, Any] | None, *, referred: bool, has_outcome: bool) -> str:
    """Where an exam's referral stands. It is empty if there has been none."""
    if last_step is None:
        return "Not sent yet." if referred else ""
    said = step_sentence(last_step["step"], last_step["date"], last_step["outcome"])
    if has_outcome:
        return said
    if last_step["outcome"]:
        return f"{said} The exam has called for more since, so the referral is open again."
    return (
        said if referred else f"{said} The exam no longer refers: cancel the referral, or give its outcome."
    )

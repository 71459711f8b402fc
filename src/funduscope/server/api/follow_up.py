"""Referrals' steps, marks on patients, and a day's letters. The lists are those of `/exams`."""

import datetime
from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel

from funduscope.clinic import blind, days_letters, follow_up, follow_up_lists
from funduscope.clinic.follow_up_wording import MARKS, OUTCOMES, STEPS
from funduscope.clinic.records import LONGEST_NAME, FollowUp, Referral
from funduscope.clinic.requests import Day, FollowUpShow, Marking, ReferralStep
from funduscope.clinic.store.worklists import Selection
from funduscope.reports.report import LetterName
from funduscope.server.access import Operator
from funduscope.server.api.status import Choice, choices
from funduscope.server.dependencies import ExamId, Number, TheClinic, csv_file

router = APIRouter()


class Words(BaseModel):
    today: datetime.date
    steps: list[Choice]
    outcomes: list[Choice]
    marks: list[Choice]


@router.get("/follow-up")
def words(user: Operator, clinic: TheClinic) -> Words:
    """The words for each step, outcome and mark."""
    return Words(
        today=clinic.today(),
        steps=choices(STEPS.items()),
        outcomes=choices(OUTCOMES.items()),
        marks=choices(MARKS.items()),
    )


@router.get("/follow-up/{show}.csv", response_class=Response)
def export_list(
    user: Operator,
    clinic: TheClinic,
    show: FollowUpShow,
    q: Annotated[str, Query(max_length=LONGEST_NAME)] = "",
    by: Day | None = None,
) -> Response:
    """The whole of a list that `/exams` gives a page of."""
    table = follow_up_lists.as_csv(clinic, show, Selection(search=q.strip(), by=by), user)
    return csv_file(f"{show}.csv", table)


@router.get("/exams/{exam_id}/referral")
def referral(user: Operator, clinic: TheClinic, exam_id: ExamId) -> Referral:
    with clinic.database.transaction(write=False) as db:
        return follow_up.referral_of(db, exam_id)


@router.post("/exams/{exam_id}/referral")
def add_step(user: Operator, clinic: TheClinic, exam_id: ExamId, step: ReferralStep) -> Referral:
    """Record that the referral was sent, booked, attended or missed, or end it with an outcome."""
    return follow_up.add_step(clinic, exam_id, step, user.name)


@router.delete("/exams/{exam_id}/referral/{step_id}")
def strike_out(user: Operator, clinic: TheClinic, exam_id: ExamId, step_id: Number) -> Referral:
    """Undo a step. Without its outcome, a referral is open again."""
    return follow_up.strike_out(clinic, exam_id, step_id, user.name)


@router.get("/patients/{number}/follow-up")
def of_patient(user: Operator, clinic: TheClinic, number: Number) -> FollowUp:
    """The patient's referrals, next screening and mark."""
    with clinic.database.transaction(write=False) as db:
        return follow_up.of_patient(db, number, blind.hidden_from(db, user))


@router.put("/patients/{number}/mark")
def mark(user: Operator, clinic: TheClinic, number: Number, marking: Marking) -> FollowUp:
    """Mark the patient as moved, deceased or under hospital care, or take the mark off."""
    follow_up.mark_patient(clinic, number, marking.mark, user.name)
    return of_patient(user, clinic, number)


@router.get("/letters")
def count_letters(user: Operator, clinic: TheClinic, date: Day | None = None) -> days_letters.DaysLetters:
    """How many letters were signed on a day, by default today."""
    return days_letters.count(clinic, date or clinic.today())


@router.get("/letters.pdf", response_class=Response)
def print_letters(
    user: Operator, clinic: TheClinic, date: Day | None = None, letter: LetterName = "patient"
) -> Response:
    """Those letters as one file, each patient's in their own language."""
    day = date or clinic.today()
    headers = {"Content-Disposition": f'inline; filename="letters-{day}.pdf"'}
    return Response(
        days_letters.as_pdf(clinic, day, letter, user), headers=headers, media_type="application/pdf"
    )

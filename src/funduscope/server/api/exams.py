"""Lists of exams, and an exam's course before it is signed."""

from dataclasses import replace
from typing import Annotated, Literal

from fastapi import APIRouter, Query

from funduscope.clinic import blind, exams, follow_up_lists, views
from funduscope.clinic.preparing import prepare_pictures
from funduscope.clinic.records import LONGEST_NAME, ExamRecord, Worklist
from funduscope.clinic.requests import Day, FollowUpShow, HistoryChange, Reopening, Seen, Show
from funduscope.clinic.store.worklists import Selection
from funduscope.server.access import Operator
from funduscope.server.dependencies import ExamId, TheClinic

router = APIRouter(prefix="/exams")


@router.get("")
def worklist(
    user: Operator,
    clinic: TheClinic,
    show: Literal[Show, FollowUpShow] = "review",
    patient: Annotated[str | None, Query(max_length=2 * LONGEST_NAME)] = None,
    q: Annotated[str, Query(max_length=LONGEST_NAME)] = "",
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    offset: Annotated[int, Query(ge=0, lt=2**62)] = 0,
    newest: bool = False,
    by: Day | None = None,
) -> Worklist:
    """Exams, the most urgent first. `patient` is an id, and `q` is parts of an id or a name.

    `review` is every unsigned one that is not routine, has a flag or was drawn, and every disputed one.
    `referred` is the referrals with no outcome, and `overdue` those of them that are past their date.
    `recall` is the patients who are due again, and `marked` those who are not invited.
    `by` gives `overdue` and `recall` as they will be on another day.
    """
    selection = Selection(patient=patient, search=q.strip(), newest=newest, limit=limit, offset=offset, by=by)
    match show:
        case "overdue" | "referred" | "recall" | "marked":
            return follow_up_lists.worklist(clinic, show, selection, user)
    with clinic.database.transaction(write=False) as db:
        return views.worklist(db, replace(selection, show=show), blind.hidden_from(db, user))


@router.get("/{exam_id}")
def exam(user: Operator, clinic: TheClinic, exam_id: ExamId) -> ExamRecord:
    with clinic.database.transaction(write=False) as db:
        record = views.exam_record(db, exam_id)
    if record.to_review and record.state != "open" and user.may_act_as("grader"):
        prepare_pictures(clinic, exam_id, following=2)
    return record


@router.patch("/{exam_id}/history")
def change_history(user: Operator, clinic: TheClinic, exam_id: ExamId, change: HistoryChange) -> ExamRecord:
    """Acuity, symptoms, laser, pregnancy, and eyes that are absent or cannot be photographed.

    Only the fields that are sent change.
    """
    return exams.change_history(clinic, exam_id, change, user.name)


router.put("/{exam_id}/history")(change_history)


@router.post("/{exam_id}/close")
def close(user: Operator, clinic: TheClinic, exam_id: ExamId, seen: Seen | None = None) -> ExamRecord:
    """End the retakes. An eye with no gradable photo is then referred."""
    return exams.close(clinic, exam_id, seen or Seen(), user.name)


@router.post("/{exam_id}/reopen")
def reopen(
    user: Operator, clinic: TheClinic, exam_id: ExamId, reopening: Reopening | None = None
) -> ExamRecord:
    """Undo closing. With a note, a grader can also reopen a signed exam, to correct its photos or history."""
    return exams.reopen(clinic, exam_id, reopening or Reopening(), user)

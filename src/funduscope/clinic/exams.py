"""An exam's course before signing: beginning it, its history, finishing and reopening."""

from sqlite3 import Connection

import pydantic

from funduscope.clinic import letters, placing, views
from funduscope.clinic.assessing import is_empty, reassessing
from funduscope.clinic.context import Clinic
from funduscope.clinic.records import ExamRecord, State
from funduscope.clinic.requests import HistoryChange, Reopening, Seen
from funduscope.clinic.roles import User
from funduscope.clinic.store import audit, erasures, exams, patients, photos
from funduscope.clinic.store.exams import StoredExam
from funduscope.domain.exam import EYES
from funduscope.domain.history import History
from funduscope.errors import StoreError, UsageError


def require_unsigned(exam: StoredExam) -> None:
    if exam.state == "signed":
        raise StoreError("The exam is signed; only an amendment, or a grader's reopening, can change it.")


def require_unchanged(exam: StoredExam, seen: Seen) -> None:
    if seen.revision not in (None, exam.revision):
        raise StoreError("The exam has changed since you opened it. Look at it again.")


def todays_exam(clinic: Clinic, number: int, who: str) -> ExamRecord:
    """Begun if there is none, so that history can be recorded before any photo."""
    with clinic.database.transaction() as db:
        patients.get(db, number)
        if exam_id := views.exam_of_the_day(db, number, clinic.today()):
            return views.exam_record(db, exam_id)
        with reassessing(db, clinic.policy) as changed:
            exam_id = placing.exam_for(db, clinic, number, clinic.today())
            audit.note(db, who, "begin", exam_id)
            changed.add(exam_id)
        return views.exam_record(db, exam_id)


def change_history(clinic: Clinic, exam_id: int, change: HistoryChange, who: str) -> ExamRecord:
    """Only the fields that are sent change, so two stations cannot undo each other's."""
    with clinic.database.transaction() as db:
        exam = exams.get(db, exam_id)
        require_unsigned(exam)
        if exam.patient_number is None:
            raise StoreError("Assign the photo to a patient before recording a history.")
        history = _changed(exam.history, change)
        if history != exam.history:
            with reassessing(db, clinic.policy, exam_id):
                exams.set_history(db, exam_id, history)
                audit.note(db, who, "set history", exam_id, change.model_dump_json(exclude_unset=True))
        return views.exam_record(db, exam_id)


def _changed(history: History, change: HistoryChange) -> History:
    sent = change.model_dump(exclude_unset=True)
    try:
        return history.replace(**sent | {eye: history.of(eye).replace(**sent.get(eye, {})) for eye in EYES})
    except pydantic.ValidationError as errors:
        first = errors.errors()[0]
        cause = first.get("ctx", {}).get("error")
        raise UsageError(
            str(cause or "A number is decimal acuity, from 0 to 2. Write others as 6/12.")
        ) from errors


def close(clinic: Clinic, exam_id: int, seen: Seen, who: str) -> ExamRecord:
    """End the retakes. An eye with no gradable photo is then referred."""
    with clinic.database.transaction() as db:
        exam = exams.get(db, exam_id)
        if exam.state == "open":
            require_unchanged(exam, seen)
            if is_empty(exam, photos.of_exam(db, exam_id)):
                raise StoreError("The exam has no photo and no history, so there is nothing to finish.")
            _close(db, clinic, exam_id, who)
        return views.exam_record(db, exam_id)


def _close(db: Connection, clinic: Clinic, exam_id: int, who: str) -> None:
    with reassessing(db, clinic.policy, exam_id):
        exams.set_state(db, exam_id, "closed")
        audit.note(db, who, "close", exam_id)


def reopen(clinic: Clinic, exam_id: int, reopening: Reopening, user: User) -> ExamRecord:
    """Undo finishing. A grader can also reopen a signed exam, whose signed versions stay as they are."""
    letters.keep_old_reports(clinic, exam_id)
    with clinic.database.transaction() as db:
        exam = exams.get(db, exam_id)
        state: State = "open" if exam.date == clinic.today() else "closed"
        if exam.state == "closed" == state and not exam.versions:
            raise StoreError(
                "Retakes end with the day. The exam's photos and history can still be corrected."
            )
        if exam.state != state:
            require_unchanged(exam, reopening)
            if exam.state == "signed" and not user.may_act_as("grader"):
                raise StoreError("The exam is signed, so only a grader can reopen it.")
            if exam.state == "signed" and not reopening.note.strip():
                raise UsageError("Reopening a signed exam needs a note that says why.")
            with reassessing(db, clinic.policy, exam_id):
                exams.set_state(db, exam_id, state)
                audit.note(db, user.name, "reopen", exam_id, reopening.note)
                join_those_of_its_day(db, exams.get(db, exam_id), user.name)
        return views.exam_record(db, exam_id)


def join_those_of_its_day(db: Connection, exam: StoredExam, who: str) -> None:
    """Take in the patient's other exams of the same day that were never signed."""
    same_day = exams.of_patient(db, exam.patient_number, exam.date) if exam.patient_number else []
    others = [other for other in same_day if other.id != exam.id and not other.versions]
    for other in others:
        audit.note(db, who, "join", exam.id, f"exam {other.id}")
    if others:
        exams.set_history(db, exam.id, History.combined(one.history for one in (exam, *others)))
        exams.absorb(db, exam.id, [other.id for other in others])


def keep_up(clinic: Clinic) -> None:
    """Close the exams that were left open overnight, and assess those again that an erasure touched."""
    with clinic.database.transaction(write=False) as db:
        overnight, touched = exams.open_before(db, clinic.today()), erasures.any_to_reassess(db)
    if touched:
        with clinic.database.transaction() as db:
            exam_ids = erasures.take_exams_to_reassess(db)
            with reassessing(db, clinic.policy, *exam_ids):
                for exam_id in exam_ids:
                    placing.tidy_after_a_photo_left(db, exam_id)
    for exam_id in overnight:
        with clinic.database.transaction() as db:
            if (exam := exams.find(db, exam_id)) and exam.state == "open":
                _close(db, clinic, exam_id, "end of day")

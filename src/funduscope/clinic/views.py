"""What is stored, as the API gives it. Nothing here changes anything."""

import datetime
import sqlite3
from collections.abc import Collection, Iterator, Sequence
from sqlite3 import Connection

from funduscope.clinic import cameras
from funduscope.clinic.assessing import carried_forward, signed_reading
from funduscope.clinic.context import Clinic
from funduscope.clinic.records import (
    BlindReading,
    ExamRecord,
    Line,
    PatientRecord,
    Photo,
    Receipt,
    Version,
    Worklist,
)
from funduscope.clinic.store import exams, patients, photos, readings, worklists
from funduscope.clinic.store.exams import StoredExam
from funduscope.clinic.store.worklists import Selection
from funduscope.clinic.wording import shown_name, why_unassigned, word_history
from funduscope.reports.wording import DECISIONS, flag_sentence


def exam_record(db: Connection, exam_id: int) -> ExamRecord:
    exam, assessment = exams.get(db, exam_id), exams.assessment_of(db, exam_id)
    shown = {photo.id: photo for eye in assessment.eyes for photo in eye.photos if photo.id}
    origins, versions = photos.origins(db, exam_id), readings.versions(db, exam_id)
    filed = [stored.photo for stored in photos.of_exam(db, exam_id)] if versions else []
    return ExamRecord(
        id=exam.id,
        uuid=exam.uuid,
        state=exam.state,
        revision=exam.revision,
        second_look=exam.second_look,
        to_review=exam.to_review,
        patient=patients.line(db, exam.patient_number) if exam.patient_number else None,
        unassigned=None if exam.patient_number else _unassigned(db, exam_id).get("unassigned"),
        previous=exams.previous(db, exam),
        history=word_history(exam.history),
        reading=signed_reading(db, exam_id, filed),
        alerts=list(_alerts(db, exam, versions)),
        assessment=assessment,
        photos=[
            Photo(id=photo_id, result=shown[photo_id], site=origin.site, camera=origin.camera)
            for photo_id, origin in origins.items()
        ],
        signatures=versions,
        blind_readings=[
            BlindReading(grader=one.grader, time=one.time, third=one.kind == "third", reading=one.reading)
            for one in readings.of_exam(db, exam_id)
            if one.kind != "signed"
        ],
    )


def _alerts(db: Connection, exam: StoredExam, versions: Sequence[Version]) -> Iterator[str]:
    if versions and exam.state != "signed":
        last = versions[-1]
        yield (
            f'It was reopened after {last.grader} had signed it as "{DECISIONS[last.assessment.decision]}". '
            "That report stands until the exam is signed again."
        )
    if exam.disputed:
        yield "A blind reading calls for more than this decision. Look at it, and sign or amend the exam."
    if exam.patient_number and len(exams.of_patient(db, exam.patient_number, exam.date)) > 1:
        yield "The patient has another exam of this day. Reopening the signed one joins them."
    if exam.state != "signed":
        yield from cameras.alerts(db, exam.id)


def receipt(db: Connection, photo_id: int, duplicate: bool) -> Receipt:
    exam = exam_record(db, photos.get(db, photo_id).exam_id)
    photo = next(photo for photo in exam.photos if photo.id == photo_id)
    eye = next(eye for eye in exam.assessment.eyes if eye.eye == photo.result.eye)
    return Receipt(photo=photo, duplicate=duplicate, retake=eye.retake, exam=exam)


def worklist(db: Connection, selection: Selection, hidden: Collection[int] = ()) -> Worklist:
    total, rows = worklists.page(db, selection, hidden)
    return Worklist(total=total, exams=[line(db, row) for row in rows])


def line(db: Connection, row: sqlite3.Row, follow_up: str | None = None) -> Line:
    apart = {} if row["patient_number"] else _unassigned(db, row["id"])
    return Line.model_validate({**row, "name": shown_name(row["name"]), "follow_up": follow_up, **apart})


def _unassigned(db: Connection, exam_id: int) -> dict[str, str | None]:
    stored = photos.of_exam(db, exam_id)
    return {"file": stored[0].photo.path, "unassigned": why_unassigned(stored[0])} if stored else {}


def patient_record(
    db: Connection, clinic: Clinic, number: int, hidden: Collection[int] = ()
) -> PatientRecord:
    record, today = patients.get(db, number), clinic.today()
    return PatientRecord(
        **dict(patients.line(db, number)),
        exams=[line(db, row) for row in worklists.of_patient(db, number) if row["id"] not in hidden],
        carried=[flag_sentence(flag) for flag in carried_forward(db, record, today)],
        today=exam_of_the_day(db, number, today),
    )


def exam_of_the_day(db: Connection, number: int, date: datetime.date) -> int | None:
    """That which new photos would join, or else the signed one."""
    found = sorted(exams.of_patient(db, number, date), key=lambda exam: exam.state == "signed")
    return found[0].id if found else None

"""Which patient's record and which exam a filed photo goes to."""

import datetime
import random
from sqlite3 import Connection

from funduscope.clinic.assessing import filed_under, is_empty
from funduscope.clinic.context import Clinic
from funduscope.clinic.store import exams, patients, photos
from funduscope.clinic.store.exams import StoredExam
from funduscope.clinic.store.patients import StoredPatient
from funduscope.domain.patient import PatientId
from funduscope.domain.photo import FiledPhoto
from funduscope.errors import StoreError
from funduscope.screening.exams import into_exams


def records_under(db: Connection, patient: PatientId) -> list[StoredPatient]:
    """Those with this id. A record without an issuer counts once it holds a photo that is tagged so."""
    return patients.with_id(db, patient) or [
        record
        for record in patients.with_id(db, PatientId(id=patient.id))
        if any(stored.photo.tags.patient == patient for stored in photos.of_patient(db, record.number))
    ]


def same_person(records: list[StoredPatient], photo: FiledPhoto) -> StoredPatient | None:
    """Of records under one id, that with whose photos a batch would put this one."""
    if not records:
        return None
    newcomer = photo.replace(id=None, filing=photo.filing.replace(patient=records[0].patient.id))
    stand_ins = [filed_under(photo, one.patient, photo.filing.date).replace(id=one.number) for one in records]
    together = {one.id for one in into_exams([newcomer, *stand_ins])[0].photos}
    return next((record for record in records if record.number in together), None)


def only_one(records: list[StoredPatient]) -> StoredPatient | None:
    """For a person who has named a patient by id alone."""
    if len(records) > 1:
        choices = "; ".join(f"number {record.number} is {record.patient.id}" for record in records)
        raise StoreError(f"Several patients have this id ({choices}). Choose one by number.")
    return records[0] if records else None


def unsigned_exam(db: Connection, number: int, date: datetime.date) -> StoredExam | None:
    return next((exam for exam in exams.of_patient(db, number, date) if exam.state != "signed"), None)


def exam_for(db: Connection, clinic: Clinic, number: int | None, date: datetime.date) -> int:
    """The patient's exam of that day, begun if need be. A photo of nobody gets an exam of its own.

    A signed exam takes no more photos, so a second one begins beside it, with its history.
    """
    if number and (exam := unsigned_exam(db, number, date)):
        return exam.id
    signed = exams.of_patient(db, number, date) if number else []
    exam_id = exams.add(
        db,
        number,
        date,
        "closed" if date < clinic.today() else "open",
        drawn=random.random() < clinic.second_look,
        blind=number is not None and random.random() < clinic.blind,
    )
    if signed:
        exams.set_history(db, exam_id, signed[-1].history)
    return exam_id


def tidy_after_a_photo_left(db: Connection, exam_id: int) -> None:
    """An exam with nothing left in it goes, and so does a record that only its photos had made."""
    exam = exams.get(db, exam_id)
    if is_empty(exam, photos.of_exam(db, exam_id)):
        exams.delete(db, exam_id)
    if exam.patient_number:
        record = patients.get(db, exam.patient_number)
        if record.entered is None and not exams.of_patient(db, record.number):
            patients.delete(db, record.number)

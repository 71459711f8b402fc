"""From what is stored to an exam for `referral`, and keeping each stored assessment up to date."""

import datetime
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from sqlite3 import Connection

from funduscope.clinic.store import exams, patients, photos, readings, referrals
from funduscope.clinic.store.exams import StoredExam
from funduscope.clinic.store.patients import StoredPatient
from funduscope.clinic.wording import word_assessment
from funduscope.domain.assessment import Assessment
from funduscope.domain.exam import Exam
from funduscope.domain.flags import Flag
from funduscope.domain.history import History
from funduscope.domain.patient import Patient, Person
from funduscope.domain.photo import FiledPhoto
from funduscope.domain.statements import Reading
from funduscope.referral.assess import assess
from funduscope.referral.earlier import review_flags
from funduscope.referral.policy import Policy
from funduscope.referral.reopened import reading_that_holds
from funduscope.screening.exams import into_exams


def exam_of(db: Connection, stored: StoredExam) -> Exam:
    """All that the exam's decision depends on."""
    record = patients.get(db, stored.patient_number) if stored.patient_number else None
    patient = record.patient if record else None
    own = [one.photo for one in photos.of_exam(db, stored.id)]
    exam = Exam(
        patient=patient,
        date=stored.date,
        photos=tuple(one.replace(filing=one.filing.replace(patient=patient and patient.id)) for one in own),
        history=stored.history,
        closed=stored.state != "open",
        readings=(signed_reading(db, stored.id, own),) if stored.versions else (),
        earlier=exams.earlier(db, record.number, stored.date, stored.id) if record else (),
    )
    exam = _beside_other_exams(db, stored, exam)
    if record and _may_have_a_past_elsewhere(db, record, exam):
        return exam.replace(flags=(*exam.flags, Flag(code="kept_apart")))
    return exam


def signed_reading(db: Connection, exam_id: int, its_photos: Sequence[FiledPhoto]) -> Reading:
    """What graders have signed, as far as it holds for the photos that the exam has now."""
    signed = [(one.reading, one.photos) for one in readings.of_exam(db, exam_id) if one.kind == "signed"]
    return reading_that_holds(signed, its_photos)


def filed_under(photo: FiledPhoto, patient: Patient | None, date: datetime.date) -> FiledPhoto:
    """The photo as the store has it, whatever its file said."""
    if patient is None:
        return photo
    return photo.replace(filing=photo.filing.replace(patient=patient.id, person=patient.person, date=date))


def _beside_other_exams(db: Connection, stored: StoredExam, exam: Exam) -> Exam:
    """With the flags and the photos kept apart that a batch of all these photos would give it."""
    near = photos.near(db, stored)
    if not (exam.photos and (near or len(exam.photos) > 1)):
        return exam
    numbers = {one.patient_number for one in near}
    owners = {number: patients.get(db, number).patient if number else None for number in numbers}
    grouped = into_exams(
        [filed_under(photo, exam.patient, exam.date) for photo in exam.photos]
        + [filed_under(one.photo, owners[one.patient_number], one.exam_date) for one in near]
    )[0]
    own = {photo.id for photo in exam.photos}
    of_the_same_day = tuple(photo.findings for photo in grouped.photos if photo.id not in own)
    return exam.replace(flags=grouped.flags, kept_apart=grouped.kept_apart + of_the_same_day)


def _may_have_a_past_elsewhere(db: Connection, record: StoredPatient, exam: Exam) -> bool:
    """The same id once came with an issuer and once without, and the other record's past calls for review."""
    own = record.patient
    return any(
        carried_forward(db, other, exam.date)
        for other in patients.sharing_id(db, own.id.id)
        if other.number != record.number
        and other.patient.id.may_be(own.id)
        and not other.patient.person.differences(own.person)
    )


def carried_forward(db: Connection, record: StoredPatient, date: datetime.date) -> list[Flag]:
    """What a patient's earlier exams mean for one on this day, whatever its photos show."""
    exam = Exam(patient=record.patient, date=date, photos=(), earlier=exams.earlier(db, record.number, date))
    return list(review_flags(exam, {"right": None, "left": None}))


def is_empty(stored: StoredExam, its_photos: Sequence[object]) -> bool:
    return not its_photos and not stored.versions and stored.history == History()


def reassess(db: Connection, policy: Policy, stored: StoredExam) -> Assessment:
    """Store what an unsigned exam comes to now. Later exams see a reopened one as it was signed."""
    assessment = assess(exam_of(db, stored), policy)
    listed = not is_empty(stored, assessment.exam.photos)
    worded = word_assessment(assessment)
    exams.save_assessment(db, stored.id, worded, needs_review=assessment.needs_review, listed=listed)
    referrals.update_has_outcome(db, stored.id)
    if not stored.versions:
        exams.save_summary(db, stored.id, assessment.as_earlier())
    return assessment


@contextmanager
def reassessing(db: Connection, policy: Policy, *exam_ids: int) -> Iterator[set[int]]:
    """Around any change to exams. Afterwards they are assessed again, with all that they bear or bore on.

    Args:
        db: Inside the change's transaction.
        policy: The one in use.
        exam_ids: The exams that will change. Add those that the block makes to the set that it is given.
    """
    changed = set(exam_ids)
    affected, before = bearing_on(db, changed), _existing(db, changed)
    yield changed
    for number in {exam.patient_number for exam in (*before, *_existing(db, changed))}:
        if number and (record := patients.find(db, number)) and describe_again(db, record):
            changed |= {exam.id for exam in exams.of_patient(db, number)}
    for exam in _existing(db, affected | bearing_on(db, changed)):
        if exam.state != "signed":
            reassess(db, policy, exam)


def bearing_on(db: Connection, exam_ids: set[int]) -> set[int]:
    """These exams, their patients' later ones, and those whose photos may be of the same people."""
    found = set(exam_ids)
    for exam in _existing(db, exam_ids):
        found |= {photo.exam_id for photo in photos.near(db, exam)}
        if exam.patient_number:
            found |= {
                other.id for other in exams.of_patient(db, exam.patient_number) if other.date >= exam.date
            }
    return found


def _existing(db: Connection, exam_ids: set[int]) -> list[StoredExam]:
    """The oldest first, since each is assessed with those before it."""
    found = (exams.find(db, exam_id) for exam_id in exam_ids)
    return sorted(filter(None, found), key=lambda exam: (exam.date, exam.id))


def describe_again(db: Connection, record: StoredPatient) -> bool:
    """Set a record's details, and say whether they changed.

    What a person entered stands. The rest is from the first photos that tell it, and leaves with them.
    """
    person = Person()
    for stored in photos.of_patient(db, record.number):
        if not person.differences(stored.photo.filing.person):
            person = Person.described_by([person, stored.photo.filing.person])
    person = person.replace(**(record.entered or {}))
    if person != record.patient.person:
        patients.save(db, replace(record, patient=record.patient.replace(person=person)))
    return person != record.patient.person

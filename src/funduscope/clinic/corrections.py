"""Moving and removing photos. Neither changes a photo's day, nor takes a name or a history along."""

from sqlite3 import Connection

from funduscope.clinic import placing, views
from funduscope.clinic.assessing import reassessing
from funduscope.clinic.context import Clinic
from funduscope.clinic.exams import require_unsigned
from funduscope.clinic.records import ExamRecord, Removal
from funduscope.clinic.requests import Owner, patient_id
from funduscope.clinic.roles import User
from funduscope.clinic.store import audit, exams, patients, photos, readings, referrals
from funduscope.clinic.store.exams import StoredExam
from funduscope.clinic.store.patients import StoredPatient
from funduscope.clinic.store.photos import StoredPhoto, WhyApart
from funduscope.domain.dates import is_day_of_photography
from funduscope.domain.patient import Patient, Person
from funduscope.domain.photo import FiledPhoto, Filing
from funduscope.domain.statements import Statement
from funduscope.errors import StoreError, UsageError
from funduscope.referral.photo import disease_in
from funduscope.referral.reopened import saw_disease
from funduscope.screening.filing import file_photo


def move_photo(clinic: Clinic, photo_id: int, owner: Owner, user: User) -> ExamRecord:
    """File a photo of an unsigned exam under another patient, eye or day. Returns the exam that it is in."""
    with clinic.database.transaction() as db:
        stored = photos.get(db, photo_id)
        _leave_a_dispute_to_graders(exams.get(db, stored.exam_id), user)
        record, photo = _named_record(db, owner), stored.photo
        if record:
            photo = _confirmed_for(stored, record)
        elif stored.patient_number:
            record = patients.get(db, stored.patient_number)
        filing = photo.filing
        if owner.eye:
            flags = tuple(flag for flag in filing.flags if flag.code != "name_gives_other_eye")
            filing = filing.replace(eye=owner.eye, flags=flags)
        if date := stored.received if owner.today else owner.date:
            if not is_day_of_photography(date, clinic.today()):
                raise UsageError(f"A photo cannot have been taken on {date}.")
            filing = filing.on(date)
        target = refile(db, clinic, stored, photo.replace(filing=filing), record, user.name)
        return views.exam_record(db, target)


def remove_photo(clinic: Clinic, photo_id: int, user: User) -> Removal:
    """Take a photo out of an unsigned exam. One that may show disease is somebody's, and is kept apart.

    Only a grader can delete that one in turn.
    """
    with clinic.database.transaction() as db:
        stored, kept = photos.get(db, photo_id), None
        exam = exams.get(db, stored.exam_id)
        require_unsigned(exam)
        _leave_a_dispute_to_graders(exam, user)
        is_worrying = _may_show_disease(db, stored)
        if is_worrying and stored.patient_number:
            filing = Filing(
                eye=stored.photo.eye, date=stored.exam_date, date_source=stored.photo.filing.date_source
            )
            was_under = Statement(patient=patients.get(db, stored.patient_number).patient.id)
            apart = stored.photo.replace(stated=was_under, filing=filing)
            kept = refile(db, clinic, stored, apart, None, user.name, "taken_out")
        elif is_worrying and not user.may_act_as("grader"):
            raise StoreError("This photo may show disease, so only a grader can delete it.")
        else:
            with reassessing(db, clinic.policy, stored.exam_id):
                photos.remove(db, photo_id)
                audit.note(db, user.name, "remove photo", stored.exam_id, f"photo {photo_id}")
                _tidy(db, stored.exam_id)
        return Removal(
            exam=views.exam_record(db, stored.exam_id) if exams.find(db, stored.exam_id) else None,
            kept=kept,
            detail="The photo is taken out. It may show disease, so it is kept among the unassigned photos."
            if kept
            else "The photo is deleted.",
        )


def refile(
    db: Connection,
    clinic: Clinic,
    stored: StoredPhoto,
    photo: FiledPhoto,
    record: StoredPatient | None,
    who: str,
    why_apart: WhyApart | None = None,
) -> int:
    """Put `photo` in the place of `stored`, under this record or nobody. Returns its exam's id."""
    number, date = record.number if record else None, photo.filing.date
    if (number, photo) == (stored.patient_number, stored.photo):
        return stored.exam_id
    require_unsigned(exams.get(db, stored.exam_id))
    with reassessing(db, clinic.policy, stored.exam_id) as changed:
        if (number, date) == (stored.patient_number, stored.photo.filing.date):
            target = stored.exam_id
        elif number and exams.of_patient(db, number, date) and not placing.unsigned_exam(db, number, date):
            raise StoreError("That patient's exam of that day is signed. A grader must reopen it first.")
        else:
            target = placing.exam_for(db, clinic, number, date)
        photos.save(db, stored.id, target, photo, None if record else why_apart or stored.why_apart)
        detail = (
            f"photo {stored.id}, from exam {stored.exam_id} ({stored.photo.eye}) to {photo.eye}, of {date}"
        )
        audit.note(db, who, "assign photo" if record else "set photo apart", target, detail)
        _tidy(db, stored.exam_id)
        changed.add(target)
    return target


def _leave_a_dispute_to_graders(exam: StoredExam, user: User) -> None:
    """The blind reading stays with the exam, so a photo that left it would look healthy again."""
    if exam.disputed and not user.may_act_as("grader"):
        raise StoreError("A grader has doubts about this exam, so only a grader can correct its photos.")


def _may_show_disease(db: Connection, stored: StoredPhoto) -> bool:
    """To the model or to any grader. One that was taken out and kept has left its readings behind."""
    said = [
        one.reading.of(one.photos[stored.id])
        for one in readings.of_exam(db, stored.exam_id)
        if stored.id in one.photos
    ]
    return (
        disease_in(stored.photo.findings) is not None
        or any(saw_disease(eye) for eye in said)
        or stored.why_apart == "taken_out"
    )


def _tidy(db: Connection, exam_id: int) -> None:
    """An emptied exam is deleted, and a referral that someone has acted on must not go with it unnoticed."""
    if referrals.has_steps(db, exam_id) and not photos.of_exam(db, exam_id):
        raise StoreError(
            "This is the last photo of a referral that has steps recorded. Strike those out first."
        )
    placing.tidy_after_a_photo_left(db, exam_id)


def _named_record(db: Connection, owner: Owner) -> StoredPatient | None:
    if owner.patient_number:
        return patients.get(db, owner.patient_number)
    if owner.patient is None:
        return None
    named = patient_id(owner.patient, owner.issuer)
    known = patients.with_id(db, named) if named.issuer else patients.called(db, named.id)
    return placing.only_one(known) or patients.add(db, Patient(id=named))


def _confirmed_for(stored: StoredPhoto, record: StoredPatient) -> FiledPhoto:
    """A typed name stays only with the patient for whom it was typed, and the day stays as it was."""
    photo, patient = stored.photo, record.patient
    was_typed_for_them = photo.stated.patient is None or photo.stated.patient.may_be(patient.id)
    stays = stored.patient_number == record.number or (stored.patient_number is None and was_typed_for_them)
    stated = Statement(patient=patient.id, person=photo.stated.person if stays else Person(), confirmed=True)
    filing, before = file_photo(photo.tags, photo.clues, stated, stored.received), photo.filing
    is_disputed = any(conflict.detail == "eye" for conflict in before.conflicts)
    filing = filing.replace(
        person=Person() if patient.person.differences(filing.person) else filing.person,
        eye=None if is_disputed else before.eye,
        date=before.date,
        date_source=before.date_source,
        flags=tuple(flag for flag in before.flags if flag.code not in ("conflict", "recorded")),
    )
    return photo.replace(stated=stated, filing=filing)

"""Erasing a patient for good."""

from dataclasses import dataclass
from sqlite3 import Connection

from funduscope.clinic.assessing import bearing_on
from funduscope.clinic.placing import only_one
from funduscope.clinic.store import erasures, exams, patients, photos
from funduscope.clinic.store.database import Database
from funduscope.clinic.store.patients import StoredPatient
from funduscope.clinic.store.photos import StoredPhoto
from funduscope.errors import NotFoundError, StoreError


@dataclass(frozen=True)
class Erased:
    exams: int
    others: list[str]
    """Patients who have the same id from another issuer, and were not erased."""
    unassigned: int
    """Photos that may be theirs, but may as well be another patient's, and were not erased."""


def erase_patient(database: Database, patient: str | int, who: str) -> Erased:
    """Delete a patient with all exams, photos and reports, and overwrite them in the file.

    Args:
        database: It may be open in a running server too.
        patient: Their id, perhaps as `ISSUER/ID`; or their number.
        who: For the audit trail.
    """
    with database.transaction() as db:
        record = patients.get(db, patient) if isinstance(patient, int) else _called(db, patient)
        apart = [
            stored
            for stored in photos.unassigned_that_may_be_of(db, record.patient.id.key[0])
            if any(one.may_be(record.patient.id) for one in photos.ids_in(stored.photo))
        ]
        theirs = {stored.exam_id for stored in apart if _names_them_alone(db, stored, record)}
        touched = bearing_on(db, theirs | {exam.id for exam in exams.of_patient(db, record.number)})
        count = erasures.erase(db, [record.number], theirs, who)
        erasures.mark_to_reassess(db, touched)
        erasures.write_marks(db, database.folder)
        others = [str(other.patient.id) for other in patients.sharing_id(db, record.patient.id.id)]
    if not database.empty_log():
        raise StoreError(
            "The patient is erased, but a backup or export that is running keeps traces in the database's "
            "log. They go when the server next stops."
        )
    return Erased(count, others, len(apart) - len(theirs))


def _called(db: Connection, text: str) -> StoredPatient:
    if record := only_one(patients.called(db, text)):
        return record
    raise NotFoundError("There is no such patient.")


def _names_them_alone(db: Connection, stored: StoredPhoto, record: StoredPatient) -> bool:
    """Whether a photo that was kept apart, such as `Copy of 17_OS`, points to this patient and no other."""
    photo, own = stored.photo, record.patient.id
    typed = None if stored.why_apart == "taken_out" else photo.stated.patient
    declared = [one for one in (typed, photo.tags.patient, photo.clues.patient) if one]
    holders = [other for one in photo.filing.candidates for other in patients.sharing_id(db, one.id)]
    return (
        any(one.may_be(own) for one in (*declared, *photo.clues.candidates))
        and all(one.may_be(own) for one in declared)
        and all(holder.number == record.number for holder in holders)
    )

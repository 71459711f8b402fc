"""Registering patients, and correcting and merging their records."""

import datetime
from dataclasses import replace
from sqlite3 import Connection
from typing import Any

from funduscope.clinic.assessing import describe_again, reassessing
from funduscope.clinic.context import Clinic
from funduscope.clinic.exams import join_those_of_its_day
from funduscope.clinic.requests import Merge, PatientChange, Registration, patient_id
from funduscope.clinic.store import audit, exams, patients
from funduscope.clinic.store.patients import StoredPatient
from funduscope.clinic.wording import DETAILS
from funduscope.domain.patient import Patient, Person, is_nobody
from funduscope.errors import StoreError, UsageError

_EARLIEST_BIRTH = datetime.date(1900, 1, 2)


def register(clinic: Clinic, registration: Registration, who: str) -> tuple[int, bool]:
    """Returns the record's number, and whether it is new. A known patient's record gains what it lacked."""
    new_id = patient_id(registration.id, registration.issuer)
    entered = {name: value for name, value in _details(clinic, registration).items() if value}
    person = Person.model_validate(entered)
    with clinic.database.transaction() as db:
        holders = patients.with_id(db, new_id)
        known = next((one for one in holders if not one.patient.person.differences(person)), None)
        if holders and not known:
            differing = " and ".join(DETAILS[one] for one in holders[0].patient.person.differences(person))
            raise StoreError(f"A patient with this id is registered already, with another {differing}.")
        record = known or patients.add(db, Patient(id=new_id), entered={})
        language = record.patient.language or _language(clinic, registration.language)
        lacking = {name: value for name, value in entered.items() if not getattr(record.patient.person, name)}
        if not known or lacking or record.entered is None or language != record.patient.language:
            _save(db, clinic, record, record.patient.replace(language=language), lacking)
            audit.note(db, who, "register", detail=f"patient {record.number}")
    return record.number, not known


def edit(clinic: Clinic, number: int, change: PatientChange, who: str) -> None:
    """Correct a record. Reports that are signed keep what they say."""
    sent, entered = change.model_fields_set, _details(clinic, change)
    with clinic.database.transaction() as db:
        record = patients.get(db, number)
        patient = record.patient
        if sent & {"id", "issuer"}:
            issuer = change.issuer if "issuer" in sent else patient.id.issuer
            new_id = patient_id(change.id or patient.id.id, issuer)
            if new_id != patient.id and patients.with_id(db, new_id):
                raise StoreError(
                    "Another patient has this id. If they are one person, merge the two records."
                )
            patient = patient.replace(id=new_id)
        if "language" in sent:
            patient = patient.replace(language=_language(clinic, change.language))
        _save(db, clinic, record, patient, entered)
        audit.note(db, who, "edit patient", detail=f"patient {number}: {', '.join(sorted(sent))}")
        for other in patients.with_id(db, patient.id):
            corrected = patients.get(db, number)
            if _was_apart_by_a_slip(db, record, corrected, other):
                _merge(db, clinic, other, corrected, who)


def _was_apart_by_a_slip(
    db: Connection, before: StoredPatient, corrected: StoredPatient, other: StoredPatient
) -> bool:
    """As with Jon and John under one id, once either is corrected. Two signed pasts need a grader's merge."""
    person = corrected.patient.person
    differed = before.patient.person.differences(other.patient.person)
    agrees_now = not person.differences(other.patient.person) and all(
        getattr(person, one) for one in differed
    )
    signed = [any(exam.versions for exam in exams.of_patient(db, one.number)) for one in (corrected, other)]
    return other.number != corrected.number and bool(differed) and agrees_now and not all(signed)


def merge(clinic: Clinic, number: int, request: Merge, who: str) -> None:
    """Make one record of two. The details of `request.into` stand, and a day's unsigned exams are joined."""
    with clinic.database.transaction() as db:
        source, target = patients.get(db, number), patients.get(db, request.into)
        if source.number == target.number:
            raise UsageError("A record cannot be merged with itself.")
        if (differences := source.patient.person.differences(target.patient.person)) and not request.confirm:
            differing = " and ".join(DETAILS[one] for one in differences)
            raise StoreError(f"The records differ in {differing}. Confirm that they are one person.")
        _merge(db, clinic, source, target, who)


def _merge(db: Connection, clinic: Clinic, source: StoredPatient, target: StoredPatient, who: str) -> None:
    both = [exam.id for one in (source, target) for exam in exams.of_patient(db, one.number)]
    with reassessing(db, clinic.policy, *both):
        patients.hand_over(db, source.number, target.number)
        person = Person.described_by([target.patient.person, source.patient.person])
        language = target.patient.language or source.patient.language
        patient = target.patient.replace(person=person, language=language)
        entered = person.model_dump(mode="json", exclude_none=True)
        patients.save(db, StoredPatient(target.number, patient, entered))
        audit.note(db, who, "merge", detail=f"patient {source.number} into patient {target.number}")
        for exam in sorted(exams.of_patient(db, target.number), key=lambda exam: not exam.versions):
            if exam.state != "signed" and exams.find(db, exam.id):
                join_those_of_its_day(db, exam, who)


def _save(
    db: Connection, clinic: Clinic, record: StoredPatient, patient: Patient, entered: dict[str, Any]
) -> None:
    with reassessing(db, clinic.policy, *(exam.id for exam in exams.of_patient(db, record.number))):
        record = replace(record, patient=patient, entered=(record.entered or {}) | entered)
        patients.save(db, record)
        describe_again(db, record)


def _details(clinic: Clinic, change: PatientChange) -> dict[str, Any]:
    """The name, birth date and sex that were sent, as JSON values."""
    if change.birth_date and not _EARLIEST_BIRTH <= change.birth_date <= clinic.today():
        raise UsageError(f"Nobody who is screened today was born on {change.birth_date}.")
    details = change.model_dump(mode="json", include=change.model_fields_set & set(Person.model_fields))
    return details | {"name": None} if "name" in details and is_nobody(change.name or "") else details


def _language(clinic: Clinic, written: str | None) -> str | None:
    """Its code, if there are letters in it."""
    found = clinic.details.find_language(written) if written else None
    return found.code if found else written or None

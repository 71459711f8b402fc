"""Patients' records."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from funduscope.clinic import blind, exams, patients, views
from funduscope.clinic.erasing import Erased, erase_patient
from funduscope.clinic.records import LONGEST_NAME, ExamRecord, PatientRecord, Patients
from funduscope.clinic.requests import Merge, PatientChange, Registration
from funduscope.clinic.store import patients as stored_patients
from funduscope.server.access import Administrator, Grader, Operator
from funduscope.server.dependencies import Number, TheClinic, shown

router = APIRouter(prefix="/patients")


@router.get("")
def search(
    user: Operator,
    clinic: TheClinic,
    q: Annotated[str, Query(max_length=LONGEST_NAME)] = "",
    limit: Annotated[int, Query(ge=1, le=1000)] = 20,
) -> Patients:
    """Find patients by parts of an id or a name, in any case and order."""
    with clinic.database.transaction(write=False) as db:
        return Patients(patients=stored_patients.search(db, q, limit))


@router.post(
    "", status_code=201, responses={200: {"model": PatientRecord, "description": "They were known."}}
)
def register(
    user: Operator, clinic: TheClinic, response: Response, registration: Registration
) -> PatientRecord:
    number, is_new = patients.register(clinic, registration, user.name)
    response.status_code = 201 if is_new else 200
    return patient(user, clinic, number)


@router.get("/{number}")
def patient(user: Operator, clinic: TheClinic, number: Number) -> PatientRecord:
    """The record, all exams, and what carries forward to today's."""
    with clinic.database.transaction(write=False) as db:
        return views.patient_record(db, clinic, number, blind.hidden_from(db, user))


@router.patch("/{number}")
def edit(user: Operator, clinic: TheClinic, number: Number, change: PatientChange) -> PatientRecord:
    """Correct the fields that are sent."""
    patients.edit(clinic, number, change, user.name)
    return patient(user, clinic, number)


@router.post("/{number}/merge")
def merge(user: Grader, clinic: TheClinic, number: Number, request: Merge) -> PatientRecord:
    """Give this record's exams to another record of the same person."""
    patients.merge(clinic, number, request, user.name)
    return patient(user, clinic, request.into)


@router.post("/{number}/exam")
def todays_exam(user: Operator, clinic: TheClinic, number: Number) -> ExamRecord:
    """Today's exam, begun if there is none."""
    return shown(clinic, user, exams.todays_exam(clinic, number, user.name))


@router.delete("")
def erase_by_id(user: Administrator, clinic: TheClinic, request: Request, patient: str) -> Erased:
    """Erase the patient with this id, with all exams, photos and reports, for good."""
    return _erase(request, clinic, patient, user.name)


@router.delete("/{number}")
def erase(user: Administrator, clinic: TheClinic, request: Request, number: Number) -> Erased:
    """The same, by the record's number."""
    return _erase(request, clinic, number, user.name)


def _erase(request: Request, clinic: TheClinic, patient: str | int, who: str) -> Erased:
    try:
        return erase_patient(clinic.database, patient, who)
    finally:
        clinic.pictures.forget()
        request.app.state.arrivals.forget_refused()
        exams.keep_up(clinic)

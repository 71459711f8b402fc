"""From an assessed exam to its report."""

import re

from funduscope.domain.assessment import Assessment, EyeAssessment
from funduscope.domain.exam import Exam
from funduscope.domain.patient import fold
from funduscope.reports.doctor_letter import doctor_letter
from funduscope.reports.eyes import eyes_to_show, signs_in
from funduscope.reports.language import Language
from funduscope.reports.patient_letter import patient_letter
from funduscope.reports.pictures import Original, Overlay, pictures_of
from funduscope.reports.report import EyeResult, Letterhead, Report, Signature, Study, Subject, stable_uuid
from funduscope.reports.settings import ClinicDetails, ClinicSettings
from funduscope.reports.stationery import name_of, printable
from funduscope.reports.wording import reason


def compose(
    assessment: Assessment,
    *,
    key: str,
    register_id: str = "",
    original: Original | None = None,
    overlay: Overlay | None = None,
    clinic: ClinicDetails | None = None,
    signature: Signature | None = None,
    language: str | None = None,
    credit: str = "",
) -> Report:
    """Word both letters and draw the pictures. Any format can then be written from the result alone.

    Args:
        assessment: The exam with its decision; for a signed one, with the grader's readings.
        key: Tells this exam from all others, and stays the same when it is amended.
        register_id: Tells this list of patients from another clinic's, where the same ids recur.
        original: Gives each photo's file. Without it, the report has no pictures.
        overlay: Outlines lesions, with the model that graded. It is called only for eyes with disease.
        clinic: The letterhead, where to go, and the languages.
        signature: Who signed this version, if anyone has.
        language: Of both letters. By default the patient's is in theirs, and the doctor's in the clinic's.
        credit: For the photos, if they are not the clinic's own.
    """
    clinic = clinic or ClinicDetails()
    exam, settings, eyes = assessment.exam, clinic.settings, eyes_to_show(assessment)
    for_doctor = clinic.language_named(language)
    for_patient, remarks = (for_doctor, []) if language else _patients_language(exam, clinic)
    pictures = {eye.eye: pictures_of(eye, original, overlay) for eye in eyes} if original else {}
    return Report(
        key=key,
        register_id=register_id,
        subject=_subject(exam, settings, register_id),
        date=exam.date,
        decision=assessment.decision,
        due=assessment.due,
        eyes=tuple(_result(eye, for_doctor) for eye in eyes),
        model=exam.model,
        signature=signature,
        letterhead=Letterhead(**settings.model_dump(include=set(Letterhead.model_fields))),
        for_doctor=doctor_letter(
            assessment, signature, pictures, for_doctor, [*remarks, credit] if credit else remarks
        ),
        for_patient=patient_letter(assessment, signature, settings, for_patient),
        pictures=tuple(picture.jpeg for of_eye in pictures.values() for picture in of_eye if picture.jpeg),
        study=_study(exam),
    )


def translated(report: Report, assessment: Assessment, clinic: ClinicDetails, language: str) -> Report:
    """A copy with the patient's letter in another language. `assessment` is the one that it was made of."""
    wanted = clinic.language_named(language)
    if wanted.code == report.for_patient.language:
        return report
    return report.replace(for_patient=patient_letter(assessment, report.signature, clinic.settings, wanted))


def _patients_language(exam: Exam, clinic: ClinicDetails) -> tuple[Language, list[str]]:
    """Without a catalogue for it, the clinic's own, and a remark so that someone explains the letter."""
    usual, wanted = clinic.language_named(None), exam.patient and exam.patient.language
    if not wanted:
        return usual, []
    if found := clinic.find_language(wanted):
        return found, []
    remark = usual.say(
        "There is no letter in the patient's language ({language}); please explain the result.",
        language=printable(wanted),
    )
    return usual, [remark]


def _subject(exam: Exam, settings: ClinicSettings, register_id: str) -> Subject:
    patient = exam.patient
    issuer = printable(patient.id.issuer) if patient else ""
    return Subject(
        id=printable(patient.id.id) if patient else None,
        issuer=issuer or None,
        system=_system(issuer, settings, register_id),
        name=name_of(exam),
        birth_date=patient.person.birth_date if patient else None,
        sex=patient.person.sex if patient else None,
    )


def _system(issuer: str, settings: ClinicSettings, register_id: str) -> str:
    """Where the clinic names none, one that no other issuer or clinic shares."""
    named = {fold(name): uri for name, uri in settings.issuer_systems.items()} | {"": settings.patient_system}
    if uri := named.get(fold(issuer)):
        return uri
    if re.fullmatch(r"[0-2](\.(0|[1-9]\d*)){3,}", issuer):
        return f"urn:oid:{issuer}"
    return stable_uuid("patients", register_id, fold(issuer)).urn


def _result(eye: EyeAssessment, language: Language) -> EyeResult:
    return EyeResult(
        eye=eye.eye,
        status="ungradable" if eye.status in ("not_fundus", "unreadable") else eye.status,
        grade=eye.grade,
        edema=eye.edema,
        other_findings=signs_in(eye),
        statement=reason(eye, language),
    )


def _study(exam: Exam) -> Study | None:
    study = exam.study
    if study is None or study.study_uid is None:
        return None
    files = (photo.tags.dicom for photo in exam.photos if photo.tags.dicom)
    photos = [
        (file.class_uid, file.instance_uid)
        for file in files
        if file.study_uid == study.study_uid and file.class_uid and file.instance_uid
    ]
    return Study(header=study.header, photos=tuple(dict.fromkeys(photos)))

"""An exam's report. A signed one is composed once, and kept."""

from collections.abc import Callable
from dataclasses import dataclass

from funduscope.clinic.assessing import exam_of, reassess
from funduscope.clinic.context import Clinic
from funduscope.clinic.store import audit, cameras, counters, exams, photos, readings
from funduscope.clinic.store.exams import StoredExam
from funduscope.domain.assessment import Assessment
from funduscope.domain.photo import FiledPhoto
from funduscope.errors import NotFoundError
from funduscope.referral.assess import assess
from funduscope.reports.compose import compose, translated
from funduscope.reports.formats import Format
from funduscope.reports.report import LetterName, Report, Signature


@dataclass(frozen=True)
class Wanted:
    version: int | None = None
    """By default the last that was signed, or the unsigned report."""
    language: str | None = None
    """Of the patient's letter. By default their own."""
    letter: LetterName = "both"


def write_report(clinic: Clinic, exam_id: int, kind: Format, wanted: Wanted, who: str) -> bytes:
    """The report as a file. Its reading goes into the audit trail."""
    with clinic.database.transaction(write=False) as db:
        exam = exams.get(db, exam_id)
    version = wanted.version or exam.versions
    if version > exam.versions:
        raise NotFoundError("The exam has no such version.")
    if version:
        report = signed_report(clinic, exam_id, version, wanted.language)
    else:
        report = _unsigned_report(clinic, exam, wanted.language, kind.has_pictures)
    content = kind.write(report, wanted.letter, superseded=version < exam.versions)
    with clinic.database.transaction() as db:
        which = f"version {version}" if version else "unsigned"
        audit.note(db, who, "read report", exam_id, f"{which}, {kind.suffix.lstrip('.')}")
    return content


def signed_report(clinic: Clinic, exam_id: int, version: int, language: str | None = None) -> Report:
    """As it was signed. The patient's letter in another language is kept too, from its first printing."""
    report = _kept(
        clinic, exam_id, version, "", lambda signed: _of_an_old_signature(clinic, exam_id, version, signed)
    )
    code = clinic.details.language_named(language).code if language else report.for_patient.language
    if code == report.for_patient.language:
        return report
    return _kept(
        clinic, exam_id, version, code, lambda signed: translated(report, signed, clinic.details, code)
    )


def compose_report(
    clinic: Clinic,
    exam: StoredExam,
    assessment: Assessment,
    signature: Signature | None,
    pictures: bool = True,
) -> Report:
    """Lesions are outlined only by the model that graded the photos."""

    def original(photo: FiledPhoto) -> bytes | None:
        with clinic.database.transaction(write=False) as db:
            return photos.original(db, photo.id) if photo.id and photos.find(db, photo.id) else None

    with clinic.database.transaction(write=False) as db:
        register_id = counters.register_id(db)
    models = {cameras.model_in(photo.findings.model) for photo in assessment.exam.photos}
    may_outline = clinic.card.maps and models == {clinic.card.label}
    return compose(
        assessment,
        key=exam.uuid,
        register_id=register_id,
        original=original if pictures else None,
        overlay=clinic.pictures.overlay if may_outline else None,
        clinic=clinic.details,
        signature=signature,
    )


def keep_old_reports(clinic: Clinic, exam_id: int) -> None:
    """Before a signed exam's photos may change: those of its reports that were never opened."""
    with clinic.database.transaction(write=False) as db:
        versions = exams.get(db, exam_id).versions
    for version in range(1, versions + 1):
        signed_report(clinic, exam_id, version)


def _kept(
    clinic: Clinic, exam_id: int, version: int, language: str, make: Callable[[Assessment], Report]
) -> Report:
    with clinic.database.transaction(write=False) as db:
        if report := readings.find_report(db, exam_id, version, language):
            return report
        signed = readings.signed_assessment(db, exam_id, version)
    report = make(signed)
    with clinic.database.transaction() as db:
        exams.get(db, exam_id)
        readings.keep_report(db, exam_id, version, report, language)
        return readings.find_report(db, exam_id, version, language) or report


def _of_an_old_signature(clinic: Clinic, exam_id: int, version: int, signed: Assessment) -> Report:
    """Release 0.1.0 kept the signed decision and its words, but no report."""
    with clinic.database.transaction(write=False) as db:
        exam, kept = exams.get(db, exam_id), readings.versions(db, exam_id)[version - 1]
        frames = {stored.id: stored.photo.findings for stored in photos.of_exam(db, exam_id)}
    eyes = tuple(
        eye.replace(
            photos=tuple(one.replace(findings=frames.get(one.id or 0, one.findings)) for one in eye.photos)
        )
        for eye in signed.eyes
    )
    signature = Signature(grader=kept.grader, time=kept.time, version=version, note=kept.note)
    return compose_report(clinic, exam, signed.replace(eyes=eyes), signature)


def _unsigned_report(clinic: Clinic, exam: StoredExam, language: str | None, pictures: bool) -> Report:
    with clinic.database.transaction(write=False) as db:
        assessment = assess(exam_of(db, exam), clinic.policy)
    if (assessment.decision, assessment.due) != (exam.decision, exam.due):  # the list must say the same
        with clinic.database.transaction() as db:
            if (exam := exams.get(db, exam.id)).state != "signed":
                assessment = reassess(db, clinic.policy, exam)
    report = compose_report(clinic, exam, assessment, None, pictures)
    return translated(report, assessment, clinic.details, language) if language else report

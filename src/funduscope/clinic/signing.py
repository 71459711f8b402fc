"""Previewing, signing and amending. What is signed is what the preview showed."""

import hashlib
from sqlite3 import Connection

from funduscope.clinic import blind, letters, views
from funduscope.clinic.assessing import exam_of, reassess, reassessing
from funduscope.clinic.context import Clinic
from funduscope.clinic.exams import require_unchanged, require_unsigned
from funduscope.clinic.grades import check_gradable, eye_grades, photos_seen
from funduscope.clinic.records import ExamRecord, Version
from funduscope.clinic.requests import Signing
from funduscope.clinic.store import audit, exams, outbox, readings, referrals
from funduscope.clinic.store.exams import StoredExam
from funduscope.clinic.worded import WordedAssessment
from funduscope.clinic.wording import word_assessment
from funduscope.domain.assessment import Assessment
from funduscope.domain.exam import EYES
from funduscope.errors import StoreError, UsageError
from funduscope.referral.assess import assess
from funduscope.reports.report import Report, Signature
from funduscope.reports.wording import DECISIONS


def preview(clinic: Clinic, exam_id: int, signing: Signing) -> WordedAssessment:
    """What signing or amending with these grades would decide. Nothing is stored."""
    with clinic.database.transaction(write=False) as db:
        return word_assessment(_with_the_draft(db, clinic, exams.get(db, exam_id), signing))


def sign(clinic: Clinic, exam_id: int, signing: Signing, grader: str, amend: bool = False) -> ExamRecord:
    """Sign an exam, or amend a signed one. Every version is kept with its report.

    The same request again, as after a reply was lost, gives the same answer and adds nothing.
    """
    request = hashlib.sha256(f"{grader}\n{signing.model_dump_json(exclude_unset=True)}".encode()).hexdigest()
    if not signing.expect:
        _require_todays_rules(clinic, exam_id)
    with clinic.database.transaction(write=False) as db:
        exam = exams.get(db, exam_id)
        if _is_a_repeat(db, exam, request, signing, amend):
            return views.exam_record(db, exam_id)
        _check(exam, signing, amend)
        assessment = _with_the_draft(db, clinic, exam, signing)
    _require_as_expected(assessment, signing)
    signature = Signature.model_validate(
        {"grader": grader, "time": audit.now(), "version": exam.versions + 1, "note": signing.note}
    )
    report = letters.compose_report(clinic, exam, assessment, signature)  # slow, so outside the lock
    with clinic.database.transaction() as db:
        latest = exams.get(db, exam_id)
        if not _is_a_repeat(db, latest, request, signing, amend):
            _check(latest, signing, amend)
            if latest.versions != exam.versions or _with_the_draft(db, clinic, latest, signing) != assessment:
                raise StoreError("The exam changed while it was being signed. Look at it again.")
            _store(db, clinic, exam, assessment, report, request)
        return views.exam_record(db, exam_id)


def _store(
    db: Connection, clinic: Clinic, exam: StoredExam, assessment: Assessment, report: Report, request: str
) -> None:
    """All that happens with a signature happens here, in its transaction."""
    signature, worded = report.signature, word_assessment(assessment)
    assert signature
    reading = readings.StoredReading(
        "signed", signature.grader, signature.time, assessment.exam.readings[-1], photos_seen(assessment.exam)
    )
    results = {eye: (assessment.eye(eye).grade, assessment.eye(eye).edema) for eye in EYES}
    with reassessing(db, clinic.policy, exam.id):
        readings.add(db, exam.id, reading, eye_grades(assessment.exam, results, clinic.policy), request)
        readings.add_version(db, exam.id, Version(**dict(signature), assessment=worded), assessment)
        readings.keep_report(db, exam.id, signature.version, report)
        exams.save_assessment(db, exam.id, worded, needs_review=False)
        exams.save_summary(db, exam.id, assessment.as_earlier(signed=True))
        exams.mark_signed(db, exam.id, signature.version)
        referrals.update_has_outcome(db, exam.id)
        blind.compare_with_signature(db, exam, signature.grader, worded)
        action = "amend" if exam.versions else "sign"
        audit.note(db, signature.grader, action, exam.id, f"version {signature.version}")
        outbox.queue(db, exam.id, clinic.destinations)


def _with_the_draft(db: Connection, clinic: Clinic, stored: StoredExam, signing: Signing) -> Assessment:
    exam, draft = exam_of(db, stored), signing.as_reading()
    check_gradable(exam, draft)
    return assess(exam.replace(closed=True, readings=(*exam.readings, draft)), clinic.policy)


def _is_a_repeat(db: Connection, exam: StoredExam, request: str, signing: Signing, amend: bool) -> bool:
    """Without a revision, a second signing cannot be told from a grader who missed the first."""
    is_certain = amend or signing.revision is not None
    return is_certain and exam.state == "signed" and readings.last_request(db, exam.id, "signed") == request


def _check(exam: StoredExam, signing: Signing, amend: bool) -> None:
    if signing.uuid not in (None, exam.uuid):
        raise StoreError("This is another exam than the one on your screen. Look at it again.")
    if not amend:
        require_unsigned(exam)
    elif not exam.versions:
        raise StoreError("Only a signed exam can be amended.")
    require_unchanged(exam, signing)
    if exam.patient_number is None:
        raise StoreError("Assign the photo to a patient before signing.")
    if exam.versions and not signing.note.strip():
        raise UsageError("An amendment needs a note that says why.")


def _require_as_expected(assessment: Assessment, signing: Signing) -> None:
    if signing.expect and (signing.expect.decision, signing.expect.due) != (
        assessment.decision,
        assessment.due,
    ):
        due = f", by {assessment.due}" if assessment.due else ""
        raise StoreError(
            f'Nothing was signed: these grades give "{DECISIONS[assessment.decision]}"{due}, which is not '
            "what your screen shows."
        )


def _require_todays_rules(clinic: Clinic, exam_id: int) -> None:
    """An exam that was assessed under another policy or release must be seen again if its decision moves."""
    with clinic.database.transaction(write=False) as db:
        exam = exams.get(db, exam_id)
        now = assess(exam_of(db, exam), clinic.policy) if exam.state != "signed" else None
    if now and (now.decision, now.due) != (exam.decision, exam.due):
        with clinic.database.transaction() as db:
            if (exam := exams.get(db, exam_id)).state != "signed":
                reassess(db, clinic.policy, exam)
        raise StoreError("The rules in use give this exam another decision or date. Look at it again.")

"""An assessment in the words of the screen. What is clinical is worded by `reports`."""

from funduscope.api.result import Result
from funduscope.clinic.store.photos import StoredPhoto, WhyApart
from funduscope.clinic.worded import (
    WordedAssessment,
    WordedEye,
    WordedFlag,
    WordedGround,
    WordedHistory,
    WordedPhoto,
)
from funduscope.domain.assessment import Assessment, EyeAssessment, Verdict
from funduscope.domain.history import History
from funduscope.domain.patient import display_name
from funduscope.domain.photo import Conflict, FiledPhoto
from funduscope.reports.wording import flag_sentence, ground_sentence, ground_with_eye, reason

_WHY_APART: dict[WhyApart, str] = {
    "no_id": "Neither the file's name nor its tags give a patient's id, and no patient was chosen.",
    "conflict": "The file describes another person than the patient at the camera.",
    "taken_out": "It was taken out of patient {patient}'s exam, and is kept because it may show disease.",
    "two_stations": "It names no patient, and two screens had different patients at the camera.",
    "station_idle": "It names no patient, and the patient on the screen had been there too long to be sure.",
    "older_than_choice": "It names no patient, and was saved before the patient on the screen was chosen.",
    "many_at_once": "It names no patient, and came with many others at once.",
    "exam_finished": "It names no patient, and the exam of the patient on the screen was finished.",
    "other_day": "It names no patient, and its file says that it was taken on another day.",
    "names_another": "Its name may mean another patient than the one on the screen.",
}
DETAILS = {"patient": "patient", "eye": "eye", "name": "name", "birth_date": "birth date", "sex": "sex"}
_NUMBERS = {"status", "grade", "severity", "edema", "p_referable", "decision", "days", "due"}


def word_assessment(assessment: Assessment) -> WordedAssessment:
    exam, flags = assessment.exam, assessment.flags
    return WordedAssessment(
        **assessment.model_dump(include=_NUMBERS),
        reason=reason(assessment),
        grounds=_grounds(assessment),
        patient=exam.patient.id.id if exam.patient else None,
        issuer=(exam.patient.id.issuer or None) if exam.patient else None,
        name=shown_name(exam.patient.person.name) if exam.patient else None,
        date=exam.date,
        eyes=[_eye(eye) for eye in assessment.eyes],
        history=word_history(assessment.history),
        flags=[
            WordedFlag(code=flag.code, eye=flag.eye, clinical=flag.is_clinical, sentence=flag_sentence(flag))
            for flag in flags
        ],
        notes=list(dict.fromkeys(map(flag_sentence, flags))),
        policy=assessment.policy,
        model=exam.model,
    )


def word_history(history: History) -> WordedHistory:
    return WordedHistory.model_validate(history.model_dump())


def word_photo(photo: FiledPhoto) -> WordedPhoto:
    quality, filing = photo.findings.quality, photo.filing
    return WordedPhoto(
        **Result.of(photo).model_dump(),
        id=photo.id,
        frame=photo.findings.frame,
        name=shown_name(filing.person.name),
        taken=None if filing.date_source == "received" else filing.date,
        study=photo.tags.dicom.study_uid if photo.tags.dicom else None,
        apparent_eye=quality.apparent_eye,
        p_ungradable=quality.p_ungradable,
    )


def shown_name(name: str | None) -> str | None:
    return display_name(name) if name else None


def conflict_sentence(conflict: Conflict) -> str:
    found, stated = conflict.found, conflict.stated
    if conflict.detail == "name":
        found, stated = display_name(found), display_name(stated)
    giver = "file's name" if conflict.source == "path" else "photo"
    return f"The {giver} gives the {DETAILS[conflict.detail]} as {found}, not {stated}."


def why_unassigned(stored: StoredPhoto) -> str | None:
    if stored.why_apart is None:
        return None
    conflicts = " ".join(map(conflict_sentence, stored.photo.filing.conflicts))
    return conflicts or _WHY_APART[stored.why_apart].format(patient=stored.photo.stated.patient)


def _grounds(verdict: Verdict) -> list[WordedGround]:
    """A patient's say which eye each is about."""
    sentence = ground_with_eye if isinstance(verdict, Assessment) else ground_sentence
    return [
        WordedGround(code=one.code, eye=one.eye, decision=one.decision, days=one.days, sentence=sentence(one))
        for one in verdict.grounds
    ]


def _eye(eye: EyeAssessment) -> WordedEye:
    retake = any(ground.decision == "retake" and ground.days is None for ground in eye.grounds)
    return WordedEye(
        **eye.model_dump(include=_NUMBERS),
        reason=reason(eye),
        grounds=_grounds(eye),
        eye=eye.eye,
        photos=[word_photo(photo) for photo in eye.photos],
        shown_photo=eye.shown_photo.id if eye.shown_photo else None,
        code=eye.label,
        by_grader=eye.by_grader,
        laser_scars=eye.laser_scars,
        retake=retake,
        headline=_headline(eye, retake),
        advice=ground_sentence(eye.advice) if retake and eye.advice else None,
    )


def _headline(eye: EyeAssessment, retake: bool) -> str:
    if eye.status == "absent":
        return "Eye absent"
    if retake:
        return "Take again" if eye.photos else "No photo yet"
    if eye.status == "graded" and not eye.advice:
        return "Good photo"
    return "Now referred" if eye.referred else "No gradable photo"

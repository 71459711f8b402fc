"""What a patient's report says, whatever its format."""

import datetime
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from funduscope.domain.record import Record
from funduscope.domain.result import URGENCY, Result
from funduscope.domain.scales import Eye
from funduscope.imaging.photo import Source
from funduscope.imaging.read import read_photo
from funduscope.imaging.write import as_jpeg, fit_within
from funduscope.referral.decision import describe
from funduscope.referral.exam import Exam, EyeAssessment
from funduscope.screening.pool import Pool

PICTURE_SIDE = 1280
DISCLAIMER = (
    "This is a screening result, not a diagnosis, from software that is no approved medical device. "
    "Other eye diseases, such as glaucoma, cataract and macular degeneration, are not screened for."
)
HEADLINES = {
    "routine": "Routine",
    "borderline": "Borderline",
    "retake": "Photos must be taken again",
    "refer": "Refer",
    "urgent": "Refer urgently",
}
_EDEMA = {
    None: "Not assessed",
    0: "0: no hard exudates",
    1: "1: exudates away from the fovea",
    2: "2: exudates near the fovea",
}
_NOT_GRADED = {"missing": "No photo", "absent": "Eye absent"}


class Signature(Record):
    grader: str
    time: datetime.datetime
    version: int
    """1, or more after amendments."""
    note: str = ""


@dataclass(frozen=True)
class Report:
    exam: Exam
    pictures: Mapping[Eye | None, bytes] = field(default_factory=dict)
    signature: Signature | None = None
    key: str = ""
    """Tells this exam from all others, and stays the same when it is amended."""

    def wording(self) -> dict[str, Any]:
        """Every text of the page, for the HTML and PDF templates."""
        exam, signature = self.exam, self.signature
        photos = [photo for eye in exam.eyes for photo in eye.photos]
        signed = "Not signed: no person has reviewed this result."
        if signature:
            amended = f" This is amendment {signature.version - 1}; earlier versions are kept." * (
                signature.version > 1
            )
            signed = f"Signed by {signature.grader} on {signature.time:%Y-%m-%d at %H:%M} UTC.{amended}"
        due = "Screen again by" if exam.decision == "routine" else "To be seen by"
        return {
            "patient": exam.patient
            or f"Not assigned ({', '.join(photo.path or 'photo' for photo in photos)})",
            "name": exam.name or "",
            "date": exam.date.isoformat(),
            "decision": exam.decision,
            "headline": HEADLINES[exam.decision] + (f". {due} {exam.due}" if exam.due else ""),
            "reason": exam.reason,
            "notes": [
                *exam.notes,
                *([f"Grader's note: {signature.note}"] if signature and signature.note else []),
            ],
            "eyes": [_eye(eye) for eye in exam.eyes if exam.patient or eye.photos],
            "letter": _letter(exam),
            "signed": signed,
            "small_print": (
                f"{DISCLAIMER} Outlines are the software's, and may miss lesions. Model: {exam.model}. "
                f"Policy: {exam.policy}."
            ),
        }


def _eye(eye: EyeAssessment) -> dict[str, Any]:
    grade = (
        _NOT_GRADED.get(eye.status, "Could not be graded")
        if eye.grade is None
        else f"{eye.grade}: {describe(eye.grade, None)}"
    )
    facts = {
        "Grade": grade + (f" ({eye.code})" if eye.code else ""),
        "Edema risk": _EDEMA[eye.edema],
        "Model's chance of referable": "None given"
        if eye.p_referable is None
        else f"{min(max(eye.p_referable, 0.01), 0.99):.0%}",
        "Decision": "None" if eye.status == "absent" else HEADLINES[eye.decision],
        "Photos": str(len(eye.photos)),
    }
    if eye.photos and eye.grade is None:
        facts["Last photo"] = eye.photos[-1].reason
    return {
        "eye": eye.eye,
        "title": f"{eye.eye.capitalize()} eye" if eye.eye else "Eye not stated",
        "facts": list(facts.items()),
    }


def _letter(exam: Exam) -> str:
    by = f"by {exam.due.day} {exam.due:%B %Y}" if exam.due else "soon"
    if exam.decision == "retake":
        news = (
            "We do not yet have a clear photo of each eye, so we need to take more before we can give "
            "you a result."
        )
    elif exam.decision == "routine":
        seen = (
            "show slight changes from diabetes, which need no treatment now"
            if exam.grade
            else "show no sign of damage from diabetes"
        )
        news = f"The photos of your eyes {seen}. Please come for screening again {by}."
    else:
        signs = (
            (exam.grade or 0) > 1
            or exam.edema
            or any(photo.referred for eye in exam.eyes for photo in eye.photos)
        )
        why = (
            "The photos show changes that diabetes may have caused, and that can harm your sight if left "
            "alone."
        )
        if not signs:
            why = (
                "Your eyes need a closer look than these photos can give. "
                "That does not mean that something is wrong."
            )
        haste = "as soon as you can, and " if exam.decision == "urgent" else ""
        news = f"{why} Please see an eye doctor {haste}{by}, even if your sight seems fine."
    return (
        f"{news} If your sight suddenly gets worse, seek care the same day. Keeping blood sugar and blood "
        "pressure in range protects your eyes."
    )


def shown_photo(eye: EyeAssessment) -> Result | None:
    """The photo that the eye's decision rests on: the most urgent referral, or else the best one."""
    fundus = [photo for photo in eye.photos if photo.status in ("graded", "ungradable")]
    return max(
        fundus,
        key=lambda photo: (
            URGENCY[photo.decision] * photo.referred,
            photo.status == "graded",
            photo.severity,
        ),
        default=None,
    )


def picture_of(source: Source, pool: Pool, has_maps: bool) -> bytes | None:
    """The overlay, or the bare photo if the model makes no maps."""
    if has_maps:
        return pool.examine(source, PICTURE_SIDE).pictures.get("overlay.jpg")
    return as_jpeg(fit_within(read_photo(source, PICTURE_SIDE).pixels, PICTURE_SIDE))

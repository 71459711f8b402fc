"""From one photo's findings to its decision."""

from funduscope.domain.findings import Findings
from funduscope.domain.result import Decision
from funduscope.domain.scales import REFERABLE_GRADE, Scale

_GRADES = (
    "No diabetic retinopathy",
    "Mild diabetic retinopathy",
    "Moderate diabetic retinopathy",
    "Severe diabetic retinopathy",
    "Proliferative diabetic retinopathy",
)
_EDEMA = {1: " with exudates away from the fovea", 2: " with exudates near the fovea (risk of macular edema)"}
_MODALITIES = {
    "grey": "a grey or single-colour picture, such as red-free, angiography or OCT",
    "wide_field": "a wide-field or false-colour picture",
    "outer_eye": "a photo of the outer eye",
    "other": "some other picture",
    "red_free": "a red-free picture",
    "single_colour": "a single-colour picture",
    "angiogram": "an angiogram",
    "oct": "an OCT scan",
}
_FAULTS = {
    "blur": "The photo is blurred; refocus and ask the patient to keep still.",
    "dark": "The photo is too dark; raise the flash, or darken the room to widen the pupil.",
    "glare": "The photo is burnt out by glare; lower the flash and centre the camera on the pupil.",
    "lashes": "Lashes or a lid hide the retina; ask the patient to open the eye wide, or lift the lid.",
    "haze": "The photo is hazy; clean the lens, check the working distance, and dilate if it stays so.",
    "too_small": "The retina is under 128 pixels wide; export the photo at full size.",
    "several_fields": "The picture holds several fields or both eyes; export each as its own file.",
}
_LIMITS = {
    "off_centre": "The macula or the disc is out of view, so this photo alone cannot clear the eye.",
    "thumbnail": "The photo is too small to clear the eye; export it at full size.",
}


def describe(grade: int, edema: int | None, scale: Scale = "icdr") -> str:
    """The findings in words, without a full stop."""
    return (_GRADES[grade] if scale == "icdr" else f"Messidor grade {grade}") + _EDEMA.get(edema or 0, "")


def decide(findings: Findings) -> tuple[Decision, str]:
    quality, risk = findings.quality, findings.risk
    if quality.status == "unreadable":
        return "retake", quality.error or ""
    if quality.status == "not_fundus":
        seen = f"{'is tagged as' if quality.tagged else 'looks like'} {_MODALITIES[quality.cause or 'other']}"
        return "retake", f"This {seen}; take a standard colour photo of the retina."
    if findings.grade is None:
        if risk == "unknown":
            return "retake", _FAULTS[quality.cause or "blur"]
        return (
            "urgent" if risk == "urgent" else "refer",
            "The photo is too poor to grade, but shows signs of disease.",
        )
    seen = describe(findings.grade, findings.edema, findings.scale)
    if risk == "urgent":
        sure = findings.grade == len(findings.probabilities or ()) - 1
        return "urgent", f"{seen}." if sure else f"{seen}, and proliferative disease cannot be ruled out."
    if risk == "referable" and (findings.grade >= REFERABLE_GRADE or findings.edema):
        return "refer", f"{seen}."
    chance = f"{seen} is likeliest, but a {findings.p_referable:.0%} chance of referable disease "
    chance += "is too high to clear."
    if risk == "referable":
        return "refer", chance
    if findings.has_laser_scars:
        return "refer", "Signs of laser scars."
    if risk == "borderline":
        return "borderline", chance
    if quality.limits:
        return "retake", _LIMITS[quality.limits[0]]
    return "routine", f"{seen} was seen."

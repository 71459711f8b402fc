"""Where grounds and flags become sentences. Each message id is its English text, with named parameters."""

from collections.abc import Callable
from typing import TypeAlias

from funduscope.domain.assessment import Assessment, Verdict
from funduscope.domain.flags import Flag
from funduscope.domain.grounds import Ground
from funduscope.domain.scales import Scale, grade_names

Translate: TypeAlias = Callable[[str], str]
"""From a message id to its text in some language, as `gettext` does."""


def english(message: str) -> str:
    return message


_ = english

_GRADES = (
    _("No diabetic retinopathy"),
    _("Mild diabetic retinopathy"),
    _("Moderate diabetic retinopathy"),
    _("Severe diabetic retinopathy"),
    _("Proliferative diabetic retinopathy"),
)
_WITH_EDEMA = {
    1: _("{grade} with exudates away from the fovea"),
    2: _("{grade} with exudates near the fovea (risk of macular edema)"),
}
_EDEMA = {1: _("Exudates away from the fovea."), 2: _("Exudates near the fovea (risk of macular edema).")}
_MODALITIES = {
    "grey": _("a grey or single-colour picture, such as red-free, angiography or OCT"),
    "wide_field": _("a wide-field or false-colour picture"),
    "outer_eye": _("a photo of the outer eye"),
    "other": _("some other picture"),
    "red_free": _("a red-free picture"),
    "single_colour": _("a single-colour picture"),
    "angiogram": _("an angiogram"),
    "oct": _("an OCT scan"),
}
_ADVICE = {
    "blur": _("The photo is blurred; refocus and ask the patient to keep still."),
    "dark": _("The photo is too dark; raise the flash, or darken the room to widen the pupil."),
    "glare": _("The photo is burnt out by glare; lower the flash and centre the camera on the pupil."),
    "lashes": _("Lashes or a lid hide the retina; ask the patient to open the eye wide, or lift the lid."),
    "haze": _("The photo is hazy; clean the lens, check the working distance, and dilate if it stays so."),
    "too_small": _("The retina is under 128 pixels wide; export the photo at full size."),
    "several_fields": _("The picture holds several fields or both eyes; export each as its own file."),
    "off_centre": _("The macula or the disc is out of view, so this photo alone cannot clear the eye."),
    "thumbnail": _("The photo is too small to clear the eye; export it at full size."),
}
_GROUNDS = {
    "grade_with_acuity": _("{findings} with reduced visual acuity, which may be maculopathy."),
    "suspected": _(
        "{findings} is likeliest, but a {chance} chance of referable disease is too high to clear."
    ),
    "suspected_proliferative": _("{findings}, and proliferative disease cannot be ruled out."),
    "disease_in_poor_photo": _("The photo is too poor to grade, but shows signs of disease."),
    "disease_not_refuted": _("The software saw signs of disease, which the grader could not rule out."),
    "borderline": _("Too close to call: a {chance} chance of referable disease needs a second look."),
    "laser_scars": _("Signs of laser scars."),
    "no_photo_yet": _("No photo yet."),
    "no_photo": _("No photo, so it must be examined in person."),
    "ungradable": _("No gradable photo, so it must be examined in person."),
    "only_limited_views": _("No photo shows enough of the retina, so it must be examined in person."),
    "attempts_used": _("Three photos could not be graded, so it must be examined in person."),
    "cannot_photograph": _("It cannot be photographed, so it must be examined in person."),
    "absent": _("The eye is absent."),
    "both_absent": _("Neither eye could be photographed."),
    "kept_apart": _("A photo that was kept apart may be this patient's, and may show disease."),
    "poor_acuity": _("Visual acuity is reduced."),
    "unclear_acuity": _(
        "Visual acuity was recorded as {acuity}, which is no decimal acuity and may be poor."
    ),
    "symptoms": _("The patient reports visual symptoms."),
    "laser": _("The patient has had laser treatment."),
    "pregnant": _("The patient is pregnant."),
    "earlier_severe": _("{findings} was signed for the exam of {date}."),
    "other_cause": _("The grader refers the patient for another cause."),
    "other_cause_today": _("The grader refers the patient today, for another cause."),
    "photograph_again": _("The grader asks for new photos."),
    "treated_stable": _("The grader finds the retinopathy treated and stable."),
}
_OF_EYE = {"right": _("Right eye: {sentence}"), "left": _("Left eye: {sentence}")}
_OTHER_FINDINGS = {
    "glaucoma": _("Signs of glaucoma."),
    "macular_degeneration": _("Signs of macular degeneration."),
    "drusen": _("Signs of drusen."),
    "myopia": _("Signs of high myopia."),
    "cataract": _("Signs of cataract."),
    "membrane": _("Signs of an epiretinal membrane."),
    "vascular": _("Signs of a vessel occlusion or of hypertensive retinopathy."),
    "laser": _("Signs of laser scars."),
}
_CONFLICTS = {
    "patient": _("A photo's file gives another patient than was stated, so it was kept apart."),
    "eye": _("A photo's file gives another eye than was stated, so it was kept apart."),
    "name": _("Different names stand under this id, so the photos may be of different people."),
    "birth_date": _("Different birth dates stand under this id, so the photos may be of different people."),
    "sex": _("Different sexes stand under this id, so the photos may be of different people."),
}
_FLAGS = {
    "follows_laser": _("An earlier exam recorded laser treatment."),
    "follows_absent_eye": _("An earlier exam recorded this eye as absent."),
    "follows_severe": _("Grade {grade} was signed for the exam of {date}."),
    "follows_open_referral": _("The referral from the exam of {date} has no outcome."),
    "grade_jump": _("The grade is two or more from grade {grade}, which it had on {date}."),
    "no_patient": _("The photo could not be assigned to a patient, so it cannot clear one."),
    "no_eye": _("A photo could not be assigned to an eye."),
    "unreadable": _("A file could not be read, so what it shows is unknown."),
    "kept_apart": _("Other photos may be of this patient too, and were kept apart. See their result."),
    "same_photo": _("The same photo also stands under another patient, eye or day."),
    "name_gives_other_eye": _("A photo's file name tells another eye than its tags."),
    "looks_like_other_eye": _("A photo looks like the other eye (or is mirrored)."),
    "absent_eye_photographed": _("The eye is recorded as absent, but has a photo."),
    "date_passed_over": _("A photo is dated {date}, which cannot be right and was passed over."),
    "date_ambiguous": _("A date in a file's path can be read in two ways, and was taken as {date}."),
    "other_day": _("A photo was taken on {date}, not on the day of this exam."),
}


def describe(grade: int, edema: int | None, scale: Scale = "icdr", _: Translate = english) -> str:
    """The findings in words, without a full stop."""
    name = _(_GRADES[grade]) if scale == "icdr" else _("Grade {name}").format(name=grade_names(scale)[grade])
    return _(_WITH_EDEMA[edema]).format(grade=name) if edema else name


def ground_sentence(ground: Ground, _: Translate = english) -> str:
    """Without the eye that it is about."""
    findings = "" if ground.grade is None else describe(ground.grade, ground.edema, ground.scale, _)
    if ground.code in ("recorded", "unreadable"):
        return ground.sentence or ""
    if ground.code == "grade":
        message = _("{findings} was seen.") if ground.decision == "routine" else _("{findings}.")
        return message.format(findings=findings)
    if ground.code == "edema":
        return _(_EDEMA[ground.edema or 1])
    if ground.code in ("poor_photo", "limited_view"):
        return _(_ADVICE[ground.cause or "blur"])
    if ground.code == "not_fundus":
        message = (
            _("This is tagged as {picture}; take a standard colour photo of the retina.")
            if ground.tagged
            else _("This looks like {picture}; take a standard colour photo of the retina.")
        )
        return message.format(picture=_(_MODALITIES[ground.cause or "other"]))
    return _(_GROUNDS[ground.code]).format(
        findings=findings, chance=f"{ground.chance or 0:.0%}", acuity=ground.acuity, date=ground.date
    )


def ground_with_eye(ground: Ground, _: Translate = english) -> str:
    return _of_eye(ground.eye, ground_sentence(ground, _), _)


def flag_sentence(flag: Flag, _: Translate = english) -> str:
    if flag.code == "recorded":
        return flag.sentence or ""
    if flag.finding:
        message = _OTHER_FINDINGS[flag.finding]
    else:
        message = _CONFLICTS[flag.detail] if flag.detail else _FLAGS[flag.code]
    return _of_eye(flag.eye, _(message).format(grade=flag.grade, date=flag.date), _)


def reason(verdict: Verdict, _: Translate = english) -> str:
    """The grounds that decide, as one text. A patient's says which eye each is about."""
    worded = ground_with_eye if isinstance(verdict, Assessment) else ground_sentence
    return " ".join(dict.fromkeys(worded(ground, _) for ground in verdict.deciding_grounds))


def _of_eye(eye: str | None, sentence: str, _: Translate) -> str:
    return _(_OF_EYE[eye]).format(sentence=sentence) if eye else sentence

"""Where grounds and flags become sentences, for operators, graders and doctors."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from funduscope.domain.assessment import Assessment, Verdict
from funduscope.domain.flags import Flag
from funduscope.domain.grounds import Ground
from funduscope.domain.scales import Scale, grade_names
from funduscope.reports.language import ENGLISH, Language, message

DECISIONS = {
    "routine": message("Routine"),
    "borderline": message("Borderline"),
    "retake": message("Photograph again"),
    "refer": message("Refer"),
    "urgent": message("Refer urgently"),
}
_GRADES = (
    message("No diabetic retinopathy"),
    message("Mild diabetic retinopathy"),
    message("Moderate diabetic retinopathy"),
    message("Severe diabetic retinopathy"),
    message("Proliferative diabetic retinopathy"),
)
_WITH_EDEMA = {
    1: message("{grade} with exudates away from the fovea"),
    2: message("{grade} with exudates near the fovea (risk of macular edema)"),
}
_EDEMA = {
    1: message("Exudates away from the fovea."),
    2: message("Exudates near the fovea (risk of macular edema)."),
}
_MODALITIES = {
    "grey": message("a grey or single-colour picture, such as red-free, angiography or OCT"),
    "wide_field": message("a wide-field or false-colour picture"),
    "outer_eye": message("a photo of the outer eye"),
    "other": message("some other picture"),
    "red_free": message("a red-free picture"),
    "single_colour": message("a single-colour picture"),
    "angiogram": message("an angiogram"),
    "oct": message("an OCT scan"),
}
_ADVICE = {
    "blur": message("The photo is blurred; refocus and ask the patient to keep still."),
    "dark": message("The photo is too dark; raise the flash, or darken the room to widen the pupil."),
    "glare": message("The photo is burnt out by glare; lower the flash and centre the camera on the pupil."),
    "lashes": message(
        "Lashes or a lid hide the retina; ask the patient to open the eye wide, or lift the lid."
    ),
    "haze": message(
        "The photo is hazy; clean the lens, check the working distance, and dilate if it stays so."
    ),
    "too_small": message("The retina is under 128 pixels wide; export the photo at full size."),
    "several_fields": message("The picture holds several fields or both eyes; export each as its own file."),
    "off_centre": message("The macula or the disc is out of view, so this photo alone cannot clear the eye."),
    "thumbnail": message("The photo is too small to clear the eye; export it at full size."),
}
_GROUNDS = {
    "grade_with_acuity": message("{findings} with reduced visual acuity, which may be maculopathy."),
    "suspected": message(
        "{findings} is likeliest, but a {chance} chance of referable disease is too high to clear."
    ),
    "suspected_proliferative": message("{findings}, and proliferative disease cannot be ruled out."),
    "disease_in_poor_photo": message("The photo is too poor to grade, but shows signs of disease."),
    "disease_not_refuted": message("The software saw signs of disease, which the grader could not rule out."),
    "borderline": message("Too close to call: a {chance} chance of referable disease needs a second look."),
    "laser_scars": message("Signs of laser scars."),
    "no_photo_yet": message("No photo yet."),
    "no_photo": message("No photo, so it must be examined in person."),
    "ungradable": message("No gradable photo, so it must be examined in person."),
    "only_limited_views": message("No photo shows enough of the retina, so it must be examined in person."),
    "attempts_used": message("Three photos could not be graded, so it must be examined in person."),
    "cannot_photograph": message("It cannot be photographed, so it must be examined in person."),
    "absent": message("The eye is absent."),
    "both_absent": message("Neither eye could be photographed."),
    "kept_apart": message("A photo that was kept apart may be this patient's, and may show disease."),
    "poor_acuity": message("Visual acuity is reduced."),
    "unclear_acuity": message(
        "Visual acuity was recorded as {acuity}, which is no decimal acuity and may be poor."
    ),
    "symptoms": message("The patient reports visual symptoms."),
    "laser": message("The patient has had laser treatment."),
    "pregnant": message("The patient is pregnant."),
    "earlier_severe": message("{findings} was signed for the exam of {date}."),
    "other_cause": message("The grader refers the patient for another cause."),
    "other_cause_today": message("The grader refers the patient today, for another cause."),
    "photograph_again": message("The grader asks for new photos."),
    "treated_stable": message("The grader finds the retinopathy treated and stable."),
}
_OF_EYE = {
    "right": message("Right eye: {sentence}"),
    "left": message("Left eye: {sentence}"),
    "unknown": message("Eye not stated: {sentence}"),
    "both": message("Both eyes: {sentence}"),
}
_SEEN_IN_A_PHOTO = (
    "grade",
    "edema",
    "suspected",
    "suspected_proliferative",
    "disease_in_poor_photo",
    "disease_not_refuted",
    "borderline",
    "laser_scars",
)
CONDITIONS = {
    "glaucoma": message("glaucoma"),
    "macular_degeneration": message("macular degeneration"),
    "drusen": message("drusen"),
    "myopia": message("high myopia"),
    "cataract": message("cataract"),
    "membrane": message("an epiretinal membrane"),
    "vascular": message("a vessel occlusion or hypertensive retinopathy"),
    "laser": message("laser scars"),
}
_CONFLICTS = {
    "patient": message("A photo's file gives another patient than was stated, so it was kept apart."),
    "eye": message("A photo's file gives another eye than was stated, so it was kept apart."),
    "name": message("Different names stand under this id, so the photos may be of different people."),
    "birth_date": message(
        "Different birth dates stand under this id, so the photos may be of different people."
    ),
    "sex": message("Different sexes stand under this id, so the photos may be of different people."),
}
_FLAGS = {
    "follows_laser": message("An earlier exam recorded laser treatment."),
    "follows_absent_eye": message("An earlier exam recorded this eye as absent."),
    "follows_severe": message("Grade {grade} was signed for the exam of {date}."),
    "follows_open_referral": message("The referral from the exam of {date} has no outcome."),
    "grade_jump": message("The grade is two or more from grade {grade}, which it had on {date}."),
    "no_patient": message("The photo could not be assigned to a patient, so it cannot clear one."),
    "no_eye": message("A photo could not be assigned to an eye."),
    "unreadable": message("A file could not be read, so what it shows is unknown."),
    "kept_apart": message("Other photos may be of this patient too, and were kept apart. See their result."),
    "same_photo": message("The same photo also stands under another patient, eye or day."),
    "history_of_several": message(
        "A row of the table fits several patients with this id. Its history may be another's."
    ),
    "name_gives_other_eye": message("A photo's file name tells another eye than its tags."),
    "looks_like_other_eye": message("A photo looks like the other eye (or is mirrored)."),
    "absent_eye_photographed": message("The eye is recorded as absent, but has a photo."),
    "date_passed_over": message("A photo is dated {date}, which cannot be right and was passed over."),
    "date_ambiguous": message("A date in a file's path can be read in two ways, and was taken as {date}."),
    "other_day": message("A photo was taken on {date}, not on the day of this exam."),
}


def describe(grade: int, edema: int | None, scale: Scale = "icdr", language: Language = ENGLISH) -> str:
    """The findings in words, without a full stop."""
    if scale == "icdr":
        name = language.say(_GRADES[grade])
    else:
        name = language.say("Grade {name}", name=grade_names(scale)[grade])
    return language.say(_WITH_EDEMA[edema], grade=name) if edema else name


def percent(chance: float) -> str:
    """Never 0% or 100%, for no model is that sure."""
    return f"{min(max(chance, 0.01), 0.99):.0%}"


def ground_sentence(ground: Ground, language: Language = ENGLISH) -> str:
    """Without the eye that it is about."""
    say = language.say
    findings = "" if ground.grade is None else describe(ground.grade, ground.edema, ground.scale, language)
    if ground.code in ("recorded", "unreadable"):
        return ground.sentence or ""
    if ground.code == "grade" and ground.decision == "routine":
        return say("{findings} was seen.", findings=findings)
    if ground.code == "grade":
        return say("{findings}.", findings=findings)
    if ground.code == "edema":
        return say(_EDEMA[ground.edema or 1])
    if ground.code in ("poor_photo", "limited_view"):
        return say(_ADVICE[ground.cause or "blur"])
    if ground.code == "not_fundus":
        picture = say(_MODALITIES[ground.cause or "other"])
        if ground.tagged:
            return say(
                "This is tagged as {picture}; take a standard colour photo of the retina.", picture=picture
            )
        return say("This looks like {picture}; take a standard colour photo of the retina.", picture=picture)
    return say(
        _GROUNDS[ground.code],
        findings=findings,
        chance=percent(ground.chance or 0),
        acuity=ground.acuity,
        date=ground.date and language.date(ground.date),
    )


def ground_with_eye(ground: Ground, language: Language = ENGLISH) -> str:
    return _of_eye(ground.eye, ground_sentence(ground, language), language)


def ground_sentences(grounds: Iterable[Ground], language: Language = ENGLISH) -> list[str]:
    """Each with its eye. What holds for both eyes is said once, of both."""
    eyes: dict[str, list[str | None]] = defaultdict(list)
    for ground in _said_once(list(grounds)):
        unstated = "unknown" if ground.code in _SEEN_IN_A_PHOTO else None
        eyes[ground_sentence(ground, language)].append(ground.eye or unstated)
    return [
        _of_eye(eye, sentence, language)
        for sentence, about in eyes.items()
        for eye in (["both"] if {"right", "left"} <= set(about) else dict.fromkeys(about))
    ]


def _said_once(grounds: Sequence[Ground]) -> list[Ground]:
    """The sentence for suspected proliferative disease begins with the grade, which then needs no other."""
    said = {(one.eye, one.grade, one.edema) for one in grounds if one.code == "suspected_proliferative"}
    return [one for one in grounds if one.code != "grade" or (one.eye, one.grade, one.edema) not in said]


def flag_sentence(flag: Flag, language: Language = ENGLISH) -> str:
    if flag.code == "recorded":
        return flag.sentence or ""
    if flag.finding:
        sentence = language.say("Signs of {condition}.", condition=language.say(CONDITIONS[flag.finding]))
    else:
        text = _CONFLICTS[flag.detail] if flag.detail else _FLAGS[flag.code]
        sentence = language.say(text, grade=flag.grade, date=flag.date and language.date(flag.date))
    return _of_eye(flag.eye, sentence, language)


def reason(verdict: Verdict, language: Language = ENGLISH) -> str:
    """The grounds that decide, as one text. A patient's says which eye each is about."""
    if isinstance(verdict, Assessment):
        return " ".join(ground_sentences(verdict.deciding_grounds, language))
    grounds = _said_once(verdict.deciding_grounds)
    return " ".join(dict.fromkeys(ground_sentence(ground, language) for ground in grounds))


def _of_eye(eye: str | None, sentence: str, language: Language) -> str:
    return language.say(_OF_EYE[eye], sentence=sentence) if eye else sentence

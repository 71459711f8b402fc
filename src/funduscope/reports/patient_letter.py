"""The patient's letter: what to do, by when and why, in plain words, as far as the grounds support it."""

from funduscope.domain.assessment import Assessment, EyeAssessment
from funduscope.domain.grounds import GroundCode
from funduscope.reports.eyes import NOT_SEEN, State, eyes_to_show, signs_in, state_of
from funduscope.reports.language import Language, message
from funduscope.reports.report import EyePanel, Letter, Section, Signature
from funduscope.reports.settings import ClinicSettings
from funduscope.reports.stationery import EYE_TITLES, common_parts, small_print
from funduscope.reports.wording import CONDITIONS

_EYE: dict[State, str] = {
    "absent": message("Recorded as absent, so not screened."),
    "disease": message("Changes that an eye doctor needs to see."),
    "suspected": message("Possible changes, which an eye doctor needs to check."),
    "no_photo": message("We have no photo of this eye."),
    "not_seen": message("We could not see this eye well enough."),
    "treated": message("Treated before, and stable now."),
    "unsure": message("No clear answer from these photos."),
    "earlier_disease": message("An earlier exam found serious changes in this eye."),
    "laser_scars": message("Possible scars from earlier laser treatment."),
    "watched": message("Changes from diabetes, which we will keep watching."),
    "slight": message("Slight changes from diabetes."),
    "healthy": message("No sign of damage from diabetes."),
}
_DISEASE = message(
    "The photos show changes that diabetes may have caused, and that can harm your sight if left alone."
)
_SUSPECTED = message("The photos may show changes from diabetes. Only an eye doctor can tell for sure.")
_CLOSER_LOOK = message("Your eyes need a closer look than these photos can give.")
_NO_CLEAR_PHOTO = message("We do not have a clear photo of each eye, so we cannot give you a full result.")
_SIGHT = message("Your sight test showed that your vision may be reduced.")
_OTHER_CAUSE = message("The person who checked your photos wants a doctor to see you for another reason.")
_WHY: dict[GroundCode, str] = {
    **dict.fromkeys(NOT_SEEN, _NO_CLEAR_PHOTO),
    "attempts_used": message(
        "It was hard to get a clear photo, so a doctor should look at your eyes in person."
    ),
    "photograph_again": message("The person who checked your photos has asked for new ones."),
    "borderline": message("The photos gave no clear answer. That does not mean that something is wrong."),
    "laser_scars": message("The photos may show scars from laser treatment, which a doctor should check."),
    "kept_apart": message(
        "Another photo may be yours, and may show changes. A doctor's check will settle it."
    ),
    "grade_with_acuity": _SIGHT,
    "poor_acuity": _SIGHT,
    "unclear_acuity": _SIGHT,
    "symptoms": message("You told us of problems with your sight. Photos cannot show every cause of these."),
    "laser": message("You have had laser treatment. A treated eye needs a doctor's check."),
    "pregnant": message("You are pregnant. In pregnancy, diabetes can affect the eyes faster than usual."),
    "earlier_severe": message("An earlier exam found serious changes, which new photos may not show."),
    "other_cause": _OTHER_CAUSE,
    "other_cause_today": _OTHER_CAUSE,
}


def patient_letter(
    assessment: Assessment, signature: Signature | None, clinic: ClinicSettings, language: Language
) -> Letter:
    """It has no photos, grades or chances, and none of the grader's notes."""
    exam, say = assessment.exam, language.say
    why = _all_is_well(assessment) if assessment.decision == "routine" else _why(assessment)
    return Letter(
        **common_parts(exam, signature, language),
        reader="patient",
        title=say("Your eye screening result"),
        headline=_what_to_do(assessment, language),
        summary=tuple(map(say, why)),
        eyes=tuple(
            EyePanel(title=say(EYE_TITLES[eye.eye]), statement=say(_EYE[state_of(eye)]))
            for eye in eyes_to_show(assessment)
            if _concerns_the_patient(eye, assessment)
        ),
        sections=(
            _next_step(assessment, clinic, language),
            *_also_worth_knowing(assessment, language),
            _general_advice(language),
        ),
        small_print=tuple(small_print(exam.photos, language)),
    )


def _concerns_the_patient(eye: EyeAssessment, assessment: Assessment) -> bool:
    """A spare photo of no stated eye does, only if it shows something."""
    is_spare = eye.eye is None and assessment.exam.patient is not None
    return not is_spare or state_of(eye) not in ("healthy", "not_seen")


def _what_to_do(assessment: Assessment, language: Language) -> str:
    say, decision = language.say, assessment.decision
    if assessment.referred and not assessment.days:
        return say("Please see an eye doctor today")
    if assessment.due is None:
        return say("We need to take new photos of your eyes")
    date = language.date(assessment.due)
    if decision == "urgent":
        return say("Please see an eye doctor as soon as you can, and by {date} at the latest", date=date)
    if decision == "refer":
        return say("Please see an eye doctor by {date}", date=date)
    if decision == "routine":
        return say("Your next screening is due by {date}", date=date)
    return say("Please come for new photos by {date}", date=date)


def _all_is_well(assessment: Assessment) -> list[str]:
    states = [state_of(eye) for eye in assessment.eyes if _concerns_the_patient(eye, assessment)]
    if states == ["healthy", "healthy"]:
        return [message("The photos of both eyes show no sign of damage from diabetes.")]
    if set(states) <= {"healthy", "absent"}:
        return [message("The photos show no sign of damage from diabetes.")]
    if set(states) <= {"healthy", "absent", "slight"}:
        return [message("The photos show slight changes from diabetes, which need no treatment now.")]
    return [message("The photos give no reason for a new visit to an eye doctor now.")]


def _why(assessment: Assessment) -> list[str]:
    """One sentence for each kind of ground. Disease is spoken of only if an eye shows it."""
    states = {state_of(eye) for eye in assessment.eyes}
    codes = [ground.code for ground in assessment.deciding_grounds]
    if assessment.referred:  # the doctor's visit answers these, and "nothing may be wrong" would mislead
        codes = [code for code in codes if code not in ("borderline", "photograph_again")]
    seen = [_DISEASE] if "disease" in states else [_SUSPECTED] if "suspected" in states else []
    return [*seen, *dict.fromkeys(_WHY[code] for code in codes if code in _WHY)] or [_CLOSER_LOOK]


def _next_step(assessment: Assessment, clinic: ClinicSettings, language: Language) -> Section:
    say = language.say
    if assessment.referred:
        place = (clinic.urgent_to if assessment.decision == "urgent" else "") or clinic.refer_to
        texts = [say("Go even if your sight seems fine, and take this letter with you.")]
        if not place:
            texts.append(say("Ask the clinic that took your photos where to go."))
    else:
        place = "\n".join(filter(None, (clinic.name, clinic.address, clinic.phone)))
        texts = [say("Come back to us for new photos, even if your sight seems fine.")]
    return Section(heading=say("Where to go"), paragraphs=tuple(texts), address=place)


def _also_worth_knowing(assessment: Assessment, language: Language) -> list[Section]:
    """What holds even beside a routine result."""
    say, texts = language.say, []
    signs = [name for eye in assessment.eyes for name in signs_in(eye) if name != "laser"]
    if signs:
        texts.append(
            say(
                "The software also saw possible signs of {conditions}. It can be wrong about this. Please "
                "ask your doctor whether you need a full eye exam.",
                conditions=language.join([say(CONDITIONS[name]) for name in dict.fromkeys(signs)]),
            )
        )
    for flag in assessment.flags:
        if flag.code == "follows_open_referral" and flag.date and not assessment.referred:
            texts.append(
                say(
                    "After your exam of {date}, we asked you to see an eye doctor. If you have not been "
                    "yet, please still go.",
                    date=language.date(flag.date),
                )
            )
    return [Section(heading=say("Also worth knowing"), paragraphs=tuple(texts))] if texts else []


def _general_advice(language: Language) -> Section:
    return Section(
        heading=language.say("Looking after your eyes"),
        points=(
            language.say("If your sight suddenly gets worse, seek care the same day."),
            language.say("Keeping your blood sugar and blood pressure in range protects your eyes."),
        ),
    )

"""The doctor's letter: the decision, all its grounds, each eye's findings and photos, and the history."""

from collections.abc import Iterator, Mapping, Sequence

from funduscope.domain.assessment import Assessment, EyeAssessment
from funduscope.domain.flags import Flag
from funduscope.domain.grounds import Ground
from funduscope.domain.history import EyeHistory
from funduscope.domain.scales import Eye
from funduscope.reports.eyes import eyes_to_show, other_findings, signs_in, state_of
from funduscope.reports.language import Language, message
from funduscope.reports.pictures import Picture
from funduscope.reports.report import EyePanel, Fact, Figure, Letter, Section, Signature
from funduscope.reports.stationery import EYE_TITLES, common_parts, printable, small_print
from funduscope.reports.wording import (
    CONDITIONS,
    DECISIONS,
    describe,
    flag_sentence,
    ground_sentences,
    percent,
)

_BY_WHEN = {
    "routine": message("{decision}. Screen again by {date}"),
    "borderline": message("{decision}. A grader should look, or else photograph again by {date}"),
    "retake": message("{decision} by {date}"),
    "refer": message("{decision}. To be seen by {date}"),
    "urgent": message("{decision}. To be seen by {date}"),
}
_NOT_GRADED = {"missing": message("No photo"), "absent": message("Eye absent")}
_EDEMA = {
    None: message("Not assessed"),
    0: message("0: no hard exudates"),
    1: message("1: exudates away from the fovea"),
    2: message("2: exudates near the fovea"),
}
_DOUBTS_OF_IDENTITY = ("conflict", "same_photo")


def doctor_letter(
    assessment: Assessment,
    signature: Signature | None,
    pictures: Mapping[Eye | None, Sequence[Picture]],
    language: Language,
    remarks: Sequence[str] = (),
) -> Letter:
    """Figures count the `pictures` that could be drawn, in order. `remarks` go in the small print."""
    exam, say = assessment.exam, language.say
    drawn = [picture for of_eye in pictures.values() for picture in of_eye if picture.jpeg]
    legend = say(
        "Outlines are the software's, and may miss or invent lesions. Cyan: microaneurysms. Blue: "
        "haemorrhages. Green: hard exudates. Pink: soft exudates. White: disc and fovea."
    )
    return Letter(
        **common_parts(exam, signature, language),
        reader="doctor",
        title=say("Diabetic eye screening report"),
        headline=_headline(assessment, language),
        summary=tuple(ground_sentences(_grounds_to_list(assessment), language)),
        eyes=tuple(
            EyePanel(
                title=say(EYE_TITLES[eye.eye]),
                statement=_statement(eye, language),
                facts=tuple(_facts(eye, assessment.history.of(eye.eye), language)),
                figures=tuple(_figures(eye, pictures.get(eye.eye, ()), drawn, language)),
            )
            for eye in eyes_to_show(assessment)
        ),
        sections=tuple(_sections(assessment, signature, language)),
        small_print=(
            *([legend] if any(picture.outlined for picture in drawn) else []),
            *small_print(exam.photos, language),
            " ".join([_provenance(assessment, language), *remarks]),
        ),
    )


def _headline(assessment: Assessment, language: Language) -> str:
    decision = language.say(DECISIONS[assessment.decision])
    if assessment.due is None:
        return decision
    return language.say(_BY_WHEN[assessment.decision], decision=decision, date=language.date(assessment.due))


def _grounds_to_list(assessment: Assessment) -> list[Ground]:
    """All, but for "none was seen" of an eye that is in doubt or was not seen whole."""
    in_doubt = {eye.eye for eye in assessment.eyes if state_of(eye) in ("suspected", "unsure", "not_seen")}
    return [
        ground
        for ground in assessment.grounds
        if not (ground.code == "grade" and ground.decision == "routine" and ground.eye in in_doubt)
    ]


def _statement(eye: EyeAssessment, language: Language) -> str:
    if eye.grade is None:
        return language.say(_NOT_GRADED.get(eye.status, message("Could not be graded")))
    findings, state = describe(eye.grade, None, language=language), state_of(eye)
    if state == "not_seen":
        return language.say("{findings}, as far as the photos show", findings=findings)
    if state in ("suspected", "unsure"):
        return language.say("{findings} is likeliest, but more cannot be ruled out", findings=findings)
    return findings


def _facts(eye: EyeAssessment, history: EyeHistory, language: Language) -> Iterator[Fact]:
    """An eye without a grade gets no figures of the model's, which would read as a result."""
    say = language.say
    if eye.grade is not None:
        grade = f"{eye.grade} ({eye.label})" if eye.label else str(eye.grade)
        yield say("Grade (ICDR, 0 to 4)"), grade
    if eye.grade is not None or eye.edema:
        yield say("Edema risk"), say(_EDEMA[eye.edema])
    if eye.grade is not None and eye.p_referable is not None and not eye.by_grader:
        yield say("Model's chance of referable"), percent(eye.p_referable)
    if eye.grade is not None or signs_in(eye):
        yield say("Other conditions"), _other_conditions(eye, language)
    if eye.eye and eye.status != "absent":
        yield say("Visual acuity"), _acuity(history, language)


def _other_conditions(eye: EyeAssessment, language: Language) -> str:
    if signs := signs_in(eye):
        conditions = language.join([language.say(CONDITIONS[name]) for name in signs])
        return language.say("Signs of {condition}.", condition=conditions)
    if other_findings(eye.photos) is None:
        return language.say("Not assessed")
    return language.say("None named; not ruled out")


def _acuity(history: EyeHistory, language: Language) -> str:
    if history.acuity is None:
        return language.say("Not recorded")
    if history.acuity_written:
        return printable(history.acuity_written)
    return language.say("{acuity} (decimal)", acuity=f"{history.acuity:.2g}")


def _figures(
    eye: EyeAssessment, pictures: Sequence[Picture], drawn: Sequence[Picture], language: Language
) -> Iterator[Figure]:
    say = language.say
    for number, picture in enumerate(pictures, 1):
        parts = [say(EYE_TITLES[eye.eye])]
        if len(pictures) > 1:
            parts.append(say("photo {number} of {count}", number=number, count=len(pictures)))
        if picture.photo.findings.frame:
            parts.append(say("frame {number}", number=picture.photo.findings.frame + 1))
        if picture.outlined:
            parts.append(say("lesions outlined by the software"))
        if picture.jpeg is None:
            parts.append(say("the photo cannot be shown"))
        yield Figure(picture=drawn.index(picture) if picture.jpeg else None, caption=" · ".join(parts))


def _sections(assessment: Assessment, signature: Signature | None, language: Language) -> Iterator[Section]:
    """Flags about files and their names are the clinic's own business, and stay on its worklist."""
    say, history = language.say, assessment.history
    recorded = [
        (say("Visual symptoms"), history.symptoms),
        (say("Earlier laser treatment"), history.laser),
        (say("Pregnancy"), history.pregnant),
    ]
    line = " · ".join(
        f"{label}: {say('yes') if given else say('none recorded')}" for label, given in recorded
    )
    notes = [flag_sentence(flag, language) for flag in assessment.flags if _is_for_the_history(flag)]
    if not signature and any(flag.code in _DOUBTS_OF_IDENTITY for flag in assessment.flags):
        notes.append(say("The clinic has yet to confirm that these photos are this patient's."))
    yield Section(heading=say("History"), paragraphs=(line,), points=tuple(notes))
    if signature and signature.note:
        yield Section(heading=say("Grader's note"), paragraphs=(printable(signature.note),))


def _provenance(assessment: Assessment, language: Language) -> str:
    say = language.say
    made_by = say("Model: {model}. Policy: {policy}.", model=assessment.exam.model, policy=assessment.policy)
    return f"{say('Due: {date}.', date=assessment.due)} {made_by}" if assessment.due else made_by


def _is_for_the_history(flag: Flag) -> bool:
    return (flag.is_clinical and not flag.finding) or flag.code == "history_of_several"

"""The one place where an exam becomes a decision."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from funduscope.domain.assessment import Assessment, EyeAssessment
from funduscope.domain.exam import EYES, EarlierExam, Exam
from funduscope.domain.grounds import Ground
from funduscope.domain.patient import PatientId, Person
from funduscope.domain.statements import Reading
from funduscope.referral.coverage import LACK_OF_A_VIEW
from funduscope.referral.earlier import carried_history, review_flags
from funduscope.referral.eye import assess_eye, disease_by_model
from funduscope.referral.flags import exam_flags
from funduscope.referral.history import from_history
from funduscope.referral.outcomes import outcome_ground, under_outcome
from funduscope.referral.policy import Policy
from funduscope.referral.verdict import decide, worst


def assess(exam: Exam, policy: Policy) -> Assessment:
    """Decide an exam. A patient takes the most urgent ground of both eyes, and the shortest interval.

    Args:
        exam: Its photos, history, readings and earlier exams. Nothing else is looked at.
        policy: Turns findings into decisions and intervals.
    """
    history, reading = carried_history(exam), Reading.standing(exam.readings)
    right, left = (assess_eye(exam, eye, history, reading, policy) for eye in EYES)
    unknown = [assess_eye(exam, None, history, reading, policy)] if exam.photos_of(None) else []
    eyes = (right, left, *unknown)
    grounds = [
        *(ground for eye in unknown for ground in _of_an_unknown_eye(eye)),
        *right.grounds,
        *left.grounds,
        *_no_eye_to_screen(right, left, policy),
        *_photos_kept_apart(exam, policy),
        *under_outcome(from_history(history, policy), reading.outcome, policy),
        *outcome_ground(reading.outcome, policy),
    ]
    flags = [*exam_flags(exam), *review_flags(exam, {"right": right.grade, "left": left.grade})]
    return Assessment(
        exam=exam,
        eyes=eyes,
        history=history,
        flags=tuple(dict.fromkeys(flags)),
        policy=policy.name,
        status="graded" if {right.status, left.status} - {"absent"} == {"graded"} else "ungradable",
        grade=worst(eye.grade for eye in eyes),
        edema=worst(eye.edema for eye in eyes),
        severity=worst(eye.severity for eye in eyes),
        p_referable=worst(eye.p_referable for eye in eyes),
        **decide(_outcome_once(grounds), exam.date),
    )


def assess_all(exams: Sequence[Exam], policy: Policy) -> list[Assessment]:
    """Decide a batch's exams, in their order. Each sees its patient's earlier ones among them."""
    past: dict[tuple[PatientId, Person], list[EarlierExam]] = defaultdict(list)
    assessed = {}
    for index, exam in sorted(enumerate(exams), key=lambda numbered: numbered[1].date):
        earlier = past[exam.patient.id, exam.patient.person] if exam.patient else []
        assessed[index] = assess(exam.replace(earlier=(*exam.earlier, *earlier)), policy)
        earlier.append(assessed[index].as_earlier())
    return [assessed[index] for index in range(len(exams))]


def _of_an_unknown_eye(eye: EyeAssessment) -> Iterator[Ground]:
    """A photo of no stated eye can refer. It clears neither eye, so its poor quality costs nothing."""
    for ground in eye.grounds:
        if ground.decision != "retake" and ground.code not in LACK_OF_A_VIEW:
            yield ground


def _no_eye_to_screen(right: EyeAssessment, left: EyeAssessment, policy: Policy) -> Iterator[Ground]:
    if right.status == left.status == "absent":
        yield policy.ungradable.ground("both_absent")


def _photos_kept_apart(exam: Exam, policy: Policy) -> Iterator[Ground]:
    """Disease in a photo that may be this patient's counts, until a person files that photo."""
    seen = [ground for findings in exam.kept_apart for ground in disease_by_model(findings, policy)]
    if worrying := [ground for ground in seen if ground.decision != "routine"]:
        decided = decide(worrying, exam.date)
        yield Ground(code="kept_apart", decision=decided["decision"], days=decided["days"])


def _outcome_once(grounds: Sequence[Ground]) -> list[Ground]:
    """A grader's outcome is the patient's, though it also stands in for grounds of each eye."""
    outcomes = ("photograph_again", "treated_stable")
    return [ground for ground in grounds if not (ground.eye and ground.code in outcomes)]

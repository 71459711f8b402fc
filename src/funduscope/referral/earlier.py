"""What carries forward from a patient's earlier exams."""

from collections.abc import Iterator

from funduscope.domain.exam import EYES, EarlierExam, Exam
from funduscope.domain.flags import Flag
from funduscope.domain.grounds import REFERRALS, Ground
from funduscope.domain.history import EyeHistory, History
from funduscope.domain.scales import SEVERE_GRADE, Eye
from funduscope.referral.policy import Policy

_JUMP = 2


def carried_history(exam: Exam) -> History:
    """Laser and an absent eye carry forward. Acuity, symptoms and pregnancy do not."""

    def carried(eye: Eye) -> EyeHistory:
        own = exam.history.of(eye)
        is_still_absent = _was_absent(exam, eye) and not own.unavailable and not exam.photos_of(eye)
        return own.replace(unavailable="absent") if is_still_absent else own

    laser = exam.history.laser or _had_laser(exam)
    return exam.history.replace(right=carried("right"), left=carried("left"), laser=laser)


def earlier_severe_disease(exam: Exam, eye: Eye, policy: Policy) -> Iterator[Ground]:
    """A signed grade of 3 or 4 carries forward, since a treated eye can look healthy."""
    if severe := _last_severe(exam, eye):
        yield policy.earlier_severe.ground("earlier_severe", grade=severe.grades[eye], date=severe.date)


def review_flags(exam: Exam, grades: dict[Eye, int | None]) -> Iterator[Flag]:
    """Why the patient's past puts this exam before a grader."""
    if _had_laser(exam):
        yield Flag(code="follows_laser")
    if referral := _open_referral(exam):
        yield Flag(code="follows_open_referral", date=referral.date)
    for eye in EYES:
        if _was_absent(exam, eye):
            yield Flag(code="follows_absent_eye", eye=eye)
        if severe := _last_severe(exam, eye):
            yield Flag(code="follows_severe", eye=eye, grade=severe.grades[eye], date=severe.date)
        if last := _two_grades_from(exam, eye, grades[eye]):
            yield Flag(code="grade_jump", eye=eye, grade=last.grades[eye], date=last.date)


def _latest_first(exam: Exam) -> list[EarlierExam]:
    """Photos that come after signing begin a second exam of that day, which follows the first."""
    before = (one for one in exam.earlier if one.date < exam.date or (one.date == exam.date and one.signed))
    return sorted(before, key=lambda other: other.date, reverse=True)


def _had_laser(exam: Exam) -> bool:
    return any(other.laser for other in _latest_first(exam))


def _was_absent(exam: Exam, eye: Eye) -> bool:
    """An eye that has been graded since was recorded as absent by mistake."""
    last = next((other for other in _latest_first(exam) if eye in other.absent or eye in other.grades), None)
    return last is not None and eye not in last.grades


def _last_severe(exam: Exam, eye: Eye) -> EarlierExam | None:
    signed = (other for other in _latest_first(exam) if other.signed)
    return next((other for other in signed if other.grades.get(eye, 0) >= SEVERE_GRADE), None)


def _open_referral(exam: Exam) -> EarlierExam | None:
    """The last referral, unless it has an outcome."""
    last = next((other for other in _latest_first(exam) if other.decision in REFERRALS), None)
    return last if last and not last.has_outcome else None


def _two_grades_from(exam: Exam, eye: Eye, grade: int | None) -> EarlierExam | None:
    last = next((other for other in _latest_first(exam) if eye in other.grades), None)
    return last if last and grade is not None and abs(grade - last.grades[eye]) >= _JUMP else None

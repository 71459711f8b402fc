"""What signed and blind readings have in common."""

from collections.abc import Mapping

from funduscope.clinic.store.readings import EyeGrade
from funduscope.domain.exam import EYES, Exam
from funduscope.domain.scales import Eye
from funduscope.domain.statements import Reading
from funduscope.errors import UsageError
from funduscope.referral.assess import assess
from funduscope.referral.policy import Policy


def has_picture(exam: Exam, eye: Eye | None) -> bool:
    return any(photo.findings.status != "unreadable" for photo in exam.photos_of(eye))


def check_gradable(exam: Exam, reading: Reading) -> None:
    for eye in (*EYES, None):
        said = reading.of(eye)
        if (said.grade not in (None, "ungradable") or said.edema is not None) and not has_picture(exam, eye):
            lack = f"The {eye} eye has no photo" if eye else "There is no photo of an unstated eye"
            raise UsageError(f"{lack}, so it cannot be given a grade.")


def photos_seen(exam: Exam) -> dict[int, Eye | None]:
    return {photo.id: photo.eye for photo in exam.photos if photo.id}


def eye_grades(
    exam: Exam, results: Mapping[Eye, tuple[int | None, int | None]], policy: Policy
) -> list[EyeGrade]:
    """A grader's grade and edema risk of each eye that has a picture, beside the model's own."""
    by_model = assess(exam.replace(closed=True, readings=()), policy)
    return [
        EyeGrade(
            eye, grade, edema, by_model.eye(eye).grade, by_model.eye(eye).edema, by_model.eye(eye).decision
        )
        for eye, (grade, edema) in results.items()
        if has_picture(exam, eye)
    ]

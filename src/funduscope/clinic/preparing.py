"""Drawing the pictures that a grader will want next."""

from funduscope.clinic.context import Clinic
from funduscope.clinic.store import exams, worklists


def prepare_pictures(clinic: Clinic, exam_id: int, following: int = 0) -> None:
    """Of an exam, and of so many that follow it on the review list. It returns at once."""
    with clinic.database.transaction(write=False) as db:
        exam_ids = [exams.get(db, exam_id).id, *worklists.next_to_review(db, exam_id, following)]
        eyes = [eye for one in exam_ids for eye in exams.assessment_of(db, one).eyes]
    first = [eye.shown_photo for eye in eyes if eye.shown_photo]
    others = [photo.id for eye in eyes for photo in eye.photos if photo.id and photo.id not in first]
    clinic.pictures.prepare([*first, *others])

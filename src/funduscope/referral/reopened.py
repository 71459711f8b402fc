"""What is left of graders' readings once an exam's photos have changed."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TypeAlias

from funduscope.domain.exam import EYES
from funduscope.domain.grounds import REFERRALS
from funduscope.domain.photo import FiledPhoto
from funduscope.domain.scales import REFERABLE_GRADE, Eye
from funduscope.domain.statements import EyeReading, Reading
from funduscope.referral.photo import photo_ground

PhotoEyes: TypeAlias = Mapping[int, Eye | None]
"""The eye of each of an exam's photos, by the photo's id."""


def reading_that_holds(signed: Iterable[tuple[Reading, PhotoEyes]], photos: Sequence[FiledPhoto]) -> Reading:
    """What was said of other photos lapses, but a later, better photo never cancels a grader's referral.

    Args:
        signed: Each reading with the photos that its grader saw, the oldest first.
        photos: The exam's photos now.
    """
    now: PhotoEyes = {photo.id: photo.eye for photo in photos if photo.id}
    referring = {photo.id for photo in photos if photo_ground(photo.findings).decision in REFERRALS}
    standing, before = Reading(), now
    for reading, seen in signed:
        standing = Reading.standing([_after_a_change(standing, before, seen, referring), reading])
        before = seen
    return _after_a_change(standing, before, now, referring)


def _after_a_change(
    reading: Reading, before: PhotoEyes, after: PhotoEyes, referring: set[int | None]
) -> Reading:
    """A new photo that refers may show more than the grader saw, so no earlier grade may overrule it."""

    def holds(eye: Eye | None) -> bool:
        old, new = ({id_ for id_, of in photos.items() if of == eye} for photos in (before, after))
        only_gained_better_photos = old < new and referring.isdisjoint(new - old)
        return old == new or (only_gained_better_photos and saw_disease(reading.of(eye)))

    lapsed = {eye or "unknown": EyeReading() for eye in (*EYES, None) if not holds(eye)}
    outcome_holds = before == after or reading.outcome in ("refer", "refer_today")
    return reading.replace(**lapsed, outcome=reading.outcome if outcome_holds else None)


def saw_disease(said: EyeReading) -> bool:
    is_referable = isinstance(said.grade, int) and said.grade >= REFERABLE_GRADE
    return is_referable or bool(said.edema or said.laser_scars)

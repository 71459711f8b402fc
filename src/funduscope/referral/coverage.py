"""Grounds from what an eye's photos fail to show, and when retakes end."""

from collections.abc import Iterator, Sequence

from funduscope.domain.exam import Exam
from funduscope.domain.findings import Findings
from funduscope.domain.grounds import Ground, GroundCode
from funduscope.domain.patient import Person
from funduscope.domain.photo import FiledPhoto
from funduscope.referral.photo import retake_advice
from funduscope.referral.policy import Policy

ATTEMPTS = 3
LACK_OF_A_VIEW: set[GroundCode] = {"no_photo", "ungradable", "only_limited_views", "attempts_used"}


def belongs_for_certain(photo: FiledPhoto, exam: Exam) -> bool:
    """Any other photo can refer, but not clear: one of another day, or of either holder of a shared id."""
    is_id_shared = any(flag.code == "conflict" for flag in exam.flags)
    tells_whose = photo.filing.person != Person() or photo.stated.patient or photo.stated.confirmed
    return photo.filing.date == exam.date and bool(tells_whose or not is_id_shared)


def attempts_are_used(photos: Sequence[Findings]) -> bool:
    """A picture that is tagged as another kind, such as red-free, was no attempt at a colour photo."""
    return sum(not findings.quality.tagged for findings in photos) >= ATTEMPTS


def referred_before_a_good_photo(photos: Sequence[Findings], policy: Policy) -> Iterator[Ground]:
    """Three ungradable photos refer, and a better one never cancels a referral.

    Files do not tell reliably which came first, so it holds in any order. Second fields never count.
    """
    if sum(findings.status == "ungradable" for findings in photos) >= ATTEMPTS:
        yield policy.ungradable.ground("attempts_used")


def retake(photos: Sequence[Findings]) -> Ground:
    """What to change after the last photo."""
    advice = retake_advice(photos[-1]) if photos else None
    return advice or Ground(code="no_photo_yet", decision="retake")


def not_cleared(photos: Sequence[Findings], policy: Policy) -> Ground:
    """Once retakes have ended, an eye that no photo clears must be examined in person."""
    if limits := sorted(limit for findings in photos for limit in findings.quality.limits):
        return policy.ungradable.ground("only_limited_views", cause=limits[0])
    return policy.ungradable.ground("ungradable" if photos else "no_photo")

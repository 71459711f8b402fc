"""Sorting a batch's results into exams."""

import datetime
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import PurePath

from funduscope.domain.result import Result
from funduscope.referral.doubts import SAME_PHOTO
from funduscope.referral.exam import Exam, assess
from funduscope.referral.policy import Policy
from funduscope.screening.history import history_of
from funduscope.screening.identity import Identifier

KEPT_APART = "Other photos in this batch may be this patient's too, and were kept apart. See their result."


def into_exams(
    results: Iterable[Result],
    policy: Policy,
    date: datetime.date | None = None,
    identifier: Identifier | None = None,
) -> list[Exam]:
    """One exam for each patient and DICOM date, in the order first seen, and one for each photo of nobody.

    Without a `date`, an exam counts from its DICOM date, or else from today.
    """
    groups = defaultdict(list)
    holders = defaultdict(set)
    for index, result in enumerate(results):
        key = (result.scope, result.patient, result.taken) if result.patient else index
        groups[key].append(result)
        if result.patient and result.status != "unreadable":
            holders[result.sha256].add((key, result.eye))
    claims = Counter(name for first, *_ in groups.values() for name in _possible_patients(first))
    exams = []
    for photos in groups.values():
        first = photos[0]
        notes = [SAME_PHOTO for photo in photos if photo.sha256 and len(holders[photo.sha256]) > 1]
        if not first.patient:
            notes.append("The photo could not be assigned to a patient, so it cannot clear one.")
        elif claims[first.patient] > 1:
            notes.append(KEPT_APART)
        history = history_of(
            [row for photo in photos if identifier and (row := identifier.row_of(photo.path))]
        )
        day = date or first.taken or datetime.date.today()
        exams.append(assess(photos, policy, day, history=history, notes=notes))
    return exams


def _possible_patients(photo: Result) -> list[str]:
    """Its patient, or else each start of its file name."""
    name = PurePath(photo.path or "").name
    return [photo.patient] if photo.patient else [name[: gap.start()] for gap in re.finditer(r"[-_ .]", name)]

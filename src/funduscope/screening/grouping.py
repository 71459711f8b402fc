"""Sorting a batch's results into exams."""

import datetime
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from funduscope.datasets.labels import value_of
from funduscope.datasets.table import Row
from funduscope.screening.exam import EYES, Exam, EyeHistory, History, assess
from funduscope.screening.identity import Namer
from funduscope.screening.policy import Policy
from funduscope.screening.result import Result

SAME_PHOTO = "The same photo also stands under another patient or eye."
_YES = {**dict.fromkeys(("yes", "y", "true", "1"), True), **dict.fromkeys(("no", "n", "false", "0"), False)}


def into_exams(
    results: Iterable[Result], policy: Policy, date: datetime.date | None = None, namer: Namer | None = None
) -> list[Exam]:
    """One exam for each patient, in the order first seen, and one for each photo that has no patient.

    Without a `date`, an exam counts from its earliest DICOM date, or else from today.
    """
    groups = defaultdict(list)
    holders = defaultdict(set)
    for index, result in enumerate(results):
        key = (result.scope, result.patient) if result.patient else index
        groups[key].append(result)
        if result.patient and result.status != "unreadable":
            holders[result.sha256].add((key, result.eye))
    exams = []
    for photos in groups.values():
        notes = [SAME_PHOTO for photo in photos if photo.sha256 and len(holders[photo.sha256]) > 1]
        if not photos[0].patient:
            notes.append("The photo could not be assigned to a patient.")
        day = date or min((photo.taken for photo in photos if photo.taken), default=datetime.date.today())
        exams.append(assess(photos, policy, day, history=_history(photos, namer or Namer()), notes=notes))
    return exams


def _history(photos: Sequence[Result], namer: Namer) -> History:
    """From the optional columns `acuity`, `symptoms`, `laser` and `pregnant` of a table of patients."""
    rows = [(photo.eye, row) for photo in photos if (row := namer.row_of(photo.path))]
    flags = {
        name: any(value_of(row, name, _YES) for _, row in rows) for name in ("symptoms", "laser", "pregnant")
    }
    eyes = {
        eye: EyeHistory(
            acuity=min(
                (_acuity(row) for side, row in rows if side in (eye, None) and row.get("acuity")),
                default=None,
            )
        )
        for eye in EYES
    }
    return History.model_validate({**flags, **eyes})


def _acuity(row: Row) -> float:
    match = re.fullmatch(r"(\d+(?:\.\d+)?)(?:/([1-9]\d*(?:\.\d+)?))?", row.get("acuity").replace(",", "."))
    if not match or (acuity := float(match[1]) / float(match[2] or 1)) > 3:
        raise row.error(f"{row.get('acuity')!r} is no acuity; write it as 0.5, 6/12 or 20/40.")
    return acuity

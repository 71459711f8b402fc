"""Screening a folder to patients, from Python."""

import datetime
import html
import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from funduscope.api.photo_table import describes_patients, listed_photos
from funduscope.api.result import Result
from funduscope.api.screener import Screener
from funduscope.domain.assessment import Assessment
from funduscope.domain.grounds import URGENCY
from funduscope.errors import UsageError
from funduscope.referral.policy import DEFAULT, load_policy
from funduscope.reports.tables import exam_rows
from funduscope.screening.batch import grade_stream
from funduscope.screening.folders import Batch
from funduscope.screening.inputs import find_photos

Place: TypeAlias = str | os.PathLike[str]
_SHOWN = ["patient", "date", "decision", "due", "grade", "edema", "reason", "notes"]
_ROWS_SHOWN = 60


@dataclass(frozen=True, repr=False)
class Screening:
    """The outcome of `screen`. Its tables have the columns of `funduscope grade`."""

    exams: tuple[Assessment, ...]
    """Each exam's decision, with its grounds and flags as data."""
    results: tuple[Result, ...]
    notes: tuple[str, ...]
    """What was passed over: other files, and the table's unused rows and columns."""

    @property
    def patients(self) -> pd.DataFrame:
        """One row for each patient and day."""
        return pd.DataFrame([row for exam in self.exams for row in exam_rows(exam, per_eye=False)])

    @property
    def eyes(self) -> pd.DataFrame:
        return pd.DataFrame([row for exam in self.exams for row in exam_rows(exam, per_eye=True)])

    @property
    def photos(self) -> pd.DataFrame:
        return pd.DataFrame([result.row() for result in self.results])

    def __repr__(self) -> str:
        counts = Counter(exam.decision for exam in self.exams)
        tally = ", ".join(f"{counts[name]} {name}" for name in reversed(URGENCY) if counts[name])
        return " ".join([f"Photos: {len(self.results)}. Exams: {tally}.", *self.notes])

    def _repr_html_(self) -> str:
        """For a notebook: the summary, and the most urgent exams."""
        ranked = self.patients.sort_values("decision", key=lambda column: -column.map(URGENCY), kind="stable")
        shown = ranked.head(_ROWS_SHOWN).reindex(columns=_SHOWN).astype({"grade": "Int64", "edema": "Int64"})
        table = shown.astype(object).where(shown.notna(), "").to_html(index=False, border=0)
        more = f"<p>See <code>.patients</code> for all {len(ranked)}.</p>" if len(ranked) > len(shown) else ""
        return f"<p>{html.escape(repr(self))}</p>{table}{more}"


def screen(
    photos: Place | Iterable[Place] | pd.DataFrame,
    *,
    patients: Place | pd.DataFrame | None = None,
    pattern: str | None = None,
    policy: Place = DEFAULT,
    date: datetime.date | None = None,
    model: Place | None = None,
    workers: int | None = None,
) -> Screening:
    """Grade photos, sort them into exams, and decide each, as `funduscope grade --per patient` does.

    Args:
        photos: A folder or a file, or several, or a DataFrame with their paths under `image`. Its other
            columns are read as those of `patients` are.
        patients: A table or a DataFrame that says whose photos they are, and may give their history.
        pattern: A regular expression that finds `(?P<patient>...)` and `(?P<eye>...)` in a path.
        policy: The referral policy: `ico-high`, `ico-low`, `ada`, `england`, or a TOML file.
        date: The day of photography, where the files give none or a wrong one.
        model: A model file or a run folder. By default, the bundled model.
        workers: How many processes grade. By default, one a core.

    Raises:
        FunduscopeError: If there is no photo, or the table, the policy or the model cannot be used.

    >>> screen("camera/").patients[["patient", "decision", "due"]]  # doctest: +SKIP
    """
    if isinstance(photos, pd.DataFrame):
        if describes_patients(photos):
            if patients is not None:
                raise UsageError(
                    "Both tables describe patients; merge them, or give only the column of images."
                )
            patients = photos
        photos = listed_photos(photos)
    paths = [Path(photos)] if isinstance(photos, str | os.PathLike) else [Path(place) for place in photos]
    table = Path(patients) if isinstance(patients, str | os.PathLike) else patients
    batch, rules = Batch(find_photos(paths), pattern, table), load_policy(os.fspath(policy))
    screener = Screener(model)
    screener.model.require_icdr()
    day = date.date() if isinstance(date, datetime.datetime) else date
    filed = list(grade_stream(screener.networks, batch.photos, workers=workers, identifier=batch.identifier))
    exams = batch.assess(filed, rules, day)
    return Screening(tuple(exams), tuple(map(Result.of, filed)), tuple(batch.passed_over(filed)))

"""A batch: the photos under some paths, with a table of their patients, on their way to decisions."""

import datetime
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from funduscope.domain.patient import PatientId
from funduscope.domain.photo import FiledPhoto
from funduscope.errors import UsageError
from funduscope.screening.filing import on_a_given_day
from funduscope.screening.identity import Identifier
from funduscope.screening.inputs import Inputs

if TYPE_CHECKING:
    import pandas as pd

    from funduscope.domain.assessment import Assessment
    from funduscope.referral.policy import Policy
    from funduscope.screening.patient_table import PatientTable

_NAMED = 10


class Batch:
    """What `grade`, `report` and `screen` share. Tables and rules are imported only if they are needed.

    Args:
        inputs: The photos, from `find_photos`.
        pattern: A regular expression that finds the patient in a path.
        patients: A table of patients.
    """

    def __init__(
        self, inputs: Inputs, pattern: str | None = None, patients: "Path | pd.DataFrame | None" = None
    ) -> None:
        if not inputs.photos:
            raise UsageError(f"No photo was found among {inputs.clutter} files.")
        self.photos, self._clutter = inputs.photos, inputs.clutter
        self._table: PatientTable | None = None
        if patients is not None:
            from funduscope.screening import patient_table

            self._table = patient_table.PatientTable(patients, inputs.photos)
        self.identifier = Identifier(pattern, self._table.by_file if self._table else None, inputs.root)

    def assess(
        self, photos: Iterable[FiledPhoto], policy: "Policy", day: datetime.date | None = None
    ) -> "list[Assessment]":
        """Sort the photos into exams, and decide each. `day` is the day of photography, if given."""
        from funduscope.referral.assess import assess_all
        from funduscope.screening.exams import into_exams

        table = self._table
        statements = [*table.of_patients.values(), *table.without_file.values()] if table else []
        return assess_all(into_exams(self._dated(list(photos), day), statements), policy)

    def passed_over(self, photos: Iterable[FiledPhoto] | None = None) -> Iterator[str]:
        """A sentence for each kind of thing that went unused. Patients' own rows need the photos."""
        if self._clutter:
            yield f"Other files, passed over as clutter: {self._clutter}."
        if self._table is None:
            return
        unmatched = set(self._table.without_file)
        if photos is not None:
            seen = {photo.filing.patient.key[0] for photo in photos if photo.filing.patient}
            rows = self._table.of_patients.items()
            unmatched |= {number for number, row in rows if not (row.patient and row.patient.key[0] in seen)}
        if unmatched:
            numbers = [f"row {number}" for number in sorted(unmatched)]
            yield listed(numbers, "row of the table matches no photo", "rows of the table match no photo")
        if self._table.unused_columns:
            yield f"Columns of the table that are not used: {', '.join(self._table.unused_columns)}."

    def _dated(self, photos: Sequence[FiledPhoto], day: datetime.date | None) -> Iterator[FiledPhoto]:
        """A day given for a patient or a batch corrects a camera's clock, but never joins two visits."""
        own_days: dict[PatientId | None, set[datetime.date]] = defaultdict(set)
        for photo in photos:
            if photo.filing.date_source != "received":
                own_days[photo.filing.patient].add(photo.filing.date)
        undated = {photo.filing.patient for photo in photos if photo.filing.date_source == "received"}
        listed_days = self._table.days_of_patients() if self._table else {}
        for photo in photos:
            filing, patient = photo.filing, photo.filing.patient
            given = (listed_days.get(patient.key[0]) if patient else None) or day
            is_one_visit = patient is None or (len(own_days[patient]) == 1 and patient not in undated)
            is_open = filing.date_source == "received" or (filing.date_source != "stated" and is_one_visit)
            yield photo.replace(filing=on_a_given_day(filing, given)) if given and is_open else photo


def listed(items: Sequence[str], one: str, several: str) -> str:
    what = one if len(items) == 1 else several
    return f"{len(items)} {what}: {', '.join(items[:_NAMED])}{' ...' if len(items) > _NAMED else ''}"

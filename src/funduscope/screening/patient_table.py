"""A table that says whose photos these are, and what else is known of the patients."""

import datetime
import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from funduscope.datasets.locate import Locator
from funduscope.datasets.table import Row, frame_table, read_table
from funduscope.domain.dates import is_day_of_photography
from funduscope.domain.history import History
from funduscope.domain.statements import Statement
from funduscope.screening.patient_columns import PATIENT_VOCABULARY
from funduscope.screening.patient_rows import date_order, statement_of

if TYPE_CHECKING:
    import pandas as pd


class PatientTable:
    """Every row is read at once, so that a wrong value shows before any photo is graded.

    Args:
        source: A file or a DataFrame. A row that names no image is about its patient.
        files: The photos that its rows may name.
    """

    def __init__(self, source: "Path | pd.DataFrame", files: Sequence[Path]) -> None:
        is_file = isinstance(source, Path)
        table = read_table(source, PATIENT_VOCABULARY) if is_file else frame_table(source, PATIENT_VOCABULARY)
        self.unused_columns = table.unused
        self.by_file: dict[Path, Statement] = {}
        self.of_patients: dict[int, Statement] = {}
        """Rows that name no image, by their number."""
        self.without_file: dict[int, Statement] = {}
        """Rows whose image is not among the files. What they say of a patient still holds."""
        locator = Locator(source.parent if is_file else Path(), files=files)
        order, known = date_order(table.rows), {os.path.realpath(file) for file in files}
        for row in table:
            statement = statement_of(row, order)
            if not row.get("image"):
                self.of_patients[row.number] = statement
            elif (file := locator.find(row)) and (real := os.path.realpath(file)) in known:
                self._add(Path(real), statement, row)
            else:
                self.without_file[row.number] = statement

    def _add(self, file: Path, statement: Statement, row: Row) -> None:
        earlier = self.by_file.get(file, statement)
        is_same_owner = (earlier.patient, earlier.eye, earlier.date) == (
            statement.patient,
            statement.eye,
            statement.date,
        )
        if not is_same_owner or earlier.person.differences(statement.person):
            raise row.error("an earlier row gives the same photo another patient, eye or date.")
        histories = filter(None, (earlier.history, statement.history))
        self.by_file[file] = earlier.replace(history=History.combined(histories))

    def days_of_patients(self) -> dict[str, datetime.date]:
        """By folded id, the day of each patient whose own rows give just one, and a possible one."""
        days, today = defaultdict(set), datetime.date.today()
        for row in self.of_patients.values():
            if row.patient and row.date and is_day_of_photography(row.date, today):
                days[row.patient.key[0]].add(row.date)
        return {patient: min(given) for patient, given in days.items() if len(given) == 1}

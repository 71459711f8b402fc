"""Whose photo this is, and of which eye. What is unsure stays empty; nothing is guessed."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from funduscope.datasets import labels
from funduscope.datasets.locate import Locator
from funduscope.datasets.names import EYE_WORDS, parse_name
from funduscope.datasets.table import Row, read_table
from funduscope.domain.result import Result
from funduscope.domain.scales import Eye
from funduscope.errors import UsageError
from funduscope.imaging.photo import Source
from funduscope.screening.history import history_of


class Identifier:
    """A table or a pattern, where given, then DICOM tags, then the usual file names.

    If the first two disagree with the tags, the photo is assigned to nobody.
    """

    def __init__(
        self, pattern: str | None = None, table: Path | None = None, files: Sequence[Path] = ()
    ) -> None:
        try:
            self.pattern = re.compile(pattern, re.IGNORECASE) if pattern else None
        except re.error as error:
            raise UsageError(f"The pattern is no regular expression: {error}.") from error
        if self.pattern and "patient" not in self.pattern.groupindex:
            raise UsageError("The pattern needs a group (?P<patient>...), and may have (?P<eye>...).")
        self.rows: dict[Path, Row] = {}
        self.rows_without_file: list[Row] = []
        if table:
            locator = Locator(table.parent, files=files)
            for row in read_table(table):
                stated = labels.patient_of(row), labels.eye_of(row)
                if (path := locator.find(row)) is None:
                    self.rows_without_file.append(row)
                    continue
                history_of([row])  # a wrong value should show before any photo is graded
                earlier = self.rows.setdefault(path.resolve(), row)
                if stated != (labels.patient_of(earlier), labels.eye_of(earlier)):
                    raise row.error(f"row {earlier.number} gives the same photo another patient or eye.")

    def row_of(self, path: str | None) -> Row | None:
        return self.rows.get(Path(os.path.realpath(path))) if path and self.rows else None

    def label(
        self, result: Result, source: Source, patient: str | None = None, eye: Eye | None = None
    ) -> Result:
        """Add what the photo's path tells, or what is stated here, to a result that was made from
        its content.
        """
        if not isinstance(source, str | os.PathLike):
            return result
        path, name, scope = Path(source), result.name, None
        if row := self.row_of(str(path)):
            patient, eye = labels.patient_of(row), labels.eye_of(row)
            name = row.get("name") or row.get("patient_name") or name
        elif self.pattern and not patient and (match := self.pattern.search(path.as_posix())):
            patient, eye = (
                match["patient"] or None,
                eye or EYE_WORDS.get((match.groupdict().get("eye") or "").lower()),
            )
        if (patient and result.patient and patient != result.patient) or (
            eye and result.eye and eye != result.eye
        ):
            return result.model_copy(
                update={"path": os.fspath(source), "patient": None, "eye": None, "name": None}
            )
        patient, eye = patient or result.patient, eye or result.eye
        named, named_eye = parse_name(path)
        if not patient and not self.pattern:
            # Two clinics' folders may both hold a patient 17, so a name counts only within its folder.
            patient, scope = named, os.path.abspath(path.parent)  # noqa: PTH100
        fields = {
            "path": os.fspath(source),
            "patient": patient,
            "eye": eye or named_eye,
            "name": name,
            "scope": scope,
        }
        return result.model_copy(update=fields)

"""Gathering all that is said of a photo: by its path, by a pattern, and by a table or a person."""

import datetime
import os
import re
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path, PurePath

from funduscope.datasets.names import EYE_WORDS, parse_name, read_path
from funduscope.domain.patient import PatientId, fold
from funduscope.domain.photo import FiledPhoto
from funduscope.domain.statements import Statement
from funduscope.domain.tags import PathClues
from funduscope.errors import UsageError
from funduscope.imaging.photo import Source
from funduscope.inference.networks import Examined
from funduscope.screening.filing import file_photo


def path_of(source: Source) -> str | None:
    return os.fspath(source) if isinstance(source, str | os.PathLike) else None


class Identifier:
    """Files photos that have been examined.

    Args:
        pattern: A regular expression that finds the patient in a path, in place of the usual file names.
        table: What a table states of each file, by its real path.
        root: An absolute folder that holds all the files. Only the folders below it act as issuers.
    """

    def __init__(
        self,
        pattern: str | None = None,
        table: Mapping[Path, Statement] | None = None,
        root: Path | None = None,
    ) -> None:
        try:
            self._pattern = re.compile(pattern, re.IGNORECASE) if pattern else None
        except re.error as error:
            raise UsageError(f"The pattern is no regular expression: {error}.") from error
        if self._pattern and "patient" not in self._pattern.groupindex:
            raise UsageError("The pattern needs a group (?P<patient>...), and may have (?P<eye>...).")
        self._table, self._root = table or {}, root
        self._ids_in_table = {row.patient.key[0] for row in self._table.values() if row.patient}
        self._renumbered: dict[str, set[PatientId]] = defaultdict(set)
        for file, row in self._table.items():
            if row.patient and (named := parse_name(file)[0]):
                self._renumbered[fold(named)].add(row.patient)

    def file(
        self,
        examined: Examined,
        path: str | None,
        stated: Statement | None = None,
        today: datetime.date | None = None,
    ) -> FiledPhoto:
        """Find a photo's patient, eye and day.

        Args:
            examined: What its content gave.
            path: Its path or its name, if it has one.
            stated: What a person typed for it.
            today: The day on which it was received.
        """
        clues = self._clues(path) if path else PathClues()
        if path and self._table and (row := self._table.get(Path(os.path.realpath(path)))):
            stated, clues = row, self._beside_a_row(clues, row)
        elif self._table:
            clues = self._without_a_row(clues)
        stated = stated or Statement()
        if self._pattern and clues.patient and not stated.patient:  # a pattern is a person's word too
            stated = stated.replace(patient=clues.patient, eye=stated.eye or clues.eye)
        return FiledPhoto(
            findings=examined.findings,
            tags=examined.tags,
            clues=clues,
            stated=stated,
            filing=file_photo(examined.tags, clues, stated, today or datetime.date.today()),
            path=path,
            sha256=examined.sha256,
            marks=examined.marks,
        )

    def _clues(self, path: str) -> PathClues:
        place = PurePath(os.path.abspath(path) if self._root else path)  # noqa: PTH100  (links stay as named)
        clues = read_path(place, self._root)
        if self._pattern is None:
            return clues
        match = self._pattern.search(PurePath(path).as_posix())
        groups = match.groupdict() if match else {}
        patient = PatientId.read(groups.get("patient"), groups.get("issuer"))
        return clues.replace(
            patient=patient,
            eye=EYE_WORDS.get((groups.get("eye") or "").lower()) or clues.eye,
            candidates=() if patient else tuple(filter(None, (clues.patient, *clues.candidates))),
        )

    def _beside_a_row(self, clues: PathClues, row: Statement) -> PathClues:
        """A table may map the camera's numbers to the clinic's. A name contradicts it only if it gives
        another patient of the same table.
        """
        if row.patient and clues.patient and clues.patient.key[0] not in self._ids_in_table:
            return clues.replace(patient=None, candidates=())
        return clues

    def _without_a_row(self, clues: PathClues) -> PathClues:
        """If the table gives `17_OS` to A9, a `17_OS (2)` that it leaves out may be A9's too."""
        named = [one.key[0] for one in (clues.patient, *clues.candidates) if one]
        others = {
            patient for id_ in named for patient in self._renumbered.get(id_, ()) if patient.key[0] != id_
        }
        return clues.replace(candidates=(*clues.candidates, *sorted(others, key=str)))

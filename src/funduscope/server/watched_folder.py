"""Taking photos in from a camera's folder."""

import hashlib
import logging
import os
import time
from pathlib import Path

from funduscope.clinic.intake import Intake
from funduscope.datasets.walk import walk
from funduscope.domain.findings import Findings
from funduscope.errors import PhotoError
from funduscope.imaging.formats import is_photo
from funduscope.imaging.read import read_file
from funduscope.inference.networks import Examined
from funduscope.screening.results import result_of

PATIENCE = 120
"""Seconds that an unreadable file must stay unchanged before it counts as broken, not as half copied."""
_log = logging.getLogger(__name__)


class WatchedFolder:
    """Files are never moved or changed.

    One is known by its path, size and time, so a reused name is read afresh.
    """

    def __init__(self, intake: Intake, folder: Path) -> None:
        self.intake, self.folder = intake, folder.resolve()
        self.done = {key for (key,) in intake.database.connection.execute("SELECT key FROM watched")}
        self._first_seen: dict[str, float] = {}
        self._tried: set[str] = set()

    def scan(self) -> None:
        """Take in each file that has not changed since the scan before."""
        earlier, self._first_seen = self._first_seen, {}
        for path in walk(self.folder):
            try:
                status = path.stat()
            except OSError:
                continue
            key = hashlib.sha256(ascii((str(path), status.st_size, status.st_mtime_ns)).encode()).hexdigest()
            if key in self.done or path.is_relative_to(self.intake.database.folder.resolve()):
                continue
            self._first_seen[key] = earlier.get(key, time.monotonic())
            overdue = time.monotonic() - self._first_seen[key] > PATIENCE
            if key in earlier and (overdue or key not in self._tried):
                self._tried.add(key)
                try:
                    self._take(path, key, overdue)
                except Exception as error:  # one file must not stop the rest; it is tried again when overdue
                    self._first_seen[key] = time.monotonic()
                    _log.error("A watched file could not be taken in (%s).", type(error).__name__)
        self._tried &= self._first_seen.keys()

    def _take(self, path: Path, key: str, overdue: bool) -> None:
        if not is_photo(path):
            if overdue:
                self.done.add(key)
            return
        relative = os.fsencode(path.relative_to(self.folder).as_posix()).decode(errors="replace")
        try:
            content = read_file(path)
            result = self.intake.grade(content, relative)
        except PhotoError as error:
            content, result = (
                b"",
                self.intake.identifier.label(
                    result_of(Examined(Findings.unreadable(str(error), self.intake.card.label))), relative
                ),
            )
        if result.status == "unreadable":
            if not overdue:
                return
            result = result.model_copy(update={"sha256": key})  # two empty files are not one photo
        if result.patient and result.scope and "/" in relative:  # a name counts only within its folder
            result = result.model_copy(update={"patient": f"{relative.rpartition('/')[0]}/{result.patient}"})
        self.intake.take_in(content, result, "watched folder")
        with self.intake.database.transaction() as db:
            db.execute("REPLACE INTO watched VALUES (?)", (key,))
        self.done.add(key)

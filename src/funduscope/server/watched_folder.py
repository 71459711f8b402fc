"""Taking photos in from a camera's folder."""

import hashlib
import logging
import os
import time
from dataclasses import dataclass, replace
from pathlib import Path

from funduscope.clinic import intake
from funduscope.clinic.arrivals import RecentArrivals
from funduscope.clinic.context import Clinic
from funduscope.clinic.stations import Sitting, Stations
from funduscope.clinic.store import photos
from funduscope.clinic.store.database import StorageError
from funduscope.datasets.walk import walk
from funduscope.domain.findings import Findings
from funduscope.errors import PhotoError
from funduscope.imaging.formats import EXTENSIONS, is_photo
from funduscope.imaging.read import read_file
from funduscope.inference.networks import Examined

PATIENCE = 120
"""Seconds that an unreadable file must stay unchanged before it counts as broken, not as half copied."""
RETRY = 5
_MOST_OF_ONE_SITTING = 8
"""More photos than this at one moment were copied, and not just taken."""
_SECONDS_A_ROUND = 1
_log = logging.getLogger(__name__)


@dataclass
class _Waiting:
    key: str
    """A hash of its path, size and time, so that a name that is used again is read afresh."""
    saved: float
    sitting: Sitting | None
    since: float
    next_try: float = 0
    answered: bool = False


class WatchedFolder:
    """Files are never moved or changed. The folder need not exist yet, and may come and go."""

    def __init__(self, clinic: Clinic, folder: Path, stations: Stations, arrivals: RecentArrivals) -> None:
        self.clinic, self.folder, self.stations, self.arrivals = clinic, folder.resolve(), stations, arrivals
        self.warning: str | None = None
        with clinic.database.transaction(write=False) as db:
            self._done = photos.watched_files(db)
        self._waiting: dict[Path, _Waiting] = {}

    def scan(self) -> None:
        """Take in the files that have not changed since the scan before.

        The operator's go first, and a backlog takes many rounds, so that a new file is seen in time.
        """
        began = time.monotonic()
        earlier, self._waiting = self._waiting, self._look()
        settled = [(path, file) for path, file in self._waiting.items() if earlier.get(path) is file]
        deadline = time.monotonic() + max(_SECONDS_A_ROUND, 10 * (time.monotonic() - began))
        for path, file in sorted(settled, key=lambda pair: -pair[1].since):
            if file.next_try <= time.monotonic() < deadline:
                self._try(path, file)

    def _look(self) -> dict[Path, _Waiting]:
        waiting, new, now, unlisted = {}, [], time.monotonic(), []
        data = self.clinic.database.folder.resolve()
        for path in walk(self.folder):
            try:
                status = path.stat()
            except OSError:
                unlisted += [path] if path == self.folder else []
                continue
            key = hashlib.sha256(ascii((str(path), status.st_size, status.st_mtime_ns)).encode()).hexdigest()
            if key in self._done or path.is_relative_to(data):
                continue
            if path == self.folder or path.is_dir():
                unlisted.append(path)
            elif (known := self._waiting.get(path)) and known.key == key:
                waiting[path] = known
            elif known and not known.answered:  # it is still being copied
                waiting[path] = _Waiting(key, status.st_mtime, known.sitting, now)
            else:
                waiting[path] = _Waiting(key, status.st_mtime, self.stations.sitting(status.st_mtime), now)
                new += [waiting[path]] if path.suffix.lower() in EXTENSIONS else []
        if len(new) > _MOST_OF_ONE_SITTING:
            for file in new:
                file.sitting = file.sitting and replace(
                    file.sitting, doubt=file.sitting.doubt or "many_at_once"
                )
        self.warning = self._warning_about(unlisted)
        return waiting

    def _warning_about(self, unlisted: list[Path]) -> str | None:
        if not unlisted:
            return None
        if unlisted[0] == self.folder:
            return f"The camera's folder {self.folder} is missing or cannot be read, so no photos can arrive."
        return (
            f"{self._name(unlisted[0])} in the camera's folder cannot be read, so its photos do not arrive."
        )

    def _name(self, path: Path) -> str:
        return os.fsencode(path.relative_to(self.folder).as_posix()).decode(errors="replace")

    def _try(self, path: Path, file: _Waiting) -> None:
        """One file must not stop the rest."""
        age, name = time.monotonic() - file.since, self._name(path)
        file.next_try = time.monotonic() + RETRY
        try:
            if is_photo(path):
                self._take(path, file, is_overdue=age >= PATIENCE)
            elif age >= PATIENCE:
                self._done.add(file.key)
            elif path.suffix.lower() in (*EXTENSIONS, ".pdf") and not path.name.startswith("."):
                raise PhotoError("This file holds no photo of an eye.")
        except PhotoError as error:
            if age >= RETRY:  # before that, it is likely half copied
                self._answer(name, file, str(error))
                file.next_try = file.since + PATIENCE
        except Exception as error:
            cause = error.trouble if isinstance(error, StorageError) else "of a fault in the server"
            if not file.answered:
                _log.error("A watched file could not be taken in (%s).", type(error).__name__)
            self._answer(name, file, f"It is not stored yet, because {cause}. It will be tried again.")

    def _answer(self, name: str, file: _Waiting, sentence: str) -> None:
        if not file.answered:
            self.arrivals.refused(name, sentence)
        file.answered = True

    def _take(self, path: Path, file: _Waiting, is_overdue: bool) -> None:
        """A file that stays unreadable is stored as such, so that its eye is not cleared without it."""
        name, content = self._name(path), b""
        try:
            content = read_file(path)
            examined = intake.examine(self.clinic, content)
        except PhotoError as error:
            examined = Examined(Findings.unreadable(str(error), self.clinic.card.label))
        if examined.findings.status == "unreadable":
            if not is_overdue:
                raise PhotoError(examined.findings.quality.error)
            identity = content + ascii((path.name, file.saved)).encode()  # two empty files are not one photo
            examined = replace(examined, sha256=hashlib.sha256(identity).hexdigest())
        submission = intake.Submission(name, unattended=True, sitting=file.sitting)
        try:
            self.arrivals.stored(
                name, intake.store(self.clinic, content, examined, submission, "watched folder")
            )
        except intake.KeptOutError as refusal:
            self.arrivals.refused("", str(refusal))  # its name may be an erased patient's id
        with self.clinic.database.transaction() as db:
            photos.mark_watched(db, file.key)
        self._done.add(file.key)

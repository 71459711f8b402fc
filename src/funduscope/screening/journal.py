"""Findings so far, kept beside an output file until it is complete, so that a broken run can go on."""

import hashlib
import sqlite3
import threading
from pathlib import Path
from typing import Self

from funduscope.domain.findings import Findings, Marks
from funduscope.domain.record import Record
from funduscope.domain.tags import Tags
from funduscope.errors import PhotoError
from funduscope.imaging.read import read_file
from funduscope.inference.networks import Examined

_DATABASE = "results-2.sqlite"


class _Entry(Record):
    findings: Findings
    tags: Tags
    marks: Marks | None


class Journal:
    """Entries are found by the photo's content and by `context`, never by the file's name.

    Args:
        folder: The run's own, from `output.claimed`.
        context: What else the findings depend on: the model's digest.
        resume: Use what an earlier run left there.
    """

    def __init__(self, folder: Path, context: str, resume: bool) -> None:
        self.folder, self.context, self.resume, self.reused = folder, context, resume, 0
        self._remove("*.part")
        if not resume:
            self._remove("results-*")
        self._lock = threading.Lock()
        try:
            self._database = sqlite3.connect(
                folder / _DATABASE, isolation_level=None, check_same_thread=False
            )
            self._database.executescript(
                """PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
                CREATE TABLE IF NOT EXISTS results (key TEXT PRIMARY KEY, result TEXT NOT NULL)"""
            )
        except sqlite3.Error as error:
            raise _unwritable(error) from error

    def find(self, path: Path, maps: Path | None) -> Examined | None:
        if not self.resume:
            return None
        try:
            digest = hashlib.sha256(read_file(path)).hexdigest()
        except PhotoError:
            return None
        with self._lock:
            query = "SELECT result FROM results WHERE key = ?"
            row = self._database.execute(query, (self._key(digest, maps),)).fetchone()
            entry = _Entry.model_validate_json(row[0]) if row else None
            if entry is None or (maps and entry.marks and not (maps / "overlay.jpg").exists()):
                return None
            self.reused += 1
            return Examined(entry.findings, entry.tags, digest, entry.marks)

    def keep(self, examined: Examined, maps: Path | None) -> None:
        """An unreadable photo is tried again on resuming, since the cause may have passed."""
        if examined.sha256 and examined.findings.status != "unreadable":
            entry = _Entry(findings=examined.findings, tags=examined.tags, marks=examined.marks)
            with self._lock:
                self._database.execute(
                    "REPLACE INTO results VALUES (?, ?)",
                    (self._key(examined.sha256, maps), entry.model_dump_json()),
                )

    def _key(self, digest: str, maps: Path | None) -> str:
        return hashlib.sha256(repr((self.context, digest, maps and maps.absolute())).encode()).hexdigest()

    def _remove(self, pattern: str) -> None:
        for file in self.folder.glob(pattern):
            file.unlink()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._database.close()
        if error is None:
            self._remove("results-*")
        elif isinstance(error, sqlite3.Error):
            raise _unwritable(error) from error


def _unwritable(error: sqlite3.Error) -> OSError:
    return OSError(f"The results so far cannot be kept ({error}); make room, then give --resume")

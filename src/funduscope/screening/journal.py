"""Results so far, kept beside an output file until it is complete, so that a broken run can go on."""

import hashlib
import shutil
import sqlite3
import threading
from pathlib import Path
from typing import Self

from funduscope.domain.result import Result
from funduscope.errors import PhotoError
from funduscope.imaging.read import read_file

SUFFIX = ".funduscope-resume"


def folder_of(output: Path) -> Path:
    return output.with_name(f".{output.name}{SUFFIX}")


class Journal:
    """Results are found by the photo's content and by `context`, never by the file's name."""

    def __init__(self, output: Path, context: str, resume: bool) -> None:
        self.folder = folder_of(output)
        self.context, self.resume, self.reused = context, resume, 0
        if not resume:
            shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        for leftover in self.folder.glob("*.part"):
            leftover.unlink()
        self._lock = threading.Lock()
        self._database = sqlite3.connect(
            self.folder / "results-1.sqlite", isolation_level=None, check_same_thread=False
        )
        try:
            self._database.executescript(
                """PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
                CREATE TABLE IF NOT EXISTS results (key TEXT PRIMARY KEY, result TEXT NOT NULL)"""
            )
        except sqlite3.Error as error:
            raise _unwritable(error) from error

    def _key(self, digest: str, maps: Path | None) -> str:
        return hashlib.sha256(repr((self.context, digest, maps and maps.absolute())).encode()).hexdigest()

    def find(self, path: Path, maps: Path | None) -> Result | None:
        if not self.resume:
            return None
        try:
            key = self._key(hashlib.sha256(read_file(path)).hexdigest(), maps)
        except PhotoError:
            return None
        with self._lock:
            row = self._database.execute("SELECT result FROM results WHERE key = ?", (key,)).fetchone()
            result = Result.model_validate_json(row[0]) if row else None
            if result is None or (maps and result.lesions and not (maps / "overlay.jpg").exists()):
                return None
            self.reused += 1
            return result

    def keep(self, result: Result, maps: Path | None) -> None:
        """An unreadable photo is tried again on resuming, since the cause may have passed."""
        if result.sha256 and result.status != "unreadable":
            with self._lock:
                self._database.execute(
                    "REPLACE INTO results VALUES (?, ?)",
                    (self._key(result.sha256, maps), result.model_dump_json()),
                )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._database.close()
        if error is None:
            shutil.rmtree(self.folder)
        elif isinstance(error, sqlite3.Error):
            raise _unwritable(error) from error


def _unwritable(error: sqlite3.Error) -> OSError:
    return OSError(f"The results so far cannot be kept ({error}); make room, then give --resume")

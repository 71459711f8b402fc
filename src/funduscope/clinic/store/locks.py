"""Locks between processes. SQLite's own file locks serve, since they work alike on every system."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from funduscope.files import create_private


class FileLock:
    """One thread at a time may use it. The system frees it when its process dies."""

    def __init__(self, file: Path, patience: float) -> None:
        """Taking the lock waits for `patience` seconds, and then raises SQLite's error for a busy file."""
        create_private(file)
        self._holder = sqlite3.connect(file, patience, isolation_level=None, check_same_thread=False)

    def share(self) -> None:
        """Hold it, with any number of others, until it is closed."""
        self._holder.execute("BEGIN")
        self._holder.execute("SELECT count(*) FROM sqlite_master").fetchall()

    @contextmanager
    def alone(self) -> Iterator[None]:
        self._holder.executescript("PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE")
        try:
            yield
        finally:
            self._holder.rollback()

    def close(self) -> None:
        self._holder.close()

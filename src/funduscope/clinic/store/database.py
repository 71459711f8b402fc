"""The review database: one SQLite file that holds everything, photos included."""

import json
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path

from funduscope.clinic.store import migrations
from funduscope.clinic.store.locks import FileLock
from funduscope.errors import StoreError
from funduscope.files import create_private, make_folder

FILE = "funduscope.sqlite"
IN_USE = "in-use.lock"
"""Shared by all who have the database open. A restore needs it alone."""
_WRITING = "writing.lock"
_PATIENCE = 60
_SETTINGS = """
    PRAGMA synchronous = FULL;
    PRAGMA fullfsync = ON;  -- without it, macOS leaves a write in the drive's cache
    PRAGMA foreign_keys = ON;
    PRAGMA secure_delete = ON;
    PRAGMA temp_store = MEMORY;  -- nothing spills into the system's temporary folder
    PRAGMA journal_size_limit = 50000000;
"""
_TROUBLES = {
    sqlite3.SQLITE_FULL: "the disk is full",
    sqlite3.SQLITE_IOERR: "the disk is full or failing",
    sqlite3.SQLITE_READONLY: "it cannot be written",
    sqlite3.SQLITE_CANTOPEN: "it cannot be opened",
    sqlite3.SQLITE_BUSY: "another program is using it",
    sqlite3.SQLITE_CORRUPT: "it is damaged",
    sqlite3.SQLITE_NOTADB: "it is damaged, or is no review database",
}


class StorageError(OSError):
    """The disk or the file failed, through no fault of the request."""

    def __init__(self, file: Path, code: int) -> None:
        super().__init__(f"Nothing was changed in {file}, because {_TROUBLES[code]}")
        self.trouble = _TROUBLES[code]
        self.busy = code == sqlite3.SQLITE_BUSY
        self.damaged = code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


@contextmanager
def explaining(file: Path) -> Iterator[None]:
    """Turn SQLite's errors about the disk or the file into one sentence. A broken document is damage too."""
    try:
        yield
    except (sqlite3.Error, json.JSONDecodeError) as error:
        if isinstance(error, json.JSONDecodeError) or str(error) == "malformed JSON":
            raise StorageError(file, sqlite3.SQLITE_CORRUPT) from error
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code not in _TROUBLES:
            raise
        raise StorageError(file, code) from error


def connect(file: Path, patience: float = _PATIENCE) -> sqlite3.Connection:
    db = sqlite3.connect(file, patience, isolation_level=None, check_same_thread=False)
    db.row_factory = sqlite3.Row
    db.executescript(_SETTINGS)
    return db


def version_of(db: sqlite3.Connection, file: Path) -> int:
    """0 for an empty file. Refuses what this release cannot read."""
    (identity,) = db.execute("PRAGMA application_id").fetchone()
    (version,) = db.execute("PRAGMA user_version").fetchone()
    if identity != migrations.APPLICATION_ID and db.execute("SELECT 1 FROM sqlite_master").fetchone():
        raise StoreError(f"{file} is no review database.")
    if version > len(migrations.STEPS):
        raise StoreError(f"{file} has version {version}, newer than this release reads; upgrade Funduscope.")
    return int(version)


def bring_up_to_date(file: Path) -> None:
    """Migrate, unless another program has the file open: an older server would go on writing to it."""
    with closing(connect(file, patience=5)) as db:
        version = version_of(db, file)
        if version < len(migrations.STEPS):
            db.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT")
            migrations.migrate(db, version)
    with closing(connect(file)) as db:
        db.execute("PRAGMA journal_mode = WAL")


class Database:
    """Any thread may use it. A write is on the disk when its block ends.

    Args:
        folder: The data folder.
        create: Whether to begin an empty database where there is none.
    """

    def __init__(self, folder: Path, create: bool = True) -> None:
        self.folder, self.file = folder, folder / FILE
        if not (create or self.file.exists()):
            raise StoreError(f"There is no review database in {folder}.")
        make_folder(folder, private=True)
        self._connections: dict[threading.Thread, sqlite3.Connection] = {}
        self._connecting, self._writer = threading.Lock(), threading.Lock()
        with explaining(self.file):
            self._in_use = FileLock(folder / IN_USE, _PATIENCE)
            self._in_use.share()
            self._writing = FileLock(folder / _WRITING, _PATIENCE)
            create_private(self.file)  # SQLite gives its side files the same mode
            with self._writing.alone():
                bring_up_to_date(self.file)

    @property
    def connection(self) -> sqlite3.Connection:
        """This thread's own, for a single query. Write only inside `transaction`."""
        thread = threading.current_thread()
        if thread not in self._connections:
            with self._connecting:
                self._connections[thread] = connect(self.file)
                for ended in [other for other in self._connections if not other.is_alive()]:
                    self._connections.pop(ended).close()
        return self._connections[thread]

    @contextmanager
    def transaction(self, write: bool = True) -> Iterator[sqlite3.Connection]:
        """All of the block or none of it. One that only reads sees a single moment."""
        with explaining(self.file), self._only_writer() if write else nullcontext(), self.connection as db:
            db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield db

    def empty_log(self) -> bool:
        """Wipe the write-ahead log, which holds pages as they were. False if a long read still needs it."""
        with explaining(self.file), self._only_writer(), closing(connect(self.file, patience=5)) as db:
            return not db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]

    def close(self) -> None:
        """Call it when no thread uses the database any more."""
        with self._writer:
            while self._connections:
                self._connections.popitem()[1].close()
        self._writing.close()
        self._in_use.close()

    @contextmanager
    def _only_writer(self) -> Iterator[None]:
        """SQLite before 3.51.3 can lose a write if one connection checkpoints as another resets the log.

        Its own lock ends before the checkpoint that follows a commit, and these do not.
        """
        with self._writer, self._writing.alone():
            yield

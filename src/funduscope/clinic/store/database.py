"""The review database: one SQLite file that holds everything, photos included."""

import datetime
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path

from funduscope.errors import StoreError
from funduscope.files import replacing

FILE = "funduscope.sqlite"
_APPLICATION_ID = 0x46554E44

MIGRATIONS = [
    """
    CREATE TABLE patients (id INTEGER PRIMARY KEY AUTOINCREMENT, label TEXT UNIQUE, name TEXT);
    CREATE TABLE exams (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        uuid TEXT NOT NULL,
        patient_id INTEGER NOT NULL REFERENCES patients ON DELETE CASCADE,
        date TEXT NOT NULL,
        state TEXT NOT NULL DEFAULT 'open',
        revision INTEGER NOT NULL DEFAULT 0,
        drawn INTEGER NOT NULL,
        to_review INTEGER NOT NULL DEFAULT 1,
        urgency INTEGER, decision TEXT, due TEXT, grade INTEGER, edema INTEGER, reason TEXT,
        history TEXT NOT NULL DEFAULT '{}'
    );
    CREATE INDEX exams_of_patient ON exams (patient_id);
    CREATE INDEX exams_by_urgency ON exams (urgency DESC, due, id);
    CREATE INDEX exams_to_review ON exams (to_review, urgency DESC, due, id);
    CREATE INDEX exams_by_state ON exams (state, urgency DESC, due, id);
    CREATE TABLE assessments (
        exam_id INTEGER PRIMARY KEY REFERENCES exams ON DELETE CASCADE, content TEXT NOT NULL
    );
    CREATE TABLE photos (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        exam_id INTEGER NOT NULL REFERENCES exams ON DELETE CASCADE,
        eye TEXT, sha256 TEXT NOT NULL, received TEXT NOT NULL, result TEXT NOT NULL
    );
    CREATE INDEX photos_of_exam ON photos (exam_id);
    CREATE INDEX photos_by_content ON photos (sha256);
    CREATE TABLE originals (
        photo_id INTEGER PRIMARY KEY REFERENCES photos ON DELETE CASCADE, content BLOB NOT NULL
    );
    CREATE TABLE signatures (
        exam_id INTEGER NOT NULL REFERENCES exams ON DELETE CASCADE,
        version INTEGER NOT NULL, grader TEXT NOT NULL, time TEXT NOT NULL, note TEXT NOT NULL,
        assessment TEXT NOT NULL,
        PRIMARY KEY (exam_id, version)
    );
    CREATE TABLE readings (
        exam_id INTEGER NOT NULL REFERENCES exams ON DELETE CASCADE,
        eye TEXT NOT NULL, grade INTEGER, edema INTEGER, overridden INTEGER NOT NULL,
        model_grade INTEGER, model_decision TEXT NOT NULL,
        PRIMARY KEY (exam_id, eye)
    );
    CREATE TABLE audit (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        time TEXT NOT NULL, who TEXT NOT NULL, action TEXT NOT NULL, exam_id INTEGER, detail TEXT NOT NULL
    );
    CREATE INDEX audit_of_exam ON audit (exam_id);
    CREATE TABLE accounts (name TEXT PRIMARY KEY, password_hash TEXT NOT NULL);
    CREATE TABLE watched (key TEXT PRIMARY KEY);
    """,
]
"""Script n takes the database from version n to n + 1. A released script never changes."""


def now() -> str:
    return datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")


def note(
    connection: sqlite3.Connection, who: str, action: str, exam_id: int | None = None, detail: str = ""
) -> None:
    """Add to the audit trail, inside the change's own transaction. It names exams by number only."""
    connection.execute(
        "INSERT INTO audit VALUES (NULL, ?, ?, ?, ?, ?)", (now(), who, action, exam_id, detail)
    )


def _version(connection: sqlite3.Connection, file: Path) -> int:
    try:
        identity, version = (
            connection.execute(f"PRAGMA {name}").fetchone()[0] for name in ("application_id", "user_version")
        )
        empty = not connection.execute("SELECT 1 FROM sqlite_master").fetchone()
    except sqlite3.DatabaseError as error:
        raise StoreError(f"{file} is damaged, or is no review database.") from error
    if identity != _APPLICATION_ID and not empty:
        raise StoreError(f"{file} is no review database.")
    if version > len(MIGRATIONS):
        raise StoreError(f"{file} has version {version}, newer than this release reads; upgrade Funduscope.")
    return int(version)


class Database:
    """Each thread has its own connection. A write is on the disk when its block ends."""

    def __init__(self, folder: Path, create: bool = True) -> None:
        self.folder, self.file = folder, folder / FILE
        if not (create or self.file.exists()):
            raise StoreError(f"There is no review database in {folder}.")
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not self.file.exists():
            self.file.touch(0o600)  # SQLite gives its side files the same mode
        self._local, self._writer = threading.local(), threading.Lock()
        self._migrate()

    def _migrate(self) -> None:
        with closing(sqlite3.connect(self.file, timeout=60, isolation_level=None)) as connection:
            start = _version(connection, self.file)
            connection.execute("PRAGMA journal_mode = WAL")
            for version, script in enumerate(MIGRATIONS[start:], start + 1):
                stamp = f"PRAGMA application_id = {_APPLICATION_ID}; PRAGMA user_version = {version}"
                connection.executescript(f"BEGIN IMMEDIATE; {script}; {stamp}; COMMIT")

    @property
    def connection(self) -> sqlite3.Connection:
        if not hasattr(self._local, "connection"):
            connection = sqlite3.connect(self.file, timeout=60, isolation_level=None)
            connection.executescript(
                "PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON"
            )
            connection.row_factory = sqlite3.Row
            self._local.connection = connection
        own: sqlite3.Connection = self._local.connection
        return own

    @contextmanager
    def transaction(self, write: bool = True) -> Iterator[sqlite3.Connection]:
        """All of the block or none of it. One that only reads sees a single moment."""
        connection = self.connection
        with self._writer if write else nullcontext(), connection:
            connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield connection

    def backup(self, target: Path, who: str) -> None:
        """A whole copy, which can be made while the server runs."""
        if target.exists():
            raise StoreError(f"{target} exists; name another file.")
        with self.transaction() as connection:
            note(connection, who, "backup")
        with replacing(target, private=True) as scratch, closing(sqlite3.connect(scratch)) as copy:
            self.connection.backup(copy)
            copy.execute("PRAGMA journal_mode = DELETE")


def restore(folder: Path, source: Path, who: str) -> Path | None:
    """Take a backup's content.

    What was there, whole or damaged, is first saved to the file that is returned.
    """
    if not source.is_file():
        raise StoreError(f"There is no backup {source}.")
    with closing(sqlite3.connect(f"{source.resolve().as_uri()}?mode=ro", uri=True)) as backup:
        try:
            whole = (
                _version(backup, source) and backup.execute("PRAGMA integrity_check").fetchone()[0] == "ok"
            )
        except sqlite3.DatabaseError:
            whole = False
        if not whole:
            raise StoreError(f"{source} is damaged, or is no backup.")
        saved = (
            folder / f"before-restore-{datetime.datetime.now():%Y%m%d-%H%M%S-%f}.sqlite"
            if (folder / FILE).exists()
            else None
        )
        if saved:
            try:
                Database(folder).backup(saved, who)
            except (StoreError, sqlite3.DatabaseError):
                for file in folder.glob(f"{FILE}*"):
                    file.rename(f"{saved}{file.name.removeprefix(FILE)}")
        backup.backup(Database(folder).connection)
    with Database(folder).transaction() as connection:  # opening it again migrates an older backup
        note(connection, who, "restore")
    return saved

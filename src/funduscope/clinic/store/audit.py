"""The audit trail. It names patients and exams by their numbers only."""

import datetime
from sqlite3 import Connection


def now() -> str:
    return datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")


def note(db: Connection, who: str, action: str, exam_id: int | None = None, detail: str = "") -> None:
    """Add a line, inside the transaction of the change that it tells of."""
    db.execute(
        "INSERT INTO audit (time, who, action, exam_id, detail) VALUES (?, ?, ?, ?, ?)",
        (now(), who, action, exam_id, detail),
    )

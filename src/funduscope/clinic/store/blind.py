"""The SQL of blind grading: which exams wait, who has one in hand, and who has seen its answers."""

import json
import time
from dataclasses import dataclass
from sqlite3 import Connection

from funduscope.clinic.store.exams import BlindState
from funduscope.clinic.store.photos import IS_READABLE
from funduscope.domain.grounds import URGENCY
from funduscope.domain.scales import Eye

TASK_SECONDS = 30 * 60
"""After this, a task may go to someone else."""
_IS_URGENT_AND_WAITS = f"(to_review AND urgency = {URGENCY['urgent']})"
_OPEN_TO_GRADER = f"""FROM exams
    WHERE blind IN ('first', 'third') AND +state != 'open' AND NOT {_IS_URGENT_AND_WAITS}
    AND EXISTS (SELECT 1 FROM photos WHERE exam_id = exams.id AND eye IS NOT NULL AND {IS_READABLE})
    AND NOT EXISTS (SELECT 1 FROM readings WHERE exam_id = exams.id AND grader = :grader COLLATE NOCASE)
    AND NOT EXISTS (SELECT 1 FROM seen WHERE exam_id = exams.id AND account = :grader)
    AND NOT EXISTS (SELECT 1 FROM blind_tasks
        WHERE exam_id = exams.id AND grader != :grader AND taken > :lapsed AND NOT answered)"""


@dataclass(frozen=True)
class Task:
    token: str
    exam_id: int
    grader: str
    photos: dict[int, Eye]
    answered: bool = False


def _for(grader: str) -> dict[str, object]:
    return {"grader": grader, "lapsed": time.time() - TASK_SECONDS}


def count_open_to(db: Connection, grader: str) -> int:
    return db.execute(f"SELECT count(*) {_OPEN_TO_GRADER}", _for(grader)).fetchone()[0]


def is_open_to(db: Connection, grader: str, exam_id: int) -> bool:
    return bool(
        db.execute(f"SELECT 1 {_OPEN_TO_GRADER} AND id = :id", _for(grader) | {"id": exam_id}).fetchone()
    )


def next_open_to(db: Connection, grader: str) -> int | None:
    """Third readings first, and then by the exam's random id, whose order tells nothing."""
    row = db.execute(
        f"SELECT id {_OPEN_TO_GRADER} ORDER BY blind DESC, uuid LIMIT 1", _for(grader)
    ).fetchone()
    return row[0] if row else None


def find_task(db: Connection, token: str) -> Task | None:
    row = db.execute("SELECT * FROM blind_tasks WHERE token = ?", (token,)).fetchone()
    if row is None:
        return None
    photos = {int(photo): eye for photo, eye in json.loads(row["photos"]).items()}
    return Task(token, row["exam_id"], row["grader"], photos, bool(row["answered"]))


def task_in_hand(db: Connection, grader: str) -> Task | None:
    """None once its exam is no longer open to them, as when it has turned urgent."""
    query = (
        "SELECT token, exam_id FROM blind_tasks WHERE grader = :grader AND taken > :lapsed AND NOT answered"
    )
    row = db.execute(query, _for(grader)).fetchone()
    return find_task(db, row["token"]) if row and is_open_to(db, grader, row["exam_id"]) else None


def add_task(db: Connection, task: Task) -> None:
    db.execute(
        "DELETE FROM blind_tasks WHERE NOT answered AND (exam_id = ? OR grader = ?)",
        (task.exam_id, task.grader),
    )
    db.execute(
        "INSERT INTO blind_tasks VALUES (?, ?, ?, ?, ?, 0)",
        (task.token, task.exam_id, task.grader, time.time(), json.dumps(task.photos)),
    )


def drop_task(db: Connection, token: str) -> None:
    db.execute("DELETE FROM blind_tasks WHERE token = ? AND NOT answered", (token,))


def mark_answered(db: Connection, token: str) -> None:
    db.execute("UPDATE blind_tasks SET answered = 1 WHERE token = ?", (token,))


def set_state(db: Connection, exam_id: int, state: BlindState) -> None:
    db.execute("UPDATE exams SET blind = ? WHERE id = ?", (state, exam_id))


def is_unseen_by(db: Connection, account: str, exam_id: int) -> bool:
    """Whether the exam waits for a blind reading that this account could still give."""
    query = """SELECT 1 FROM exams WHERE id = :id AND blind IS NOT NULL
        AND NOT EXISTS (SELECT 1 FROM seen WHERE exam_id = :id AND account = :account)"""
    return bool(db.execute(query, {"id": exam_id, "account": account}).fetchone())


def mark_seen(db: Connection, account: str, exam_id: int) -> None:
    db.execute("INSERT OR IGNORE INTO seen SELECT id, ? FROM exams WHERE id = ?", (account, exam_id))

"""The SQL of single exams."""

import datetime
import sqlite3
import uuid
from collections.abc import Collection
from dataclasses import dataclass
from sqlite3 import Connection
from typing import Literal, TypeAlias

from funduscope.clinic.records import State
from funduscope.clinic.store import counters, documents
from funduscope.clinic.worded import WordedAssessment
from funduscope.domain.exam import EarlierExam
from funduscope.domain.grounds import REFERRALS, URGENCY, Decision
from funduscope.domain.history import History
from funduscope.errors import NotFoundError

BlindState: TypeAlias = Literal["first", "third", "done"]
"""Which blind reading an exam waits for."""
MAY_MISS_A_REFERRAL = f"(disputed AND decision NOT IN {REFERRALS})"
"""Such a result is not passed on. A referral is never held up by a blind reading that calls for more."""
_ROWS = """SELECT exams.*, history FROM exams JOIN assessments ON exam_id = id"""


@dataclass(frozen=True)
class StoredExam:
    id: int
    uuid: str
    patient_number: int | None
    date: datetime.date
    state: State
    revision: int
    versions: int
    """How often it has been signed."""
    history: History
    decision: Decision
    due: datetime.date | None
    second_look: bool
    to_review: bool
    disputed: bool
    blind: BlindState | None


def _stored(row: sqlite3.Row) -> StoredExam:
    return StoredExam(
        id=row["id"],
        uuid=row["uuid"],
        patient_number=row["patient_id"],
        date=datetime.date.fromisoformat(row["date"]),
        state=row["state"],
        revision=row["revision"],
        versions=row["versions"],
        history=documents.load(History, row["history"]),
        decision=row["decision"],
        due=row["due"] and datetime.date.fromisoformat(row["due"]),
        second_look=bool(row["second_look"]),
        to_review=bool(row["to_review"]),
        disputed=bool(row["disputed"]),
        blind=row["blind"],
    )


def find(db: Connection, exam_id: int) -> StoredExam | None:
    row = db.execute(f"{_ROWS} WHERE id = ?", (exam_id,)).fetchone()
    return _stored(row) if row else None


def get(db: Connection, exam_id: int) -> StoredExam:
    if exam := find(db, exam_id):
        return exam
    raise NotFoundError("There is no such exam.")


def of_patient(db: Connection, number: int, date: datetime.date | None = None) -> list[StoredExam]:
    """The oldest first. A day has more than one only where photos came after signing."""
    rows = db.execute(
        f"{_ROWS} WHERE patient_id = :number AND (:date IS NULL OR date = :date) ORDER BY date, id",
        {"number": number, "date": date and date.isoformat()},
    )
    return [_stored(row) for row in rows]


def previous(db: Connection, exam: StoredExam) -> int | None:
    query = "SELECT id FROM exams WHERE patient_id = ? AND date < ? AND listed ORDER BY date DESC, id DESC"
    row = db.execute(query, (exam.patient_number, exam.date.isoformat())).fetchone()
    return row[0] if row else None


def earlier(db: Connection, number: int, date: datetime.date, exam_id: int = 0) -> tuple[EarlierExam, ...]:
    """Those of earlier days, and those of this day that were begun before `exam_id` and are signed."""
    rows = db.execute(
        """SELECT summary, has_outcome FROM exams JOIN assessments ON exam_id = id
        WHERE patient_id = :number AND (date < :date OR (date = :date AND id < :exam AND versions)) AND listed
        ORDER BY id DESC""",
        {"number": number, "date": date.isoformat(), "exam": exam_id},
    )
    return tuple(
        documents.load(EarlierExam, summary).replace(has_outcome=has_outcome) for summary, has_outcome in rows
    )


def open_before(db: Connection, date: datetime.date) -> list[int]:
    query = "SELECT id FROM exams WHERE state = 'open' AND date < ?"
    return [exam_id for (exam_id,) in db.execute(query, (date.isoformat(),))]


def add(
    db: Connection, number: int | None, date: datetime.date, state: State, *, drawn: bool, blind: bool
) -> int:
    """It is on no list until its assessment is saved."""
    (exam_id,) = db.execute(
        """INSERT INTO exams (uuid, patient_id, date, state, drawn, blind)
        VALUES (?, ?, ?, ?, ?, ?) RETURNING id""",
        (str(uuid.uuid4()), number, date.isoformat(), state, drawn, "first" if blind else None),
    ).fetchone()
    db.execute(
        "INSERT INTO assessments (exam_id, history) VALUES (?, ?)", (exam_id, documents.dump(History()))
    )
    return exam_id


def delete(db: Connection, exam_id: int) -> None:
    db.execute("DELETE FROM exams WHERE id = ?", (exam_id,))


def absorb(db: Connection, target: int, sources: Collection[int]) -> None:
    """Move the photos, blind readings and referral steps of exams that were never signed, and delete them."""
    for source in sources:
        for table in ("photos", "readings", "seen", "referral_steps"):
            db.execute(f"UPDATE OR IGNORE {table} SET exam_id = ? WHERE exam_id = ?", (target, source))
        db.execute(
            """UPDATE exams SET disputed = exams.disputed OR old.disputed,
            least_urgency = max(exams.least_urgency, old.least_urgency)
            FROM exams AS old WHERE exams.id = ? AND old.id = ?""",
            (target, source),
        )
        delete(db, source)


def touch(db: Connection, exam_id: int) -> None:
    db.execute("UPDATE exams SET revision = ? WHERE id = ?", (counters.next_revision(db), exam_id))


def set_state(db: Connection, exam_id: int, state: State) -> None:
    """An exam that was signed keeps its place on the review list until it is signed again."""
    db.execute(
        """UPDATE exams SET state = ?, least_urgency = iif(state = 'signed', urgency, least_urgency)
        WHERE id = ?""",
        (state, exam_id),
    )
    touch(db, exam_id)


def mark_signed(db: Connection, exam_id: int, version: int) -> None:
    db.execute(
        "UPDATE exams SET state = 'signed', versions = ?, disputed = 0, least_urgency = 0 WHERE id = ?",
        (version, exam_id),
    )
    touch(db, exam_id)


def mark_disputed(db: Connection, exam_id: int, decision: Decision) -> None:
    """Put it on the review list, signed or not, as high as this decision would stand."""
    db.execute(
        "UPDATE exams SET disputed = 1, least_urgency = max(least_urgency, ?) WHERE id = ?",
        (URGENCY[decision], exam_id),
    )
    touch(db, exam_id)


def set_history(db: Connection, exam_id: int, history: History) -> None:
    db.execute("UPDATE assessments SET history = ? WHERE exam_id = ?", (documents.dump(history), exam_id))
    touch(db, exam_id)


def assessment_of(db: Connection, exam_id: int) -> WordedAssessment:
    (worded,) = db.execute("SELECT worded FROM assessments WHERE exam_id = ?", (exam_id,)).fetchone()
    return WordedAssessment.model_validate_json(worded)


def save_assessment(
    db: Connection, exam_id: int, worded: WordedAssessment, *, needs_review: bool, listed: bool = True
) -> None:
    """The revision rises only if the assessment differs."""
    values = worded.model_dump(mode="json", include={"decision", "due", "grade", "edema", "reason"})
    db.execute(
        """UPDATE exams SET decision = :decision, decided_urgency = :urgency, due = :due, grade = :grade,
        edema = :edema, reason = :reason, needs_review = :needs_review, listed = :listed WHERE id = :id""",
        values
        | {
            "urgency": URGENCY[worded.decision],
            "needs_review": needs_review,
            "listed": listed,
            "id": exam_id,
        },
    )
    update = "UPDATE assessments SET worded = :worded WHERE exam_id = :id AND worded IS NOT :worded"
    if db.execute(update, {"worded": worded.model_dump_json(), "id": exam_id}).rowcount:
        touch(db, exam_id)


def save_summary(db: Connection, exam_id: int, summary: EarlierExam) -> None:
    """What the patient's later exams see of this one."""
    db.execute("UPDATE assessments SET summary = ? WHERE exam_id = ?", (documents.dump(summary), exam_id))


def damaged(db: Connection) -> list[int]:
    """The ids of those with a stored document, such as a signed report, that is no longer JSON."""
    documents_in = {
        "photos": ("content",),
        "assessments": ("history", "summary", "worded"),
        "readings": ("content",),
        "signatures": ("worded", "assessment"),
        "reports": ("content",),
    }
    queries = (
        f"SELECT exam_id FROM {table} WHERE {column} IS NOT NULL AND NOT json_valid({column})"
        for table, columns in documents_in.items()
        for column in columns
    )
    return [exam_id for (exam_id,) in db.execute(f"{' UNION '.join(queries)} ORDER BY 1")]

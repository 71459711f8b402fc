"""The SQL of a referral's steps. A step is never changed or deleted, only struck out."""

import datetime
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from sqlite3 import Connection

from funduscope.clinic.requests import ReferralStep
from funduscope.clinic.store import audit
from funduscope.domain.grounds import REFERRALS, URGENCY, Decision

_SIGNED_REFERRAL = f"""iif(versions AND state != 'signed', (
    SELECT json_extract(worded, '$.{{field}}') FROM signatures
    WHERE exam_id = exams.id AND version = versions AND json_extract(worded, '$.decision') IN {REFERRALS}
), NULL)"""
_DECISION = (
    f"iif(decision = 'urgent', decision, ifnull({_SIGNED_REFERRAL.format(field='decision')}, decision))"
)
_SIGNED_DUE = _SIGNED_REFERRAL.format(field="due")
STANDING = f"""SELECT id, patient_id, date, state, urgency, has_outcome, ungradable, to_review, versions,
    {_DECISION} AS decision, {_DECISION} IN {REFERRALS} AS referred,
    coalesce(min(due, {_SIGNED_DUE}), {_SIGNED_DUE}, due, date) AS due
    FROM exams WHERE +listed AND +patient_id IS NOT NULL"""
"""Patients' exams, signed or not. A signed referral stands while its exam is reopened."""
IS_FINISHED = "(state != 'open' OR versions)"
LAST_STEP = """SELECT id FROM referral_steps WHERE exam_id = exams.id AND struck_out_by IS NULL
    AND (step = 'outcome' OR NOT has_outcome) ORDER BY id DESC LIMIT 1"""
"""Of the row `exams`: its outcome if it has one, or else the step that was recorded last."""


@dataclass(frozen=True)
class Standing:
    decision: Decision
    due: datetime.date
    referred: bool
    has_outcome: bool


def standing(db: Connection, exam_id: int) -> Standing | None:
    """None for an exam that is empty, or nobody's."""
    row = db.execute(f"{STANDING} AND id = ?", (exam_id,)).fetchone()
    if row is None:
        return None
    due = datetime.date.fromisoformat(row["due"])
    return Standing(row["decision"], due, bool(row["referred"]), bool(row["has_outcome"]))


def steps(db: Connection, exam_id: int) -> Sequence[sqlite3.Row]:
    """In the order of recording, with those that are struck out."""
    return db.execute("SELECT * FROM referral_steps WHERE exam_id = ? ORDER BY id", (exam_id,)).fetchall()


def last_step(db: Connection, exam_id: int) -> int | None:
    return db.execute(f"SELECT ({LAST_STEP}) FROM exams WHERE id = ?", (exam_id,)).fetchone()[0]


def has_steps(db: Connection, exam_id: int) -> bool:
    return any(not step["struck_out_by"] for step in steps(db, exam_id))


def add_step(db: Connection, exam_id: int, step: ReferralStep, referral: Standing, who: str) -> int:
    values = step.model_dump(mode="json") | {
        "exam": exam_id,
        "who": who,
        "time": audit.now(),
        "urgency": URGENCY[referral.decision],
        "due": referral.due.isoformat(),
    }
    return db.execute(
        """INSERT INTO referral_steps (exam_id, step, date, outcome, recall, note, who, time, urgency, due)
        VALUES (:exam, :step, :date, :outcome, :recall, :note, :who, :time, :urgency, :due) RETURNING id""",
        values,
    ).fetchone()[0]


def strike_out(db: Connection, step_id: int, who: str) -> None:
    db.execute("UPDATE referral_steps SET struck_out_by = ? WHERE id = ?", (who, step_id))


def update_has_outcome(db: Connection, exam_id: int) -> None:
    """After a step or a decision has changed. An outcome answers no more than the referral that it ended:
    one that has become more urgent since, or due sooner, is open again.
    """
    db.execute(
        f"""UPDATE exams SET has_outcome = EXISTS (
            SELECT 1 FROM referral_steps AS steps
            WHERE exam_id = exams.id AND step = 'outcome' AND struck_out_by IS NULL
            AND (decision NOT IN {REFERRALS} OR (steps.urgency >= decided_urgency AND steps.due <= exams.due))
        ) WHERE id = ?""",
        (exam_id,),
    )

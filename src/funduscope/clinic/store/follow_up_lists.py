"""The SQL of the follow-up lists. Each is worked out from the exams, so that nobody has to be put on one."""

import datetime
import sqlite3
from collections.abc import Collection
from sqlite3 import Connection

from funduscope.clinic.requests import FollowUpShow
from funduscope.clinic.store.marks import MARKS
from funduscope.clinic.store.referrals import IS_FINISHED, LAST_STEP, STANDING
from funduscope.clinic.store.worklists import Selection, narrowing

IS_ALIVE = f"patient_id NOT IN (SELECT patient_id FROM ({MARKS}) WHERE mark = 'deceased')"
_IS_NOT_INVITED = f"""patient_id IN (
    SELECT patient_id FROM ({MARKS}) WHERE mark != 'hospital_care' OR date(mark_date, '1 year') > :today
)"""
"""Hospital care ends without a word to the programme, so that mark must be renewed each year."""
_HAS_STEPS = "id IN (SELECT exam_id FROM referral_steps WHERE struck_out_by IS NULL)"
_OPEN = f"""SELECT id, patient_id, urgency, decision, due FROM ({STANDING})
    WHERE NOT has_outcome AND {IS_ALIVE}"""
_OUTCOME = f"(SELECT {{field}} FROM referral_steps WHERE id = ({LAST_STEP}))"
_NEXT_SCREENING = f"""SELECT id, patient_id, urgency, decision,
        min(iif(referred, {_OUTCOME.format(field="recall")}, due)) AS due
    FROM ({STANDING}) AS exams
    WHERE (has_outcome OR NOT referred) AND {IS_FINISHED} AND NOT EXISTS (
        SELECT 1 FROM exams AS later WHERE patient_id = exams.patient_id AND date > exams.date AND +listed
        AND (NOT exams.referred OR date >= {_OUTCOME.format(field="date")})
    ) GROUP BY patient_id"""
"""For each patient, the soonest day that an exam or an outcome has set and no later exam has met."""
_LISTS: dict[FollowUpShow, str] = {
    "overdue": f"{_OPEN} AND referred AND due < :by",
    "referred": f"{_OPEN} AND (referred OR {_HAS_STEPS})",
    "recall": f"SELECT * FROM ({_NEXT_SCREENING}) WHERE due <= :by AND NOT {_IS_NOT_INVITED}",
    "marked": f"""SELECT id, patient_id, urgency, decision, due, max(date) FROM ({STANDING})
        WHERE patient_id IN (SELECT patient_id FROM ({MARKS})) GROUP BY patient_id""",
}


def page(
    db: Connection,
    show: FollowUpShow,
    selection: Selection,
    today: datetime.date,
    hidden: Collection[int] = (),
) -> tuple[int, list[sqlite3.Row]]:
    """How many are selected, and the rows of one page. A limit of -1 takes all."""
    where, values = narrowing(db, selection, hidden)
    values |= {"today": today.isoformat(), "by": (selection.by or today).isoformat()}
    selected = f"({_LISTS[show]}) AS exams WHERE {where}"
    order = "id DESC" if selection.newest else "urgency DESC, due, id"
    rows = db.execute(
        f"""WITH chosen AS MATERIALIZED (SELECT id, urgency, decision, due FROM {selected}),
        shown AS (SELECT * FROM chosen ORDER BY {order} LIMIT :limit OFFSET :offset)
        SELECT shown.id AS id, shown.urgency AS urgency, shown.decision, shown.due AS due,
            exams.patient_id AS patient_number, written_id AS patient, nullif(issuer, '') AS issuer, name,
            birth_date, language, exams.date, state, revision, grade, edema, reason, second_look, to_review,
            disputed, has_outcome, step, steps.date AS step_date, outcome, mark, mark_date,
            (SELECT count(*) FROM chosen) AS total
        FROM shown CROSS JOIN exams ON exams.id = shown.id
        CROSS JOIN patients ON patients.id = exams.patient_id
        LEFT JOIN referral_steps AS steps ON steps.id = ({LAST_STEP})
        LEFT JOIN ({MARKS}) AS marked ON marked.patient_id = exams.patient_id
        ORDER BY {order}""",
        values | {"limit": selection.limit, "offset": selection.offset},
    ).fetchall()
    if rows or not selection.offset:
        return rows[0]["total"] if rows else 0, rows
    return db.execute(f"SELECT count(*) FROM {selected}", values).fetchone()[0], rows


def next_screening(db: Connection, number: int) -> datetime.date | None:
    """None while the patient's last exam is under way or a referral with no outcome, or if there is none."""
    row = db.execute(f"SELECT due FROM ({_NEXT_SCREENING}) WHERE patient_id = ?", (number,)).fetchone()
    return datetime.date.fromisoformat(row[0]) if row else None

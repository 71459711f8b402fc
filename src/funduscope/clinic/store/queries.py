"""Reading from the review database."""

import sqlite3
from statistics import NormalDist

import numpy as np

from funduscope.clinic.records import Agreement, ExamRecord, Line, Photo, Show, Version, Worklist
from funduscope.domain.result import Result
from funduscope.domain.scales import REFERABLE_EDEMA, REFERABLE_GRADE
from funduscope.errors import NotFoundError
from funduscope.evaluation import metrics
from funduscope.referral.exam import Exam

Connection = sqlite3.Connection
_FILTERS = {"review": "to_review = 1", "open": "state = 'open'", "signed": "state = 'signed'", "all": "1"}
EXAMS = "exams JOIN patients ON patients.id = patient_id"
_SECOND_LOOK = "drawn AND decision = 'routine' AS second_look"


def exam_row(db: Connection, exam_id: int) -> sqlite3.Row:
    row: sqlite3.Row | None = db.execute(
        f"SELECT exams.*, name, {_SECOND_LOOK} FROM {EXAMS} WHERE exams.id = ?", (exam_id,)
    ).fetchone()
    if row is None:
        raise NotFoundError("There is no such exam.")
    return row


def photos_of(db: Connection, exam_id: int) -> list[Photo]:
    rows = db.execute("SELECT id, result FROM photos WHERE exam_id = ? ORDER BY id", (exam_id,))
    return [Photo(id=photo_id, result=Result.model_validate_json(result)) for photo_id, result in rows]


def original(db: Connection, photo_id: int) -> bytes:
    row = db.execute("SELECT content FROM originals WHERE photo_id = ?", (photo_id,)).fetchone()
    if row is None:
        raise NotFoundError("There is no such photo.")
    return bytes(row[0])


def read_exam(db: Connection, exam_id: int) -> ExamRecord:
    row = exam_row(db, exam_id)
    (assessment,) = db.execute("SELECT content FROM assessments WHERE exam_id = ?", (exam_id,)).fetchone()
    versions = db.execute(
        "SELECT version, grader, time, note, assessment FROM signatures WHERE exam_id = ? ORDER BY version",
        (exam_id,),
    )
    return ExamRecord(
        **dict(row),
        assessment=Exam.model_validate_json(assessment),
        photos=photos_of(db, exam_id),
        signatures=[
            Version(**{**version, "assessment": Exam.model_validate_json(version["assessment"])})
            for version in versions
        ],
    )


def worklist(
    db: Connection, show: Show, patient: str | None, limit: int, offset: int, newest: bool = False
) -> Worklist:
    """The most urgent first, and of those the soonest due."""
    order = "exams.id DESC" if newest else "urgency DESC, due, exams.id"
    where = _FILTERS[show]
    if patient:  # the plus keeps SQLite from walking the larger index
        where = f"+{where} AND patient_id = (SELECT id FROM patients WHERE label = :patient)"
    values = {"patient": patient, "limit": limit, "offset": offset}
    page = f"SELECT id FROM exams WHERE {where} ORDER BY {order} LIMIT :limit OFFSET :offset"
    rows = db.execute(
        f"SELECT exams.*, label AS patient, name, {_SECOND_LOOK} FROM {EXAMS} WHERE exams.id IN "
        f"({page}) ORDER BY {order}",
        values,
    )
    return Worklist(
        exams=[Line(**dict(row)) for row in rows],
        total=db.execute(f"SELECT count(*) FROM exams WHERE {where}", values).fetchone()[0],
    )


def agreement(db: Connection) -> Agreement:
    matrix = np.zeros((5, 5), int)
    for grade, model_grade, count in db.execute(
        "SELECT grade, model_grade, count(*) FROM readings WHERE grade + model_grade IS NOT NULL "
        "GROUP BY 1, 2"
    ):
        matrix[grade, model_grade] = count
    query = "SELECT count(*), total(grade >= ? OR edema = ?) FROM readings WHERE model_decision = 'routine'"
    routine, missed = db.execute(query, (REFERABLE_GRADE, REFERABLE_EDEMA)).fetchone()
    eyes, qwk = int(matrix.sum()), metrics.qwk(matrix)
    return Agreement(
        eyes=eyes,
        matrix=matrix.tolist(),
        same_grade=metrics.accuracy(matrix) if eyes else None,
        same_grade_interval=_wilson(metrics.accuracy(matrix), eyes) if eyes else None,
        qwk=None if np.isnan(qwk) else qwk,
        model_routine=routine,
        model_routine_but_referable=int(missed),
    )


def _wilson(share: float, n: int) -> tuple[float, float]:
    """A 95% interval that needs no SciPy, which `serve` does not install."""
    z = NormalDist().inv_cdf(0.975)
    centre, reach = share + z * z / (2 * n), z * (share * (1 - share) / n + z * z / (4 * n * n)) ** 0.5
    return (centre - reach) / (1 + z * z / n), (centre + reach) / (1 + z * z / n)

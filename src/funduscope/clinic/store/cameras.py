"""The SQL of cameras: their names, their checks and calibrations, and the photos to check them on."""

import datetime
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from sqlite3 import Connection

from funduscope.clinic.camera_records import Accuracy, Naming
from funduscope.clinic.store import audit, documents
from funduscope.clinic.store.photos import IS_READABLE
from funduscope.domain.record import Record
from funduscope.inference.card import Calibration, Card, Thresholds

_CALIBRATED = " with camera calibration "


def calibrated_label(model: str, check_id: int) -> str:
    """What a result gives as its model."""
    return f"{model}{_CALIBRATED}{check_id}"


def model_in(label: str) -> str:
    return label.partition(_CALIBRATED)[0]


class CameraCalibration(Record):
    """What of a model's card a camera has its own of."""

    calibration: Calibration
    thresholds: Thresholds

    def on(self, card: Card) -> Card:
        return card.replace(calibration=self.calibration, thresholds=self.thresholds)


@dataclass(frozen=True)
class StoredCheck:
    id: int
    """Also the number by which results name its calibration."""
    model: str
    calibration: CameraCalibration | None
    figures: Accuracy
    who: str
    time: datetime.datetime


def checks_of(db: Connection, camera: str | None) -> list[StoredCheck]:
    """Those that stand, one for each model at most. The newest first."""
    return [
        StoredCheck(
            id=row["id"],
            model=row["model"],
            calibration=row["calibration"] and documents.load(CameraCalibration, row["calibration"]),
            figures=documents.load(Accuracy, row["figures"]),
            who=row["who"],
            time=datetime.datetime.fromisoformat(row["time"]),
        )
        for row in db.execute(
            "SELECT * FROM camera_checks WHERE camera = ? AND stands ORDER BY id DESC", (camera,)
        )
    ]


def check_for(db: Connection, camera: str | None, model: str) -> StoredCheck | None:
    return next((check for check in checks_of(db, camera) if check.model == model), None)


def calibrated_for(db: Connection, model: str) -> list[str]:
    """The cameras that have a calibration of their own."""
    query = (
        "SELECT camera FROM camera_checks WHERE model = ? AND stands AND calibration IS NOT NULL ORDER BY 1"
    )
    return [camera for (camera,) in db.execute(query, (model,))]


def add_check(
    db: Connection,
    camera: str,
    model: str,
    calibration: CameraCalibration | None,
    figures: Accuracy,
    who: str,
) -> int:
    """It takes the place of the last, which is kept since results name it."""
    db.execute("UPDATE camera_checks SET stands = 0 WHERE camera = ? AND model = ?", (camera, model))
    content = calibration and documents.dump(calibration)
    return db.execute(
        """INSERT INTO camera_checks (camera, model, calibration, figures, validated, who, time)
        VALUES (?, ?, ?, ?, ?, ?, ?) RETURNING id""",
        (camera, model, content, documents.dump(figures), figures.validated, who, audit.now()),
    ).fetchone()[0]


def end_check(db: Connection, check_id: int) -> str | None:
    """Returns its camera, or None if it did not stand."""
    query = "UPDATE camera_checks SET stands = 0 WHERE id = ? AND stands RETURNING camera"
    row = db.execute(query, (check_id,)).fetchone()
    return row[0] if row else None


def not_validated_in(db: Connection, exam_id: int) -> list[str | None]:
    """The cameras of an exam's photos that are not validated with the model and calibration that graded."""
    rows = db.execute(
        f"""SELECT DISTINCT camera FROM photos WHERE exam_id = ? AND {IS_READABLE} AND NOT EXISTS (
            SELECT 1 FROM camera_checks WHERE camera = photos.camera AND stands AND validated
            AND iif(calibration IS NULL, model, model || ? || id)
                = json_extract(content, '$.content.findings.model')
        )""",
        (exam_id, _CALIBRATED),
    )
    return [camera for (camera,) in rows]


def in_use(db: Connection) -> Sequence[sqlite3.Row]:
    """Each camera at each site, with its exams."""
    return db.execute(
        """SELECT site, camera, count(*) AS exams, min(date) AS first, max(date) AS last,
            count(*) FILTER (WHERE blind IN ('third', 'done')) AS blind_graded
        FROM (SELECT DISTINCT site, camera, exam_id FROM photos) CROSS JOIN exams ON id = exam_id
        GROUP BY camera, site ORDER BY camera, site"""
    ).fetchall()


def rename(db: Connection, naming: Naming) -> int:
    """Returns the number of photos."""
    return db.execute(
        """UPDATE photos SET site = ifnull(:new_site, site), camera = ifnull(:new_camera, camera)
        WHERE site IS :site AND camera IS :camera AND exam_id IN (
            SELECT id FROM exams WHERE date BETWEEN ifnull(:first, date) AND ifnull(:last, date)
        )""",
        naming.model_dump(mode="json"),
    ).rowcount


def photos_to_preview(db: Connection, camera: str | None, blind: int, others: int) -> Sequence[sqlite3.Row]:
    """Those of a camera's, or of any camera's, newest exams: so many with a blind grade, and so many without.

    A photo's grade is that of the first blind reading. Only disagreements get a third, which would flatter.
    """
    newest = """SELECT id FROM (
        SELECT id FROM exams WHERE patient_id IS NOT NULL AND ifnull(blind, 'first') {is_graded} 'first'
        AND EXISTS (SELECT 1 FROM photos WHERE exam_id = exams.id AND (:camera IS NULL OR camera = :camera))
        ORDER BY date DESC, id DESC LIMIT {limit}
    )"""
    return db.execute(
        f"""SELECT photos.id, photos.exam_id, patient_id, photos.eye, camera,
            eye_grades.grade, eye_grades.edema
        FROM exams JOIN photos ON photos.exam_id = exams.id
        LEFT JOIN eye_grades ON eye_grades.eye = photos.eye AND reading_id = (
            SELECT max(id) FROM readings WHERE exam_id = exams.id AND kind = 'first'
            AND json_extract(readings.photos, '$."' || photos.id || '"') = photos.eye
        )
        WHERE (:camera IS NULL OR camera = :camera) AND {IS_READABLE} AND exams.id IN (
            {newest.format(is_graded="!=", limit=":blind")}
            UNION {newest.format(is_graded="=", limit=":others")}
        ) ORDER BY date, exams.id, photos.id""",
        {"camera": camera, "blind": blind, "others": others},
    ).fetchall()

"""The SQL of photos."""

import datetime
import hashlib
import json
import sqlite3
from dataclasses import dataclass
from sqlite3 import Connection
from typing import Literal, TypeAlias

from funduscope.clinic.store import audit, documents
from funduscope.clinic.store.exams import StoredExam
from funduscope.domain.patient import PatientId
from funduscope.domain.photo import FiledPhoto
from funduscope.errors import NotFoundError

WhyApart: TypeAlias = Literal[
    "no_id",
    "conflict",
    "taken_out",
    "two_stations",
    "station_idle",
    "older_than_choice",
    "many_at_once",
    "exam_finished",
    "other_day",
    "names_another",
]
"""Why a photo has no patient."""
IS_READABLE = "json_extract(photos.content, '$.content.findings.quality.status') != 'unreadable'"
_ROWS = "SELECT photos.*, patient_id, date FROM photos JOIN exams ON exams.id = exam_id"


@dataclass(frozen=True)
class Origin:
    site: str | None = None
    camera: str | None = None


@dataclass(frozen=True)
class StoredPhoto:
    id: int
    exam_id: int
    exam_date: datetime.date
    patient_number: int | None
    received: datetime.date
    origin: Origin
    why_apart: WhyApart | None
    photo: FiledPhoto
    """As it was last filed. The patient's record may have been corrected since."""


def _stored(row: sqlite3.Row) -> StoredPhoto:
    return StoredPhoto(
        id=row["id"],
        exam_id=row["exam_id"],
        exam_date=datetime.date.fromisoformat(row["date"]),
        patient_number=row["patient_id"],
        received=datetime.datetime.fromisoformat(row["received"]).astimezone().date(),
        origin=Origin(row["site"], row["camera"]),
        why_apart=row["why_apart"],
        photo=documents.load(FiledPhoto, row["content"]).replace(id=row["id"]),
    )


def _where(db: Connection, condition: str, **values: object) -> list[StoredPhoto]:
    return [_stored(row) for row in db.execute(f"{_ROWS} WHERE {condition} ORDER BY photos.id", values)]


def find(db: Connection, photo_id: int) -> StoredPhoto | None:
    return next(iter(_where(db, "photos.id = :id", id=photo_id)), None)


def get(db: Connection, photo_id: int) -> StoredPhoto:
    if photo := find(db, photo_id):
        return photo
    raise NotFoundError("There is no such photo.")


def of_exam(db: Connection, exam_id: int) -> list[StoredPhoto]:
    return _where(db, "exam_id = :exam", exam=exam_id)


def origins(db: Connection, exam_id: int) -> dict[int, Origin]:
    rows = db.execute("SELECT id, site, camera FROM photos WHERE exam_id = ? ORDER BY id", (exam_id,))
    return {photo_id: Origin(site, camera) for photo_id, site, camera in rows}


def of_patient(db: Connection, number: int) -> list[StoredPhoto]:
    return _where(db, "patient_id = :number", number=number)


def files_of_one_photo(db: Connection, sha256: str, fingerprint: str | None) -> list[str]:
    """The hashes of all files in which this DICOM photo has come, with this one, which is noted.

    They name nobody and outlast an erasure, so that it holds for every way in.
    """
    if fingerprint is None:
        return [sha256]
    db.execute("INSERT OR IGNORE INTO dicom_files VALUES (?, ?)", (fingerprint, sha256))
    rows = db.execute("SELECT sha256 FROM dicom_files WHERE fingerprint = ?", (fingerprint,))
    return [known for (known,) in rows]


def with_content(db: Connection, sha256: str) -> list[StoredPhoto]:
    return _where(db, "sha256 = :sha256", sha256=sha256)


def unassigned_that_may_be_of(db: Connection, id_key: str) -> list[StoredPhoto]:
    condition = "photos.id IN (SELECT photo_id FROM candidates WHERE id_key = :key) AND +patient_id IS NULL"
    return _where(db, condition, key=id_key)


def of_unknown_frame(db: Connection) -> list[StoredPhoto]:
    """Files of several frames from a release that did not record which one it had graded."""
    return _where(db, "photos.id IN (SELECT photo_id FROM unknown_frames)")


def near(db: Connection, exam: StoredExam) -> list[StoredPhoto]:
    """Other exams' photos that may bear on this one: by an id that they share or may share, or as copies.

    The patient's own photos of other days are not among them. Nor is a photo of an earlier day whose name
    only resembles the patient's id, once it is signed as someone else's.
    """
    return _where(
        db,
        """exam_id != :exam AND photos.id IN (
            SELECT photos.id FROM patients
            CROSS JOIN exams ON patient_id = patients.id CROSS JOIN photos ON exam_id = exams.id
            WHERE (patient_id IS NOT :patient OR date = :date) AND id_key IN (
                SELECT id_key FROM patients WHERE id = :patient
                UNION SELECT id_key FROM photos JOIN candidates ON photo_id = id WHERE exam_id = :exam
            )
            UNION SELECT photo_id FROM candidates
            CROSS JOIN photos ON photos.id = photo_id CROSS JOIN exams ON exams.id = exam_id
            WHERE id_key = (SELECT id_key FROM patients WHERE id = :patient) AND patient_id IS NOT :patient
            AND (state != 'signed' OR date >= :date)
            UNION SELECT id FROM photos WHERE sha256 IN (SELECT sha256 FROM photos WHERE exam_id = :exam)
        )""",
        exam=exam.id,
        patient=exam.patient_number,
        date=exam.date.isoformat(),
    )


def original(db: Connection, photo_id: int) -> bytes:
    row = db.execute("SELECT content FROM originals WHERE photo_id = ?", (photo_id,)).fetchone()
    if row is None:
        raise NotFoundError("There is no such photo.")
    return bytes(row[0])


def damaged(db: Connection) -> list[int]:
    """The ids of those whose bytes no longer give their hash. An unreadable file is hashed otherwise."""
    rows = db.execute(
        f"""SELECT id, sha256, originals.content FROM photos JOIN originals ON photo_id = id
        WHERE iif(json_valid(photos.content), {IS_READABLE}, 0)"""
    )
    return [photo_id for photo_id, sha256, content in rows if hashlib.sha256(content).hexdigest() != sha256]


def add(
    db: Connection,
    exam_id: int,
    photo: FiledPhoto,
    content: bytes,
    origin: Origin,
    why_apart: WhyApart | None,
) -> int:
    (photo_id,) = db.execute(
        """INSERT INTO photos (exam_id, sha256, received, site, camera, content)
        VALUES (?, ?, ?, ?, ?, '') RETURNING id""",
        (exam_id, photo.sha256, audit.now(), origin.site, origin.camera),
    ).fetchone()
    db.execute("INSERT INTO originals VALUES (?, ?)", (photo_id, content))
    db.execute("DELETE FROM removed WHERE sha256 = ?", (photo.sha256,))
    save(db, photo_id, exam_id, photo, why_apart)
    return photo_id


def save(db: Connection, photo_id: int, exam_id: int, photo: FiledPhoto, why_apart: WhyApart | None) -> None:
    db.execute(
        "UPDATE photos SET exam_id = ?, eye = ?, why_apart = ?, content = ? WHERE id = ?",
        (exam_id, photo.eye, why_apart, documents.dump(photo), photo_id),
    )
    db.execute("DELETE FROM candidates WHERE photo_id = ?", (photo_id,))
    keys = json.dumps([one.key[0] for one in (ids_in(photo) if why_apart else photo.filing.candidates)])
    db.execute("INSERT INTO candidates SELECT DISTINCT value, ? FROM json_each(?)", (photo_id, keys))


def ids_in(photo: FiledPhoto) -> list[PatientId]:
    """Everyone to whom the file, a person or its filing points."""
    named = (photo.stated.patient, photo.tags.patient, photo.clues.patient, *photo.filing.candidates)
    return [one for one in named if one]


def set_frame(db: Connection, stored: StoredPhoto, frame: int) -> None:
    photo = stored.photo.replace(findings=stored.photo.findings.replace(frame=frame))
    save(db, stored.id, stored.exam_id, photo, stored.why_apart)
    db.execute("DELETE FROM unknown_frames WHERE photo_id = ?", (stored.id,))


def remove(db: Connection, photo_id: int) -> None:
    """Its hash stays, so that a watched folder does not bring it back."""
    db.execute("INSERT OR IGNORE INTO removed SELECT sha256 FROM photos WHERE id = ?", (photo_id,))
    db.execute("DELETE FROM photos WHERE id = ?", (photo_id,))


def was_removed(db: Connection, sha256: str) -> bool:
    return bool(db.execute("SELECT 1 FROM removed WHERE sha256 = ?", (sha256,)).fetchone())


def watched_files(db: Connection) -> set[str]:
    """A hash of the path, size and time of each watched file that has been dealt with."""
    return {key for (key,) in db.execute("SELECT key FROM watched")}


def mark_watched(db: Connection, key: str) -> None:
    db.execute("INSERT OR IGNORE INTO watched VALUES (?)", (key,))

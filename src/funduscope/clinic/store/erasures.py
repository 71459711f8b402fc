"""The SQL of erasing, and the marks by which the erased are known again. No mark names anybody.

The marks stand in the database, and also in a file beside it, which outlasts a damaged database.
"""

import json
from collections.abc import Collection, Iterable
from pathlib import Path
from sqlite3 import Connection

from funduscope.clinic.store import audit
from funduscope.errors import StoreError
from funduscope.files import write_file

FILE = "erasures.json"
FIRST_LINE = "SELECT 'line ' || min(id) || ' ' || time FROM audit WHERE exam_id = {exam}"
"""The mark of an exam that version 1 erased, and of which only the audit trail is left."""


def erase(db: Connection, patients: Collection[int], exams: Collection[int], who: str) -> int:
    """Delete patients, their exams, and further exams. Returns the number of all these exams.

    A table that refers to a patient, an exam or a photo `ON DELETE CASCADE` is cleared with them.
    """
    chosen = {"patients": json.dumps(list(patients)), "exams": json.dumps(list(exams))}
    records = "patients WHERE id IN (SELECT value FROM json_each(:patients))"
    all_exams = f"""exams WHERE patient_id IN (SELECT id FROM {records})
        OR id IN (SELECT value FROM json_each(:exams))"""
    photos = f"photos WHERE exam_id IN (SELECT id FROM {all_exams})"
    db.execute(
        f"""INSERT OR IGNORE INTO erasures SELECT 'patient ' || uuid FROM {records}
        UNION SELECT 'exam ' || uuid FROM {all_exams}
        UNION SELECT 'content ' || sha256 FROM {photos}
        UNION SELECT 'photo ' || id || ' ' || sha256 FROM {photos}""",
        chosen,
    )
    erased = db.execute(f"DELETE FROM {all_exams} RETURNING id", chosen).fetchall()
    for (exam_id,) in erased:
        db.execute("UPDATE audit SET detail = '' WHERE exam_id = ?", (exam_id,))
        audit.note(db, who, "erase", exam_id)
    for (number,) in db.execute(f"DELETE FROM {records} RETURNING id", chosen).fetchall():
        audit.note(db, who, "erase patient", detail=f"patient {number}")
    return len(erased)


def was_erased(db: Connection, sha256: str) -> bool:
    return bool(db.execute("SELECT 1 FROM erasures WHERE mark = 'content ' || ?", (sha256,)).fetchone())


def erase_again(db: Connection, marks: Iterable[str], who: str) -> int:
    """Apply later erasures to a backup's copy. Returns the number of patients."""
    db.executemany("INSERT OR IGNORE INTO erasures VALUES (?)", [(mark,) for mark in marks])
    exams = db.execute(
        f"""SELECT id, patient_id FROM exams WHERE 'exam ' || uuid IN erasures
        OR ({FIRST_LINE.format(exam="exams.id")}) IN erasures"""
    ).fetchall()
    patients = {
        number for (number,) in db.execute("SELECT id FROM patients WHERE 'patient ' || uuid IN erasures")
    }
    patients |= {number for _, number in exams if number}
    erase(db, patients, [exam_id for exam_id, _ in exams], who)
    # In the backup, a photo may still stand under the patient that it was later moved away from.
    misfiled = "DELETE FROM photos WHERE 'photo ' || id || ' ' || sha256 IN erasures RETURNING exam_id"
    for (exam_id,) in db.execute(misfiled).fetchall():
        db.execute("INSERT OR IGNORE INTO to_reassess VALUES (?)", (exam_id,))
        audit.note(db, who, "erase photo", exam_id)
    return len(patients)


def take_exams_to_reassess(db: Connection) -> list[int]:
    """Those that lost a photo or a neighbour to an erasure, which knows no policy."""
    return [exam_id for (exam_id,) in db.execute("DELETE FROM to_reassess RETURNING exam_id").fetchall()]


def any_to_reassess(db: Connection) -> bool:
    return bool(db.execute("SELECT 1 FROM to_reassess").fetchone())


def mark_to_reassess(db: Connection, exam_ids: Iterable[int]) -> None:
    insert = "INSERT OR IGNORE INTO to_reassess SELECT id FROM exams WHERE id = ? AND state != 'signed'"
    db.executemany(insert, [(exam_id,) for exam_id in exam_ids])


def write_marks(db: Connection, folder: Path) -> None:
    if marks := [mark for (mark,) in db.execute("SELECT mark FROM erasures")]:
        write_file(folder / FILE, json.dumps({"format": 1, "marks": marks}), private=True)


def read_marks(folder: Path) -> list[str]:
    file = folder / FILE
    try:
        return list(json.loads(file.read_bytes())["marks"]) if file.exists() else []
    except (ValueError, KeyError) as error:
        raise StoreError(
            f"{file} is damaged. Move it away, restore, and repeat any erasure since."
        ) from error

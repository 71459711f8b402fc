"""Filling version 2's tables from version 1's. Every exam and photo keeps its number and its decision."""

import datetime
import json
import sqlite3
import uuid
from collections.abc import Sequence
from sqlite3 import Connection

from funduscope.clinic.records import Version
from funduscope.clinic.store import documents, erasures, exams, patients, photos, readings
from funduscope.clinic.store.patients import StoredPatient
from funduscope.clinic.store.version_one import documents as old
from funduscope.domain.flags import Flag
from funduscope.domain.history import History
from funduscope.domain.patient import Patient, Person, is_nobody
from funduscope.domain.photo import FiledPhoto
from funduscope.domain.statements import EyeReading, Reading
from funduscope.imaging.formats import extension_of
from funduscope.referral.verdict import worst

_PLACEHOLDER = "The id is a placeholder, so these photos may be of different people."


def convert_rows(db: Connection) -> None:
    first_line = db.execute("SELECT * FROM audit ORDER BY id").fetchone()
    # The database and its backups get the same id, whenever each is migrated.
    register = uuid.uuid5(uuid.NAMESPACE_OID, ascii(tuple(first_line)[:5])) if first_line else uuid.uuid4()
    db.execute("INSERT INTO register VALUES (?)", (str(register),))
    db.execute("UPDATE sqlite_sequence SET name = replace(name, 'old_', '')")
    db.execute("INSERT INTO revisions SELECT coalesce(max(revision), 0), 1 FROM old_exams")
    db.execute(
        f"""INSERT OR IGNORE INTO erasures SELECT ({erasures.FIRST_LINE.format(exam="erased.exam_id")})
        FROM audit AS erased WHERE action = 'erase' AND exam_id NOT IN (SELECT id FROM old_exams)"""
    )
    db.execute("CREATE INDEX old_exams_of_patient ON old_exams (patient_id)")
    for patient in db.execute("SELECT * FROM old_patients ORDER BY id").fetchall():
        record = _record(db, patient) if patient["label"] is not None else None
        for exam in db.execute("SELECT * FROM old_exams WHERE patient_id = ?", (patient["id"],)).fetchall():
            _convert_exam(db, exam, record)


def _record(db: Connection, row: sqlite3.Row) -> StoredPatient:
    """`ab12` and `AB12` are now one patient, as are `17` and `2026-03-04/17`, unless their names differ."""
    paths = db.execute(
        """SELECT json_extract(content, '$.path') FROM old_exams JOIN photos ON exam_id = old_exams.id
        WHERE patient_id = ?""",
        (row["id"],),
    )
    patient_id, person = (
        old.patient_id(row["label"], [path or "" for (path,) in paths]),
        Person(name=row["name"]),
    )
    for known in patients.with_id(db, patient_id):
        if not known.patient.person.differences(person):
            both = known.patient.replace(person=Person.described_by([known.patient.person, person]))
            record = StoredPatient(known.number, both, None)
            patients.save(db, record)
            return record
    added = patients.add(db, Patient(id=patient_id, person=person))
    db.execute("UPDATE patients SET id = ? WHERE id = ?", (row["id"], added.number))  # labels.zip goes by it
    return patients.get(db, row["id"])


def _convert_exam(db: Connection, row: sqlite3.Row, record: StoredPatient | None) -> None:
    exam_id, patient_id = row["id"], record.patient.id if record else None
    db.execute(
        """INSERT INTO exams (id, uuid, patient_id, date, state, drawn, versions)
        SELECT id, uuid, ?, date, state, drawn, (SELECT count(*) FROM old_signatures WHERE exam_id = id)
        FROM old_exams WHERE id = ?""",
        (record and record.number, exam_id),
    )
    history = documents.dump(History.model_validate_json(row["history"]))
    db.execute("INSERT INTO assessments (exam_id, history) VALUES (?, ?)", (exam_id, history))
    filed, signed = _read_photos(db, row, record), row["state"] == "signed"
    graded = db.execute("SELECT * FROM old_readings WHERE exam_id = ?", (exam_id,)).fetchall()
    by_grader = [eye["eye"] for eye in graded if eye["overridden"]]

    (content,) = db.execute("SELECT content FROM old_assessments WHERE exam_id = ?", (exam_id,)).fetchone()
    said = json.loads(content)
    if patient_id and is_nobody(patient_id.id) and not signed:
        said["notes"].append(_PLACEHOLDER)
    assessment, worded = old.assessment(said, patient_id, filed, by_grader)
    exams.save_assessment(db, exam_id, worded, needs_review=assessment.needs_review)
    exams.save_summary(db, exam_id, assessment.as_earlier(signed=signed))
    db.execute("UPDATE exams SET revision = ? WHERE id = ?", (row["revision"], exam_id))

    query = "SELECT * FROM old_signatures WHERE exam_id = ? ORDER BY version"
    signatures = db.execute(query, (exam_id,)).fetchall()
    for signature in signatures:
        is_last = signature["version"] == len(signatures)
        said = json.loads(signature["assessment"])
        assessment, worded = old.assessment(said, patient_id, filed, by_grader if is_last else [])
        version = Version(**{**signature, "assessment": worded})
        readings.add_version(db, exam_id, version, assessment)
        _convert_reading(db, exam_id, version, graded if is_last else [], filed)
    for photo in filed:
        assert photo.id
        stored = photo if signed or not record else _doubted(photo, record.patient, filed)
        photos.save(db, photo.id, exam_id, stored, None if record else "no_id")


def _read_photos(db: Connection, exam: sqlite3.Row, record: StoredPatient | None) -> list[FiledPhoto]:
    """An exam had the day of upload. Its newest photos stand for that day, and older ones keep theirs."""
    rows = db.execute("SELECT id, content FROM photos WHERE exam_id = ? ORDER BY id", (exam["id"],))
    results = {photo_id: json.loads(content) for photo_id, content in rows}
    newest, filed = max((result["taken"] or "" for result in results.values()), default=""), []
    for photo_id, result in results.items():
        with db.blobopen("originals", "content", photo_id, readonly=True) as file:
            kind = extension_of(file.read(512))
        tags, frames = old.tags_and_frames(photos.original(db, photo_id) if kind in (".dcm", ".tif") else b"")
        if frames > 1:
            db.execute("INSERT INTO unknown_frames VALUES (?)", (photo_id,))
        db.execute(
            "UPDATE photos SET site = ?, camera = ? WHERE id = ?",
            (tags.camera.site, tags.camera.label, photo_id),
        )
        date = datetime.date.fromisoformat(
            exam["date"] if result["taken"] in (None, newest) else result["taken"]
        )
        photo = old.filed_photo(result, tags, record.patient.id if record else None, date).replace(
            id=photo_id
        )
        if result["taken"] not in (None, exam["date"]):
            other_day = Flag(code="other_day", date=result["taken"])
            photo = photo.replace(filing=photo.filing.replace(flags=(other_day,)))
        filed.append(photo)
    return filed


def _doubted(photo: FiledPhoto, patient: Patient, of_exam: Sequence[FiledPhoto]) -> FiledPhoto:
    """A photo that may be a stranger's loses its eye. It can then refer, but not clear, until refiled."""
    known = Person.described_by([patient.person, *(one.filing.person for one in of_exam)])
    doubts = [Flag(code="conflict", detail=detail) for detail in known.differences(photo.filing.person)]
    if is_nobody(patient.id.id):
        doubts.append(Flag(code="recorded", sentence=_PLACEHOLDER))
    if not doubts:
        return photo
    return photo.replace(filing=photo.filing.replace(eye=None, flags=(*photo.filing.flags, *doubts)))


def _convert_reading(
    db: Connection, exam_id: int, version: Version, graded: Sequence[sqlite3.Row], filed: Sequence[FiledPhoto]
) -> None:
    """Version 1 kept only the last reading of each eye. Earlier grades stand in their signatures."""
    overridden = {
        eye["eye"]: EyeReading(
            grade="ungradable" if eye["grade"] is None else eye["grade"], edema=eye["edema"]
        )
        for eye in graded
        if eye["overridden"]
    }
    grades = [
        readings.EyeGrade(
            eye=eye["eye"],
            grade=eye["grade"],
            edema=eye["edema"],
            model_grade=eye["model_grade"],
            model_edema=worst(photo.findings.edema for photo in filed if photo.eye == eye["eye"]),
            model_decision=eye["model_decision"],
        )
        for eye in graded
    ]
    seen = {photo.id: photo.eye for photo in filed if photo.id}
    reading = readings.StoredReading("signed", version.grader, version.time, Reading(**overridden), seen)
    readings.add(db, exam_id, reading, grades, request="")

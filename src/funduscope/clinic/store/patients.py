"""The SQL of patients' records."""

import json
import sqlite3
import unicodedata
import uuid
from dataclasses import dataclass
from sqlite3 import Connection
from typing import Any

from funduscope.clinic.records import PatientLine
from funduscope.domain.patient import Patient, PatientId, Person, display_name, fold
from funduscope.errors import NotFoundError

_LINES = """SELECT id AS number, written_id AS id, nullif(issuer, '') AS issuer, name, birth_date, sex,
    language, (SELECT max(date) FROM exams WHERE patient_id = patients.id AND listed) AS last_exam
    FROM patients"""


@dataclass(frozen=True)
class StoredPatient:
    number: int
    patient: Patient
    entered: dict[str, Any] | None
    """The details that a person typed into the record. None if it was only ever made by photos."""


def _stored(row: sqlite3.Row) -> StoredPatient:
    patient = Patient(
        id=PatientId(id=row["written_id"], issuer=row["issuer"]),
        person=Person(name=row["name"], birth_date=row["birth_date"], sex=row["sex"]),
        language=row["language"],
    )
    return StoredPatient(row["id"], patient, json.loads(row["entered"] or "null"))


def _plain(text: str) -> str:
    """Without case or accents, so that "maria" finds "María"."""
    letters = unicodedata.normalize("NFD", fold(text))
    return "".join(letter for letter in letters if not "\u0300" <= letter <= "\u036f")


def columns_of(patient: Patient) -> dict[str, Any]:
    return patient.person.model_dump(mode="json") | {
        "id_key": patient.id.key[0],
        "issuer_key": patient.id.key[1],
        "written_id": patient.id.id,
        "issuer": patient.id.issuer,
        "language": patient.language,
        "search": _plain(f"{patient.id} {patient.person.name or ''}"),
    }


def matching(text: str) -> tuple[str, dict[str, str]]:
    """A condition and its values: the id and the name hold each word of the text."""
    words = {f"word{place}": word for place, word in enumerate(_plain(text).replace(",", " ").split())}
    return " AND ".join(f"instr(search, :{name})" for name in words) or "1", words


def find(db: Connection, number: int) -> StoredPatient | None:
    row = db.execute("SELECT * FROM patients WHERE id = ?", (number,)).fetchone()
    return _stored(row) if row else None


def get(db: Connection, number: int) -> StoredPatient:
    if record := find(db, number):
        return record
    raise NotFoundError("There is no such patient.")


def sharing_id(db: Connection, written: str) -> list[StoredPatient]:
    """Of any issuer, the oldest first."""
    rows = db.execute("SELECT * FROM patients WHERE id_key = ? ORDER BY id", (fold(written),))
    return [_stored(row) for row in rows]


def with_id(db: Connection, patient: PatientId) -> list[StoredPatient]:
    """More than one, where different people have come under one id."""
    return [record for record in sharing_id(db, patient.id) if record.patient.id == patient]


def written_as(db: Connection, text: str) -> list[StoredPatient]:
    """Those with this id and no issuer, or else those for whom the text is `ISSUER/ID`."""
    parts = text.split("/")
    for cut in range(len(parts)):
        if found := with_id(db, PatientId(issuer="/".join(parts[:cut]), id="/".join(parts[cut:]))):
            return found
    return []


def called(db: Connection, text: str) -> list[StoredPatient]:
    """Whom a person may mean by an id, with or without its issuer."""
    return written_as(db, text) or sharing_id(db, text)


def add(db: Connection, patient: Patient, entered: dict[str, Any] | None = None) -> StoredPatient:
    insert = """INSERT INTO patients
        (uuid, id_key, issuer_key, written_id, issuer, name, birth_date, sex, language, search, entered)
        VALUES (:uuid, :id_key, :issuer_key, :written_id, :issuer, :name, :birth_date, :sex, :language,
        :search, nullif(:entered, 'null')) RETURNING id"""
    values = columns_of(patient) | {"uuid": str(uuid.uuid4()), "entered": json.dumps(entered)}
    return StoredPatient(db.execute(insert, values).fetchone()[0], patient, entered)


def save(db: Connection, record: StoredPatient) -> None:
    db.execute(
        """UPDATE patients SET id_key = :id_key, issuer_key = :issuer_key, written_id = :written_id,
        issuer = :issuer, name = :name, birth_date = :birth_date, sex = :sex, language = :language,
        search = :search, entered = nullif(:entered, 'null') WHERE id = :number""",
        columns_of(record.patient) | {"number": record.number, "entered": json.dumps(record.entered)},
    )


def hand_over(db: Connection, source: int, target: int) -> None:
    """Give one record's exams and mark to another, and delete it."""
    db.execute("UPDATE exams SET patient_id = ? WHERE patient_id = ?", (target, source))
    db.execute("UPDATE OR IGNORE patient_marks SET patient_id = ? WHERE patient_id = ?", (target, source))
    delete(db, source)


def delete(db: Connection, number: int) -> None:
    db.execute("DELETE FROM patients WHERE id = ?", (number,))


def _line(row: sqlite3.Row) -> PatientLine:
    return PatientLine(**{**row, "name": row["name"] and display_name(row["name"])})


def line(db: Connection, number: int) -> PatientLine:
    return _line(db.execute(f"{_LINES} WHERE patients.id = ?", (number,)).fetchone())


def search(db: Connection, text: str, limit: int) -> list[PatientLine]:
    """Those with this very id first, and then the newest records."""
    condition, words = matching(text)
    rows = db.execute(
        f"""{_LINES} WHERE patients.id IN (
            SELECT id FROM patients WHERE id_key = :key
            UNION SELECT * FROM (SELECT id FROM patients WHERE {condition} ORDER BY id DESC LIMIT :limit)
        ) ORDER BY id_key = :key DESC, patients.id DESC LIMIT :limit""",
        words | {"key": fold(text), "limit": limit},
    )
    return [_line(row) for row in rows]

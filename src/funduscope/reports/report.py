"""A finished report: all that any format prints, with nothing left to look up.

This is the document that a signature freezes, so it has a version and a schema of its own. It shares no
class with the exam in memory, and no later model, policy, catalogue or setting can change it.
"""

import datetime
import uuid
from typing import Literal, TypeAlias

from funduscope.domain.record import Record

LetterName: TypeAlias = Literal["both", "patient", "doctor"]
Outcome: TypeAlias = Literal["routine", "borderline", "retake", "refer", "urgent"]
Side: TypeAlias = Literal["left", "right"]
Fact: TypeAlias = tuple[str, str]
"""A label and its value."""


def stable_uuid(*parts: object) -> uuid.UUID:
    """The same for the same parts, so that a report that is sent twice is known again."""
    return uuid.uuid5(uuid.NAMESPACE_OID, ascii(parts))


class Signature(Record):
    grader: str
    time: datetime.datetime
    version: int
    """1, or more after amendments."""
    note: str = ""


class Figure(Record):
    picture: int | None
    """A place in the report's `pictures`, or None if the photo cannot be shown."""
    caption: str


class EyePanel(Record):
    title: str
    statement: str
    facts: tuple[Fact, ...] = ()
    figures: tuple[Figure, ...] = ()


class Section(Record):
    heading: str
    paragraphs: tuple[str, ...] = ()
    points: tuple[str, ...] = ()
    address: str = ""


class Letter(Record):
    """Every text of one letter, in its language."""

    reader: Literal["patient", "doctor"]
    language: str
    right_to_left: bool
    title: str
    running_head: str
    """Names the patient on every sheet."""
    facts: tuple[Fact, ...]
    headline: str
    summary: tuple[str, ...]
    eyes: tuple[EyePanel, ...]
    sections: tuple[Section, ...]
    signed: str
    small_print: tuple[str, ...]
    if_superseded: str
    if_characters_coded: str


class Letterhead(Record):
    name: str
    address: str
    phone: str
    paper: Literal["a4", "us-letter"]


class Subject(Record):
    """The patient, as the record stood."""

    id: str | None
    issuer: str | None
    system: str
    """The URI within which `id` is unique."""
    name: str | None
    birth_date: datetime.date | None
    sex: Literal["female", "male", "other"] | None


class Study(Record):
    """The DICOM study of the patient's own photos."""

    header: str
    """Its patient and study tags, as `imaging.tags` keeps them."""
    photos: tuple[tuple[str, str], ...]
    """Each one's class and instance UID."""


class EyeResult(Record):
    eye: Side | None
    status: Literal["graded", "ungradable", "missing", "absent"]
    grade: int | None
    edema: int | None
    other_findings: tuple[str, ...]
    statement: str


class Report(Record, ser_json_bytes="base64", val_json_bytes="base64"):
    format: Literal[1] = 1
    key: str
    """Tells this exam from all others, and stays the same when it is amended."""
    register_id: str
    """Tells this clinic's list of patients and graders from another's."""
    subject: Subject
    date: datetime.date
    decision: Outcome
    due: datetime.date | None
    eyes: tuple[EyeResult, ...]
    model: str
    signature: Signature | None
    letterhead: Letterhead
    for_doctor: Letter
    for_patient: Letter
    pictures: tuple[bytes, ...]
    """JPEG files."""
    study: Study | None

    def letters(self, which: LetterName = "both") -> tuple[Letter, ...]:
        return tuple(one for one in (self.for_doctor, self.for_patient) if which in ("both", one.reader))

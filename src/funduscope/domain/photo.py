"""A photo that has been examined and filed."""

import datetime
from typing import Literal, TypeAlias

from pydantic import Field

from funduscope.domain.findings import Findings, Marks
from funduscope.domain.flags import Flag
from funduscope.domain.patient import Detail, PatientId, Person
from funduscope.domain.record import Record
from funduscope.domain.scales import Eye
from funduscope.domain.statements import Statement
from funduscope.domain.tags import PathClues, Tags

DateSource: TypeAlias = Literal["stated", "tags", "path", "received"]


class Conflict(Record):
    """A file says something else than a person did, or than the patient's record."""

    detail: Detail
    stated: str
    found: str
    source: Literal["tags", "path"]


class Filing(Record):
    """Whose photo it is, of which eye and day. What is unsure stays empty."""

    patient: PatientId | None = None
    person: Person = Field(default_factory=Person)
    eye: Eye | None = None
    date: datetime.date
    date_source: DateSource = "stated"
    candidates: tuple[PatientId, ...] = ()
    """Patients under whom it is not filed, but to whom it may belong."""
    conflicts: tuple[Conflict, ...] = ()
    """With any, the photo is kept apart: it has no patient until a person confirms one."""
    flags: tuple[Flag, ...] = ()

    def on(self, date: datetime.date) -> "Filing":
        """On the day that a person gives, which ends any doubt about the file's own."""
        flags = tuple(flag for flag in self.flags if flag.code not in ("date_passed_over", "date_ambiguous"))
        return self.replace(date=date, date_source="stated", flags=flags)


class FiledPhoto(Record):
    """What the networks, the file and a person said of one photo, and where that puts it."""

    findings: Findings
    tags: Tags = Field(default_factory=Tags)
    clues: PathClues = Field(default_factory=PathClues)
    stated: Statement = Field(default_factory=Statement)
    filing: Filing

    id: int | None = None
    """Its number in a store."""
    path: str | None = None
    sha256: str | None = None
    marks: Marks | None = None
    maps: str | None = None
    """The folder that its maps were written to."""

    @property
    def eye(self) -> Eye | None:
        return self.filing.eye

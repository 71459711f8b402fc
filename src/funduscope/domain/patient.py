"""Who a patient is, and when two descriptions are of one person."""

import datetime
import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from typing import Literal, Self, TypeAlias

import pydantic

from funduscope.domain.dates import read_date
from funduscope.domain.record import Record

Sex: TypeAlias = Literal["female", "male", "other"]
Detail: TypeAlias = Literal["patient", "eye", "name", "birth_date", "sex"]
"""What two sources can disagree about."""

_NO_NAME = r"anon|anonym\w*+|an[oó]nimo|unknown|unnamed|no\W?name|no\W?id|none|null|nan|n/?a|0{3,}+|x{3,}+"
_CAMERA_COUNTER = r"(?:img|image|dsc[fn]?|pxl|photo|pic|picture|capture|untitled)[\d\W_]*"
_ROUNDED_BY_A_SPREADSHEET = r"\d(?:[.,]\d+)?e\+\d+|\d[.,]\d+e\d+"
_PLACEHOLDER = re.compile(
    rf"[\W_]*(?:(?:(?:{_NO_NAME})[\W_]*){{1,3}}|{_CAMERA_COUNTER}|{_ROUNDED_BY_A_SPREADSHEET})?",
    re.IGNORECASE,
)


def is_nobody(text: str) -> bool:
    """Whether an id or a name is a placeholder, which many people's photos may share."""
    return bool(_PLACEHOLDER.fullmatch(text.strip()) or read_date(text))


@lru_cache(maxsize=4096)
def fold(text: str) -> str:
    """Text without what does not count in an id: letter case, surrounding spaces, the kind of space."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


class PatientId(Record):
    """An id and its issuer, kept as written. Two are equal if their `key` is."""

    id: str
    issuer: str = ""

    @pydantic.field_validator("id", "issuer")
    @classmethod
    def _without_surrounding_spaces(cls, text: str) -> str:
        return text.strip()

    @classmethod
    def read(cls, written: str | None, issuer: str | None = None) -> Self | None:
        """The way in for every id from a file, a table or a person. A placeholder gives None."""
        return None if written is None or is_nobody(written) else cls(id=written, issuer=issuer or "")

    @property
    def key(self) -> tuple[str, str]:
        return fold(self.id), fold(self.issuer)

    def may_be(self, other: "PatientId") -> bool:
        """The same id, and no two issuers that differ. A subfolder, as `a/retakes`, may be its folder's."""
        outer, inner = sorted((self.key[1], other.key[1]), key=len)
        return self.key[0] == other.key[0] and (outer in ("", inner) or inner.startswith(f"{outer}/"))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, PatientId) and self.key == other.key

    def __hash__(self) -> int:
        return hash(self.key)

    def __str__(self) -> str:
        return f"{self.issuer}/{self.id}" if self.issuer else self.id


@lru_cache(maxsize=4096)
def _words_of(name: str) -> frozenset[str]:
    plain = re.sub(r"[\u0300-\u036f'\u2019]", "", unicodedata.normalize("NFD", fold(name)))
    return frozenset(re.sub(r"[-^=,._\0]", " ", plain).split())


def is_same_name(one: str, other: str) -> bool:
    """Order, case and accents do not count, and a middle name may be left out."""
    fewer, more = sorted((_words_of(one), _words_of(other)), key=len)
    return fewer <= more


def display_name(name: str) -> str:
    """DICOM's `Doe^Jane` as `Jane Doe`. Any other name stays as it is."""
    spelling = next((part for part in name.split("=") if part.strip("^ ")), "") if "^" in name else name
    family, given, middle, prefix, suffix = [*spelling.split("^"), "", "", "", ""][:5]
    return " ".join(f"{prefix} {given} {middle} {family} {suffix}".split())


class Person(Record):
    """What tells two holders of one id apart. Each may be unknown."""

    name: str | None = None
    """As written, perhaps as DICOM's `Doe^Jane`; see `display_name`."""
    birth_date: datetime.date | None = None
    sex: Sex | None = None

    @classmethod
    def described_by(cls, descriptions: Iterable["Person"]) -> "Person":
        """Each detail from the first description that has it."""
        known = list(descriptions)
        return Person(
            name=next((one.name for one in known if one.name), None),
            birth_date=next((one.birth_date for one in known if one.birth_date), None),
            sex=next((one.sex for one in known if one.sex), None),
        )

    def differences(self, other: "Person") -> tuple[Detail, ...]:
        """The details that both know and disagree about. Any is a conflict."""
        found: list[Detail] = []
        if self.name and other.name and not is_same_name(self.name, other.name):
            found.append("name")
        if self.birth_date and other.birth_date and self.birth_date != other.birth_date:
            found.append("birth_date")
        if self.sex and other.sex and self.sex != other.sex:
            found.append("sex")
        return tuple(found)


class Patient(Record):
    """A patient's record, which a person can correct and a photo never changes."""

    id: PatientId
    person: Person = pydantic.Field(default_factory=Person)
    language: str | None = None
    """Of their letters, as a code such as `es`."""

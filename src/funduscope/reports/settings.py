"""The settings file, and its `[clinic]` table: who sends the letters, and in which languages."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal, TypeVar

import pydantic
from pydantic import Field, StringConstraints

from funduscope.domain.record import Record
from funduscope.errors import UsageError
from funduscope.reports.catalogues import load_languages, locale_of
from funduscope.reports.language import Language

TABLES = ("clinic", "serve")
Table = TypeVar("Table", bound=pydantic.BaseModel)
Text = Annotated[str, StringConstraints(strip_whitespace=True, max_length=500)]
Uri = Annotated[str, StringConstraints(pattern=r"^(https?|urn):\S+$")]


class ClinicSettings(Record):
    """docs/reports.md describes each key."""

    name: Text = ""
    address: Text = ""
    phone: Text = ""
    refer_to: Text = ""
    urgent_to: Text = ""
    language: str = "en"
    translations: Path | None = None
    reviewed: tuple[str, ...] = ()
    paper: Literal["a4", "us-letter"] = "a4"
    patient_system: Uri | None = None
    issuer_systems: dict[str, Uri] = Field(default_factory=dict)


@dataclass(frozen=True)
class ClinicDetails:
    """A clinic's settings, with its catalogues read and checked."""

    settings: ClinicSettings = field(default_factory=ClinicSettings)
    catalogues: Mapping[str, Language] = field(default_factory=load_languages)

    def __post_init__(self) -> None:
        self.language_named(self.settings.language)

    def languages(self) -> dict[str, str]:
        """Each language's name in that language, by its code."""
        return {code: locale_of(code).display_name or code for code in self.catalogues}

    def find_language(self, name: str) -> Language | None:
        """By its code or its name: `es`, `es-MX`, `Spanish` and `español` all find Spanish."""
        wanted = name.strip().replace("-", "_").casefold()
        known = {
            spelling.casefold(): language
            for code, language in self.catalogues.items()
            for spelling in (code, locale_of(code).english_name, locale_of(code).display_name)
            if spelling
        }
        return known.get(wanted) or known.get(wanted.partition("_")[0])

    def language_named(self, name: str | None) -> Language:
        """As `find_language`, but it must exist. No name means the clinic's own language."""
        language = self.find_language(name or self.settings.language)
        if language is None:
            raise UsageError(
                f"There are no letters in the language {name!r}. Choose from {', '.join(self.catalogues)}, "
                "or add a catalogue with `funduscope catalogue`."
            )
        return language


def read_table(file: Path, name: str, schema: type[Table]) -> Table:
    """One table of a settings file. A table that is left out has its defaults."""
    try:
        content = tomllib.loads(file.read_text("utf-8-sig"))
    except OSError as error:
        raise UsageError(f"The settings file {file} cannot be read: {error.strerror}.") from error
    except ValueError as error:
        raise UsageError(f"The settings file {file} is not valid TOML in UTF-8: {error}.") from error
    if content.pop("format", 1) != 1:
        raise UsageError(f"The settings file {file} is for a newer Funduscope; this one reads format 1.")
    if unknown := content.keys() - TABLES:
        tables = " or ".join(f"[{table}]" for table in TABLES)
        raise UsageError(f"The settings file {file} has {min(unknown)!r}; every key belongs under {tables}.")
    try:
        return schema.model_validate(content.get(name, {}))
    except pydantic.ValidationError as errors:
        first = errors.errors()[0]
        key = ".".join(map(str, (name, *first["loc"])))
        raise UsageError(f"The settings file {file} cannot be used ({key}: {first['msg']}).") from errors


def load_clinic(file: Path | None = None) -> ClinicDetails:
    """The clinic of a settings file. Without a file, letters have no letterhead."""
    if file is None:
        return ClinicDetails()
    settings = read_table(file, "clinic", ClinicSettings)
    folder = file.parent / settings.translations if settings.translations else None
    if folder and not folder.is_dir():
        raise UsageError(f"The settings file {file} names translations in {folder}, which is no folder.")
    return ClinicDetails(settings, load_languages(folder, settings.reviewed))

"""The formats of a report. Each one's library loads only when it is asked for."""

from dataclasses import dataclass
from importlib import import_module
from typing import Literal, Protocol, TypeAlias

from funduscope.errors import UsageError
from funduscope.reports.report import LetterName, Report

FormatName: TypeAlias = Literal["html", "pdf", "fhir", "dicom"]
_FORMATS = {
    "html": ("page", ".html", "text/html"),
    "pdf": ("pdf", ".pdf", "application/pdf"),
    "fhir": ("fhir", ".json", "application/fhir+json"),
    "dicom": ("dicom", ".dcm", "application/dicom"),
}


class MissingFontError(UsageError):
    """No font on this computer has the script of a letter's language."""


class Writer(Protocol):
    def __call__(self, report: Report, letter: LetterName = "both", superseded: bool = False) -> bytes:
        """The report as a file.

        Args:
            report: What `compose` gave, now or at signing.
            letter: Whose letter to print. FHIR holds no letters, and takes no notice.
            superseded: Whether an amendment has replaced this version, which the file then says.
        """


@dataclass(frozen=True)
class Format:
    write: Writer
    suffix: str
    media_type: str

    @property
    def has_pictures(self) -> bool:
        return self.suffix != ".json"


def load_format(name: FormatName) -> Format:
    module, suffix, media_type = _FORMATS[name]
    try:
        return Format(import_module(f"{__package__}.{module}").write, suffix, media_type)
    except ModuleNotFoundError as error:
        raise UsageError(
            f'This needs the `{name}` extra. In Funduscope\'s source folder, run: pip install ".[{name}]"'
        ) from error

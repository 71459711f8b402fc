"""The formats of a patient's report. Each one's library loads only when it is asked for."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Literal, TypeAlias

from funduscope.reports.patient import Report

FormatName: TypeAlias = Literal["html", "pdf", "fhir", "dicom"]
_FORMATS = {
    "html": ("page", ".html", "text/html"),
    "pdf": ("pdf", ".pdf", "application/pdf"),
    "fhir": ("fhir", ".json", "application/fhir+json"),
    "dicom": ("dicom", ".dcm", "application/dicom"),
}


@dataclass(frozen=True)
class Format:
    write: Callable[[Report], bytes]
    suffix: str
    media_type: str

    @property
    def has_pictures(self) -> bool:
        return self.suffix != ".json"


def load_format(name: FormatName) -> Format:
    module, suffix, media_type = _FORMATS[name]
    return Format(import_module(f"{__package__}.{module}").write, suffix, media_type)

"""What a file says about its picture."""

import datetime
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from funduscope.domain.findings import Modality
from funduscope.domain.scales import Eye

if TYPE_CHECKING:
    from PIL import Image
    from pydicom import Dataset

_EYES: dict[str, Eye] = {"L": "left", "R": "right"}
_IMAGE_TYPES: dict[str, Modality] = {
    "REDFREE": "red_free",
    "RED": "single_colour",
    "BLUE": "single_colour",
    "FA": "angiogram",
    "ICG": "angiogram",
}
_CLASSES: dict[str, Modality] = {
    "1.2.840.10008.5.1.4.1.1.77.1.5.4": "oct",
    "1.2.840.10008.5.1.4.1.1.77.1.5.5": "wide_field",
    "1.2.840.10008.5.1.4.1.1.77.1.5.6": "wide_field",
}


@dataclass(frozen=True)
class Tags:
    """What a DICOM file says about its picture."""

    patient: str | None = None
    name: str | None = None
    eye: Eye | None = None
    taken: datetime.date | None = None
    study: str | None = None
    other_modality: Modality | None = None
    both_eyes: bool = False


def is_nobody(patient: str) -> bool:
    """Whether an id or name is a placeholder, which many patients' photos may share."""
    return bool(
        re.fullmatch(
            r"[\W_]*(anon|anonym\w*|unknown|none|null|nan|n/?a|0{3,}|x{3,})?[\W_]*", patient, re.IGNORECASE
        )
    )


def dicom_tags(dataset: "Dataset") -> Tags:
    def known(keyword: str) -> str | None:
        text = str(dataset.get(keyword) or "").replace("^", " ").strip()
        return None if text == "0" or is_nobody(text) else text

    taken = None
    with suppress(ValueError):
        taken = datetime.date.fromisoformat(known("AcquisitionDate") or known("StudyDate") or "")
    kinds = [_IMAGE_TYPES.get(value) for value in list(dataset.get("ImageType") or ())[3:4]]
    return Tags(
        patient=known("PatientID"),
        name=known("PatientName"),
        eye=_EYES.get(known("ImageLaterality") or known("Laterality") or ""),
        taken=taken,
        study=known("StudyInstanceUID"),
        other_modality=_CLASSES.get(dataset.get("SOPClassUID", "")) or next(iter(kinds), None),
        both_eyes=known("ImageLaterality") == "B",
    )


def exif_tags(exif: "Image.Exif") -> Tags:
    return Tags()

"""A DataFrame that lists the photos to screen."""

import re
from pathlib import Path

import pandas as pd

from funduscope.datasets.headers import IMAGE
from funduscope.datasets.table import cell_text, normal
from funduscope.errors import UsageError
from funduscope.screening.patient_columns import PATIENT_VOCABULARY


def listed_photos(frame: pd.DataFrame) -> list[Path]:
    """The paths in its column of images. A row without one is about its patient, as in `patients`."""
    headers = _headers(frame)
    header = next((headers[word] for word in IMAGE if word in headers), None)
    if header is None:
        raise UsageError("The DataFrame of photos has no 'image' column.")
    cells = frame[[header]].to_numpy().ravel() if header in frame else frame.index
    return [Path(text) for cell in cells if pd.notna(cell) and (text := cell_text(cell))]


def describes_patients(frame: pd.DataFrame) -> bool:
    """Whether it has a column of a table of patients, besides its images."""
    return any(word in PATIENT_VOCABULARY.words and word not in IMAGE for word in _headers(frame))


def _headers(frame: pd.DataFrame) -> dict[str, object]:
    """Each header by its word, which leaves out a remark in brackets. A named index counts as a column."""
    headers = [header for header in (frame.index.name, *frame.columns) if header is not None]
    return {normal(re.sub(r"[(\[].*", "", str(header))): header for header in headers}

"""What the values in a label table mean."""

import difflib
import re
from collections.abc import Mapping
from typing import TypeVar

from funduscope.datasets.dataset import Split
from funduscope.datasets.names import EYE_WORDS
from funduscope.datasets.table import Row, normal
from funduscope.domain.scales import Eye
from funduscope.imaging.tags import is_nobody

Value = TypeVar("Value")

MISSING = {"", "na", "n/a", "#n/a", "-", "nan", "null", "unknown"}
_GRADE_WORDS = (
    ("none", "no", "no_dr", "nodr", "normal", "healthy", "no_apparent_retinopathy", "no_retinopathy"),
    ("mild", "mild_dr", "mild_npdr", "mild_nonproliferative_retinopathy"),
    ("moderate", "moderate_dr", "moderate_npdr", "moderate_non_proliferative_retinopathy"),
    ("severe", "severe_dr", "severe_npdr", "severe_nonproliferative_retinopathy"),
    ("proliferative", "proliferative_dr", "proliferate_dr", "pdr", "proliferative_diabetic_retinopathy"),
)
GRADES: dict[str, int | None] = {
    word: grade
    for grade, words in enumerate(_GRADE_WORDS)
    for word in (*words, str(grade), f"grade_{grade}", *(f"{grade}_{word}" for word in words))
} | {"ungradable": None}
SPLITS: dict[str, Split] = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}


def nearest(word: str, valid: Mapping[str, object]) -> str:
    return difflib.get_close_matches(word, list(valid), 1, cutoff=0)[0]


def value_of(row: Row, column: str, meanings: Mapping[str, Value]) -> Value | None:
    """The meaning of a cell, or None if it is empty. `2`, `2.0` and `2,00` are the same."""
    text = row.get(column)
    number = re.fullmatch(r"\+?0*([0-9])(?:[.,]0+)?", text)
    word = number[1] if number else normal(text)
    if text.casefold() in MISSING:
        return None
    if word not in meanings or (not number and word.isdigit()):
        digits = [valid for valid in meanings if valid.isdigit()]
        hint = f"Did you mean {nearest(word, meanings)!r}?"
        if digits and not word[:1].isalpha():
            hint = f"Write one of {', '.join(digits)}."
        raise row.error(f"{text!r} is no valid {column}. {hint}")
    return meanings[word]


def grade_of(row: Row) -> int | None:
    return value_of(row, "grade", GRADES)


def edema_of(row: Row) -> int | None:
    return value_of(row, "edema", {"0": 0, "1": 1, "2": 2, "none": 0})


def eye_of(row: Row) -> Eye | None:
    return value_of(row, "eye", EYE_WORDS)


def split_of(row: Row) -> Split | None:
    return value_of(row, "split", SPLITS)


def patient_of(row: Row) -> str | None:
    """Ids are text, so `007` is not `7`. A placeholder such as `N/A` must not merge strangers."""
    text = row.get("patient")
    return None if is_nobody(text) else re.sub(r"^([0-9]+)[.,]0+$", r"\1", text)

"""What the values in a label table mean."""

import datetime
import difflib
import re
from collections.abc import Container, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import TypeVar

from funduscope.datasets.dataset import Example, Range, Split
from funduscope.datasets.names import EYE_WORDS
from funduscope.datasets.table import Row, normal
from funduscope.domain.dates import is_day_of_photography, read_date
from funduscope.domain.patient import fold, is_nobody
from funduscope.domain.scales import OTHER_FINDINGS, Eye, OtherFinding, Scale, grade_names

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
EDEMA = {"0": 0, "1": 1, "2": 2, "none": 0}
YES_OR_NO = {
    **dict.fromkeys(("yes", "y", "true", "1", "present"), True),
    **dict.fromkeys(("no", "n", "false", "0", "absent", "none"), False),
}
_BINARY: dict[str, int | None] = {
    **{word: int(yes) for word, yes in YES_OR_NO.items()},
    **dict.fromkeys(("not_referable", "non_referable", "nonreferable", "nrdr", "negative"), 0),
    **dict.fromkeys(("referable", "rdr", "positive"), 1),
    "ungradable": None,
}
_DATE = re.compile(r"\d+-[A-Za-z]{3}|[A-Za-z]{3}-\d+|\d+[-/.]\d+[-/.]\d+.*")
SPLITS: dict[str, Split] = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}


def nearest(word: str, valid: Mapping[str, object]) -> str:
    return difflib.get_close_matches(word, list(valid), 1, cutoff=0)[0]


@cache
def grade_meanings(scale: Scale) -> Mapping[str, int | None]:
    """Each way to write a grade of this scale: its name, or its place from 0 unless names are numbers."""
    if scale == "icdr":
        return GRADES
    if scale == "binary":
        return _BINARY
    names = grade_names(scale)
    numbered = () if any(name.isdigit() for name in names) else map(str, range(len(names)))
    spellings = numbered, map(normal, names), map(fold, names)
    return {word: grade for words in spellings for grade, word in enumerate(words)} | {"ungradable": None}


def written_grade(grade: int, scale: Scale) -> str:
    """As a label table holds it: its place, or its name on a scale whose names are numbers."""
    return str(grade) if grade_meanings(scale).get(str(grade)) == grade else grade_names(scale)[grade]


def written_labels(example: Example) -> dict[str, str | int | None]:
    """Its row in a label table. With its ranges, so that reading it back gives the same labels."""
    spelled = partial(written_grade, scale=example.scale)
    grade = None if example.grade is None else spelled(example.grade)
    return {
        "dataset": example.dataset,
        "patient": example.patient or example.doubtful_id,
        "eye": example.eye,
        "grade": int(grade) if grade and re.fullmatch("0|[1-9][0-9]*", grade) else grade,
        "edema": example.edema,
        "split": example.split,
        "grade_range": example.grade_range and " to ".join(map(spelled, example.grade_range)),
        "edema_range": example.edema_range and " to ".join(map(str, example.edema_range)),
    }


def grade_is_referral(row: Row) -> bool:
    """Whether the table's only grade is its column `referable`."""
    return row.headers.keys() & {"referable", "grade", "grade_range"} == {"referable"}


def is_missing(text: str) -> bool:
    return text.casefold() in MISSING


def word_of(text: str, meanings: Mapping[str, object]) -> str | None:
    """Which of the known words this text is. `2`, `2,00` and `2.0e+00` are the same, and `-2` is not."""
    if (text := fold(text)) in meanings:
        return text
    number = re.fullmatch(r"\+?0*([0-9]+?)(?:[.,]0+)?(?:[eE][-+]?0+)?", text)
    word = number[1] if number else normal(text)
    return word if word in meanings and (number or not word.isdigit()) else None


def value_of(row: Row, column: str, meanings: Mapping[str, Value]) -> Value | None:
    """The meaning of a cell, or None if it is empty."""
    text = row.get(column)
    if (word := word_of(text, meanings)) is not None:
        return meanings[word]
    if is_missing(text):
        return None
    digits = sorted(valid for valid in meanings if valid.isdigit())
    hint = f"Did you mean {nearest(normal(text), meanings)!r}?"
    if _DATE.fullmatch(text) and column.startswith(("grade", "edema")):
        hint = "A spreadsheet turns a range such as 1-3 into a date; write it as '1 to 3'."
    elif digits and not text[:1].isalpha():
        hint = f"Write one of {', '.join(digits)}."
    raise row.error(f"{text!r} is no valid {column}. {hint}")


def _range_in(row: Row, column: str, meanings: Mapping[str, int | None]) -> Range | None:
    """`1-3`, `1 to 3`, or a single value."""
    if not row.get(column):
        return None
    ends = re.fullmatch(r"([0-9])\s*(?:[-\u2013\u2014]|to|\.\.)\s*([0-9])", row.get(column))
    texts = ends.groups() if ends else (row.get(column), row.get(column))
    low, high = (value_of(replace(row, cells={column: text}), column, meanings) for text in texts)
    if low is None or high is None:
        return None
    if low > high:
        raise row.error(f"the {column} {row.get(column)!r} must name its lower end first.")
    return low, high


def level_of(row: Row, column: str, meanings: Mapping[str, int | None]) -> tuple[int | None, Range | None]:
    """The exact value, or else the range, that `column` and `column_range` allow together."""
    stated = [found for name in (column, f"{column}_range") if (found := _range_in(row, name, meanings))]
    if not stated:
        return None, None
    low, high = max(one[0] for one in stated), min(one[1] for one in stated)
    if low > high:
        raise row.error(f"its {column} lies outside its {column}_range.")
    says_nothing = low == 0 and high == max(filter(None, meanings.values()))
    return (low, None) if low == high else (None, None if says_nothing else (low, high))


def unclear_findings(rows: Sequence[Row]) -> dict[OtherFinding, str]:
    """The findings whose column holds more than yes and no, as a cataract's stage, with one such cell."""
    return {
        finding: text
        for finding in OTHER_FINDINGS
        for text in dict.fromkeys(row.get(finding) for row in rows)
        if not is_missing(text) and word_of(text, YES_OR_NO) is None
    }


def other_findings_of(row: Row, leave_out: Container[OtherFinding]) -> dict[OtherFinding, bool]:
    stated = {one: value_of(row, one, YES_OR_NO) for one in OTHER_FINDINGS if one not in leave_out}
    return {finding: present for finding, present in stated.items() if present is not None}


def eye_of(row: Row) -> Eye | None:
    return value_of(row, "eye", EYE_WORDS)


def date_of(row: Row) -> datetime.date | None:
    """It only tells a patient's visits apart, which either reading of `04-03-2026` does."""
    today = datetime.date.today()
    return next((day for day in read_date(row.get("date")) if is_day_of_photography(day, today)), None)


def split_of(row: Row) -> Split | None:
    return value_of(row, "split", SPLITS)


def patient_of(row: Row) -> str | None:
    """Ids are text, so `007` is not `7`. A placeholder such as `N/A` must not merge strangers."""
    text = row.get("patient")
    return None if is_nobody(text) else re.sub(r"^([0-9]+)[.,]0+$", r"\1", text)

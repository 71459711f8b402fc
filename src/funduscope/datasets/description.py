"""`dataset.toml`: what a set's labels mean, where the labels cannot say so themselves."""

import tomllib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import pydantic

from funduscope.datasets.labels import GRADES, grade_is_referral, is_missing, word_of
from funduscope.datasets.table import Row, cell_text, read_text
from funduscope.domain.record import Record
from funduscope.domain.scales import Scale, parse_scale
from funduscope.errors import DatasetError

DESCRIPTION = "dataset.toml"


class Description(Record):
    """docs/datasets.md describes each key."""

    format: Literal[1] = 1
    data: Path | None = None
    scale: Annotated[Scale, pydantic.AfterValidator(parse_scale)] | None = None
    terms: str | None = None
    grades: dict[str, int | str] = pydantic.Field(default_factory=dict)

    def translate(self, row: Row) -> Row:
        """The row with its grade as the scale writes it. Once some labels are explained, all must be."""
        if not self.grades or not (label := row.get("grade")):
            return row
        for written, grade in self.grades.items():
            if cell_text(written).casefold() == label.casefold().removesuffix(".0"):
                return replace(row, cells=row.cells | {"grade": str(grade)})
        raise row.error(f"{label!r} is not among the [grades] of {DESCRIPTION}.")


def read_description(file: Path) -> Description:
    try:
        return Description.model_validate(tomllib.loads(read_text(file)))
    except tomllib.TOMLDecodeError as error:
        raise DatasetError(f"{file} is no valid TOML: {error}.") from error
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        cause = first["msg"].removeprefix("Value error, ")
        raise DatasetError(f"{file}, key {first['loc'][0]!r}: {cause}.") from error


def implied_scale(rows: Sequence[Row]) -> Scale | None:
    """The scale that a table's own headers or words name."""
    if not rows:
        return None
    if "ophthalmologic_department" in rows[0].cells:
        return "messidor"
    if grade_is_referral(rows[0]) or any("referable" in row.get("grade").casefold() for row in rows):
        return "binary"
    return "icdr" if "icdr" in rows[0].headers.get("grade", "").casefold() else None


def has_only_zero_and_one(rows: Sequence[Row]) -> bool:
    """Read as none and mild, a table of referrals would make every diseased eye healthy."""
    written = {row.get(column) for row in rows for column in ("grade", "grade_range")}
    words = {word_of(text, GRADES) for text in written if not is_missing(text)} - {"ungradable"}
    return "1" in words and words <= {"0", "1"}


def refuse_zero_and_one(rows: Sequence[Row]) -> None:
    if has_only_zero_and_one(rows):
        headers = ", or head the column 'referable' or 'icdr'" if rows[0].headers else ""
        raise DatasetError(
            f"{rows[0].file} has only the labels 0 and 1. Does 1 mean referable, or mild retinopathy? "
            f'Write scale = "binary" or scale = "icdr" in a {DESCRIPTION} beside the labels{headers}.'
        )

"""What another tool said of one photo."""

import re
from dataclasses import dataclass
from typing import Any

from funduscope.datasets import labels
from funduscope.datasets.table import Row
from funduscope.domain.findings import Findings, Prediction, Quality, Risk
from funduscope.domain.patient import fold
from funduscope.domain.scales import (
    PROLIFERATIVE_GRADE,
    REFERABLE_EDEMA,
    REFERABLE_GRADE,
    Scale,
    first_referable,
    grade_names,
)

RISKS: dict[str, Risk] = {
    "routine": "low",
    "borderline": "borderline",
    "refer": "referable",
    "urgent": "urgent",
    "retake": "unknown",
}
_LIKELIER_THAN_NOT = 0.5
_ROUNDING = 0.03
"""How far from 1 the sum of a row's rounded probabilities may lie."""


@dataclass(frozen=True)
class Answer:
    """What a tool said of one photo. With nothing said, it refused the photo."""

    grade: int | None = None
    edema: int | None = None
    p_referable: float | None = None
    probabilities: tuple[float | None, ...] = ()
    stated: Risk | None = None
    """The tool's own decision, which comes before its grade."""
    fold: str | None = None

    def risk(self, scale: Scale) -> Risk:
        """By the tool's own decision, else by its grade and edema, else by `p_referable` from 0.5."""
        if self.stated:
            return self.stated
        if scale == "icdr" and self.grade == PROLIFERATIVE_GRADE:
            return "urgent"
        if self.edema == REFERABLE_EDEMA:
            return "referable"
        if self.grade is not None:
            return "referable" if self.grade >= first_referable(scale) else "low"
        if self.p_referable is not None:
            return "referable" if self.p_referable >= _LIKELIER_THAN_NOT else "low"
        return "unknown"

    def findings(self, scale: Scale) -> Findings:
        """For a policy to decide. Where the tool's ICDR grade does not decide, one that fits stands in."""
        risk = self.risk(scale)
        if risk == "unknown":
            return Findings(model="another tool", quality=Quality(status="ungradable"))
        grade = {"referable": REFERABLE_GRADE, "urgent": PROLIFERATIVE_GRADE}.get(risk, 0)
        if scale == "icdr" and self.grade is not None and not self.stated:
            grade = self.grade
        prediction = Prediction(
            probabilities=tuple(float(one == grade) for one in range(PROLIFERATIVE_GRADE + 1)),
            severity=grade,
            grade=grade,
            edema=None if self.stated else self.edema,
            p_referable=float(grade >= REFERABLE_GRADE),
        )
        return Findings(
            model="another tool", quality=Quality(status="graded"), prediction=prediction, risk=risk
        )

    def columns(self) -> dict[str, Any]:
        """The answer itself, for a table of predictions."""
        severity = self.p_referable if self.grade is None else self.grade
        numbers = {
            "grade": self.grade,
            "edema": self.edema,
            "severity": severity,
            "p_referable": self.p_referable,
        }
        return {
            **numbers,
            **{f"model_{name}": value for name, value in numbers.items()},
            **{f"p{grade}": chance for grade, chance in enumerate(self.probabilities)},
            **({"fold": self.fold} if self.fold else {}),
        }


def probability_columns(scale: Scale) -> list[str]:
    return [f"p{grade}" for grade in range(len(grade_names(scale)))]


def answer_in(row: Row, scale: Scale) -> Answer:
    """Read a row from `AnswerColumns.of`. Each grade's probability stands in for the columns it lacks."""
    stated = labels.value_of(row, "decision", RISKS)
    referable = labels.value_of(row, "referable", labels.grade_meanings("binary"))
    grade = labels.value_of(row, "grade", labels.grade_meanings(scale))
    p_referable = _chance(row, "p_referable")
    probabilities = tuple(_chance(row, column) for column in probability_columns(scale))
    if not {"grade", "p_referable"} <= row.headers.keys() and (shares := _shares(row, probabilities)):
        if "grade" not in row.headers:
            grade = shares.index(max(shares))
        if "p_referable" not in row.headers:
            p_referable = min(1.0, sum(shares[first_referable(scale) :]))
    if stated is None and referable is not None:
        stated = "referable" if referable else "low"
    return Answer(
        grade=referable if grade is None and scale == "binary" else grade,
        edema=labels.value_of(row, "edema", labels.EDEMA),
        p_referable=p_referable,
        probabilities=probabilities,
        stated="unknown" if row.get("grade").casefold() == "ungradable" and not stated else stated,
        fold=row.get("fold") or None,
    )


def _shares(row: Row, probabilities: tuple[float | None, ...]) -> list[float]:
    """Each grade's probability, or nothing if one is missing."""
    shares = [chance for chance in probabilities if chance is not None]
    if len(shares) < len(probabilities):
        return []
    if abs(sum(shares) - 1) > _ROUNDING:
        raise row.error(
            f"its probabilities of the grades add up to {sum(shares):.2f}, not 1. "
            "Give those of a softmax, or add the columns 'grade' and 'p_referable'."
        )
    return shares


def _chance(row: Row, column: str) -> float | None:
    """`0.93`, `0,93`, `9.3e-1` and `93%` are the same, and so is `93` under a header with `%`."""
    text = row.get(column)
    if labels.is_missing(text):
        return None
    number = re.fullmatch(r"\+?(\d*\.?\d+(?:e[-+]?\d+)?) ?(%?)", fold(text).replace(",", "."))
    whole = 100 if "%" in fold(text + row.headers[column]) else 1
    if not number or (chance := float(number[1]) / whole) > 1:
        raise row.error(
            f"{text!r} is no valid {column}. Write a probability from 0 to 1, "
            f"or a percentage under the header '{column} (%)'."
        )
    return chance

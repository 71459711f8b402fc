"""One photo's result."""

import datetime
from typing import Any, Literal, TypeAlias

import pydantic
from pydantic import Field

from funduscope.domain.findings import Findings, Status
from funduscope.domain.scales import Eye, OtherFinding

Decision: TypeAlias = Literal["routine", "borderline", "retake", "refer", "urgent"]

URGENCY: dict[Decision, int] = {"routine": 0, "borderline": 1, "retake": 2, "refer": 3, "urgent": 4}
COLUMNS = (
    "path",
    "patient",
    "eye",
    "status",
    "grade",
    "severity",
    "edema",
    "p_referable",
    "decision",
    "reason",
    "model",
)
_MAP_FIELDS = ("disc", "fovea", "lesions", "maps")


class Result(pydantic.BaseModel, frozen=True):
    """docs/grading.md describes each field."""

    path: str | None = None
    patient: str | None = None
    eye: Eye | None = None
    status: Status
    grade: int | None = None
    severity: float | None = None
    edema: int | None = None
    p_referable: float | None = None
    decision: Decision
    reason: str
    model: str
    probabilities: tuple[float, ...] | None = None
    other_findings: tuple[OtherFinding, ...] | None = None

    disc: tuple[int, int] | None = None
    fovea: tuple[int, int] | None = None
    lesions: dict[str, int] | None = None
    maps: str | None = None

    sha256: str | None = Field(None, repr=False)
    name: str | None = Field(None, repr=False)
    taken: datetime.date | None = Field(None, repr=False)
    study: str | None = Field(None, repr=False)
    apparent_eye: Eye | None = Field(None, repr=False)
    p_ungradable: float | None = Field(None, repr=False)
    scope: str | None = Field(None, repr=False, exclude=True)
    """The folder within which `patient` holds, if it was read from the file name."""
    findings: Findings | None = Field(None, repr=False, exclude=True)
    """What the grader said even of a refused picture. It is for evaluation, never for a patient."""

    @pydantic.model_validator(mode="after")
    def _only_graded_is_routine(self) -> "Result":
        if self.status != "graded" and (self.decision == "routine" or self.grade is not None):
            raise ValueError("only a graded photo can have a grade or be routine")
        return self

    @property
    def referred(self) -> bool:
        return self.decision in ("refer", "urgent")

    def row(self, maps: bool = False) -> dict[str, Any]:
        """The fields that the JSON output holds."""
        return self.model_dump(
            mode="json", include={*COLUMNS, "probabilities", "other_findings", *(_MAP_FIELDS if maps else ())}
        )

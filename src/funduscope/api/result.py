"""One photo's result, as a row."""

from typing import Any, Self

import pydantic
from pydantic import Field

from funduscope.domain.findings import Findings, Status
from funduscope.domain.grounds import REFERRALS, Decision
from funduscope.domain.photo import FiledPhoto
from funduscope.domain.scales import Eye, OtherFinding
from funduscope.referral.photo import photo_ground
from funduscope.reports.wording import ground_sentence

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
    """What one photo shows, and what it calls for by itself. docs/grading.md describes each field."""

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
    findings: Findings | None = Field(None, repr=False, exclude=True)
    """What the networks said even of a refused picture. It is for evaluation, never for a patient."""

    @classmethod
    def of(cls, photo: FiledPhoto) -> Self:
        findings, ground = photo.findings, photo_ground(photo.findings)
        return cls(
            path=photo.path,
            patient=photo.filing.patient.id if photo.filing.patient else None,
            eye=photo.eye,
            status=findings.status,
            grade=findings.grade,
            severity=findings.severity,
            edema=findings.edema,
            p_referable=findings.p_referable,
            decision=ground.decision,
            reason=ground_sentence(ground),
            model=findings.model,
            probabilities=findings.probabilities,
            other_findings=findings.other,
            maps=photo.maps,
            sha256=photo.sha256,
            findings=findings,
            **(dict(photo.marks) if photo.marks else {}),
        )

    @property
    def referred(self) -> bool:
        return self.decision in REFERRALS

    def row(self, maps: bool = False) -> dict[str, Any]:
        """The fields that the JSON output holds.

        Args:
            maps: Add the disc, the fovea, the lesions' counts and the folder of the maps.
        """
        return self.model_dump(
            mode="json", include={*COLUMNS, "probabilities", "other_findings", *(_MAP_FIELDS if maps else ())}
        )

"""What the networks said of one photo."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Findings:
    """What the grader makes of a picture, whether or not the gate lets that stand."""

    probabilities: tuple[float, ...]
    severity: float
    grade: int
    edema: int | None
    p_referable: float

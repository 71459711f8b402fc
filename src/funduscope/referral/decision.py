"""From one photo's findings to its decision."""

from funduscope.domain.findings import Findings
from funduscope.domain.result import Decision
from funduscope.domain.scales import REFERABLE_GRADE, Scale
from funduscope.inference.card import Thresholds
from funduscope.inference.gate import Refusal

_GRADES = (
    "No diabetic retinopathy",
    "Mild diabetic retinopathy",
    "Moderate diabetic retinopathy",
    "Severe diabetic retinopathy",
    "Proliferative diabetic retinopathy",
)
_EDEMA = {1: " with exudates away from the fovea", 2: " with exudates near the fovea (risk of macular edema)"}


def describe(grade: int, edema: int | None, scale: Scale = "icdr") -> str:
    """The findings in words, without a full stop."""
    return (_GRADES[grade] if scale == "icdr" else f"Messidor grade {grade}") + _EDEMA.get(edema or 0, "")


def decide(
    findings: Findings, refusal: Refusal | None, thresholds: Thresholds, scale: Scale
) -> tuple[Decision, str]:
    top = len(findings.probabilities) - 1
    urgent = findings.grade == top or findings.probabilities[top] >= thresholds.urgent
    if refusal:
        if refusal.status == "ungradable" and findings.p_referable >= thresholds.clear:
            return (
                "urgent" if urgent else "refer",
                "The photo is too poor to grade, but shows signs of disease.",
            )
        return "retake", refusal.reason
    seen = describe(findings.grade, findings.edema, scale)
    if urgent and findings.grade < top:
        return "urgent", f"{seen}, and proliferative disease cannot be ruled out."
    if urgent:
        return "urgent", f"{seen}."
    if findings.grade >= REFERABLE_GRADE or findings.edema:
        return "refer", f"{seen}."
    if findings.p_referable >= thresholds.refer:
        return (
            "refer",
            f"{seen} is likeliest, but a {findings.p_referable:.0%} chance of referable disease is "
            "too high to clear.",
        )
    return "routine", f"{seen} was seen."

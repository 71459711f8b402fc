"""What one photo calls for, by itself and before any policy."""

from funduscope.domain.findings import Findings
from funduscope.domain.grounds import Decision, Ground
from funduscope.domain.scales import first_referable


def photo_ground(findings: Findings) -> Ground:
    """The ground for a single photo's decision. It has no interval."""
    return disease_in(findings) or retake_advice(findings) or _as_graded(findings)


def can_clear(findings: Findings) -> bool:
    """Only a graded photo of full size, with the macula and the disc in view, can clear an eye."""
    return findings.status == "graded" and not findings.quality.limits


def disease_in(findings: Findings) -> Ground | None:
    """What keeps the model from calling this photo healthy."""
    if findings.risk in ("referable", "urgent"):
        return _referral(findings)
    if findings.has_laser_scars:
        return Ground(code="laser_scars", decision="refer")
    if findings.risk == "borderline" and can_clear(findings):
        return borderline(findings)
    return None


def borderline(findings: Findings) -> Ground:
    return _as_graded(findings).replace(code="borderline", decision="borderline", chance=findings.p_referable)


def retake_advice(findings: Findings) -> Ground | None:
    """What to change, if this photo cannot clear an eye."""
    quality = findings.quality
    if quality.status == "unreadable":
        return Ground(code="unreadable", decision="retake", sentence=quality.error)
    if quality.status == "not_fundus":
        return Ground(code="not_fundus", decision="retake", cause=quality.cause, tagged=quality.tagged)
    if quality.status == "ungradable":
        return Ground(code="poor_photo", decision="retake", cause=quality.cause)
    if quality.limits:
        return Ground(code="limited_view", decision="retake", cause=quality.limits[0])
    return None


def _as_graded(findings: Findings) -> Ground:
    return Ground(
        code="grade", decision="routine", grade=findings.grade, edema=findings.edema, scale=findings.scale
    )


def _referral(findings: Findings) -> Ground:
    decision: Decision = "urgent" if findings.risk == "urgent" else "refer"
    if findings.grade is None:
        return Ground(code="disease_in_poor_photo", decision=decision)
    graded = _as_graded(findings).replace(decision=decision)
    if findings.risk == "urgent":
        is_top_grade = findings.grade == len(findings.probabilities or ()) - 1
        return graded if is_top_grade else graded.replace(code="suspected_proliferative")
    if findings.grade >= first_referable(findings.scale) or findings.edema:
        return graded
    return graded.replace(code="suspected", chance=findings.p_referable)

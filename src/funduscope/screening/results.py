"""A photo's row, from what was found in it."""

from funduscope.domain.result import Result
from funduscope.inference.networks import Examined
from funduscope.referral.decision import decide


def result_of(examined: Examined) -> Result:
    findings, tags = examined.findings, examined.tags
    decision, reason = decide(findings)
    return Result(
        patient=tags.patient,
        eye=tags.eye,
        status=findings.status,
        grade=findings.grade,
        severity=findings.severity,
        edema=findings.edema,
        p_referable=findings.p_referable,
        decision=decision,
        reason=reason,
        model=findings.model,
        probabilities=findings.probabilities,
        other_findings=findings.other,
        sha256=examined.sha256,
        name=tags.name,
        taken=tags.taken,
        study=tags.study,
        apparent_eye=findings.quality.apparent_eye,
        p_ungradable=findings.quality.p_ungradable,
        findings=findings,
        **(examined.marks.model_dump() if examined.marks else {}),
    )

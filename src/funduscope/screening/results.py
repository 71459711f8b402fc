"""A photo's row, from what was found in it."""

from funduscope.domain.result import Result
from funduscope.inference.networks import Examined
from funduscope.referral.decision import decide


def result_of(examined: Examined) -> Result:
    findings, tags = examined.findings, examined.tags
    decision, reason = decide(findings)
    return Result(
        patient=tags.patient.id if tags.patient else None,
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
        name=tags.person.name,
        taken=next(iter(tags.dates), None),
        study=tags.dicom.study_uid if tags.dicom else None,
        apparent_eye=findings.quality.apparent_eye,
        p_ungradable=findings.quality.p_ungradable,
        findings=findings,
        **(examined.marks.model_dump() if examined.marks else {}),
    )

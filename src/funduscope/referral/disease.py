"""Grounds from what an eye's photos show, under a policy."""

import re
from collections.abc import Iterator, Sequence

from funduscope.domain.findings import Findings
from funduscope.domain.grounds import URGENCY, Ground, GroundCode
from funduscope.domain.scales import REFERABLE_GRADE
from funduscope.referral.photo import borderline, disease_in
from funduscope.referral.policy import Policy, Referral, Rule

_LIKELIER_THAN_NOT = 0.5


def by_the_table(grade: int, edema: int | None, acuity: float | None, policy: Policy) -> Iterator[Ground]:
    """Every rule of the policy that fits applies."""
    rules = policy.matching(grade, edema, acuity)
    plain = [rule for rule in rules if rule.acuity is None]
    yield _of_rules("grade", plain).replace(grade=grade, edema=edema, label=_label(rules))
    if with_acuity := [rule for rule in rules if rule.acuity is not None]:
        yield _of_rules("grade_with_acuity", with_acuity).replace(grade=grade, acuity=acuity)


def by_risk_alone(findings: Findings, policy: Policy) -> Ground:
    """A policy's table is written for ICDR grades. On any other scale, only the model's zone counts."""
    graded = Ground(code="grade", decision="routine", grade=findings.grade, scale=findings.scale)
    if findings.risk not in ("referable", "urgent"):
        return graded.replace(days=min(rule.days for rule in policy.matching(0, None)))
    outcome = _suspicion(findings, policy)
    return (disease_in(findings) or graded).replace(decision=outcome.decision, days=outcome.days)


def edema_alone(edema: int | None, policy: Policy) -> Iterator[Ground]:
    """Edema refers even where the grade is unknown, or is that of a treated eye."""
    if referring := [rule for rule in policy.matching(0, edema) if edema and rule.decision != "routine"]:
        yield _of_rules("edema", referring).replace(edema=edema, label=_label(referring))


def beyond_the_table(findings: Findings, policy: Policy) -> Iterator[Ground]:
    """A referral by the model that the grade does not explain has an interval of its own."""
    seen = disease_in(findings)
    if seen is None or findings.risk not in ("referable", "urgent"):
        return
    outcome = _suspicion(findings, policy)
    if seen.code != "grade":
        yield seen.replace(decision=outcome.decision, days=outcome.days, label=outcome.code)
    elif findings.scale == "icdr" and not _table_answers(findings, policy):
        yield outcome.ground("suspected", grade=findings.grade, chance=findings.p_referable)


def too_close_to_call(photos: Sequence[Findings], policy: Policy) -> Iterator[Ground]:
    doubtful = [findings for findings in photos if findings.risk == "borderline"]
    if doubtful:
        worst = max(doubtful, key=lambda findings: findings.p_referable or 0)
        yield borderline(worst).replace(days=policy.borderline.days, label=policy.borderline.code)


def _suspicion(findings: Findings, policy: Policy) -> Referral:
    return policy.suspected_urgent if findings.risk == "urgent" else policy.suspected


def _table_answers(findings: Findings, policy: Policy) -> bool:
    """A photo that the model refers is routine only by a rule that names the very finding."""
    grade, edema = findings.grade or 0, findings.edema
    rules = policy.matching(grade, edema)
    if any(rule.decision != "routine" for rule in rules):
        return True
    if grade >= REFERABLE_GRADE:
        return any(rule.grade == grade for rule in rules)
    is_likely_referable = (findings.p_referable or 0) >= _LIKELIER_THAN_NOT
    return any(rule.edema == edema for rule in rules) and not is_likely_referable


def _of_rules(code: GroundCode, rules: Sequence[Rule]) -> Ground:
    """The most urgent decision, and the shortest interval."""
    decision = max((rule.decision for rule in rules), key=URGENCY.__getitem__)
    return Ground(code=code, decision=decision, days=min(rule.days for rule in rules))


def _label(rules: Sequence[Rule]) -> str | None:
    """Of codes on one scale, such as M0 and M1, that of the more urgent rule stands."""
    by_scale: dict[str, Rule] = {}
    for rule in rules:
        scale = re.sub(r"\d+$", "", rule.code or "")
        if scale not in by_scale or URGENCY[rule.decision] > URGENCY[by_scale[scale].decision]:
            by_scale[scale] = rule
    return "".join(rule.code or "" for rule in by_scale.values()) or None

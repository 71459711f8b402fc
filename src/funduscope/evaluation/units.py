"""From a row for each photo to decided photos, eyes or patients, by the rules that a clinic runs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from funduscope.domain.assessment import EyeAssessment, Verdict
from funduscope.domain.exam import EYES, Exam
from funduscope.domain.grounds import REFERRALS, URGENCY
from funduscope.domain.history import EyeHistory, History
from funduscope.domain.photo import FiledPhoto
from funduscope.domain.scales import OTHER_FINDINGS
from funduscope.errors import DatasetError
from funduscope.referral.assess import assess
from funduscope.referral.coverage import LACK_OF_A_VIEW
from funduscope.referral.photo import can_clear
from funduscope.referral.policy import Policy, load_policy
from funduscope.screening.exams import into_exams

Per: TypeAlias = Literal["photo", "eye", "patient"]
_LABELS = tuple(
    f"true_{name}" for name in ("referable", "severe", "sight_threatening", "urgent", *OTHER_FINDINGS)
)
_ANSWERS = (
    *("grade", "edema", "severity", "p_referable"),
    *(f"model_{name}" for name in ("grade", "edema", "severity", "p_referable", *OTHER_FINDINGS)),
)


@dataclass(frozen=True)
class Rules:
    """How findings become decisions."""

    policy: Policy = field(default_factory=load_policy)
    thumbnails_clear: bool = False
    """Sets aside the rule that a thumbnail clears no eye, for sets that exist only as small copies."""


def gather_by(table: pd.DataFrame, per: Per, rules: Rules | None = None) -> pd.DataFrame:
    """A row for each photo, eye or patient, with its decision.

    An eye or patient has the worst label of its photos, and the decision that a batch gives, except that
    an eye which the set does not hold is not held against its patient. A photo of nobody stands alone.

    Args:
        table: From `predict`, perhaps of several sets.
        per: What a row stands for. A patient who came on two days has two.
        rules: By default, the clinic's.
    """
    rules = rules or Rules()
    photos = [_as_judged(photo, place, rules) for place, photo in enumerate(table["photo"])]
    if per == "photo":
        alone = [_assess_alone(photo, rules.policy, closed=False) for photo in photos]
        decided = pd.DataFrame([_decided([eye], [eye]) for eye in alone], index=table.index)
        return table.assign(**decided.drop(columns="status"))
    rows = table.to_dict("records")
    units: list[dict[str, Any]] = []
    for name in table["dataset"].unique():  # the patients of two sets never merge
        of_the_set = (photo for photo, row in zip(photos, rows, strict=True) if row["dataset"] == name)
        for exam in into_exams(of_the_set):
            units += _units(exam, per, rules.policy, rows)
    return pd.DataFrame(units)


def refuse_without_patients(table: pd.DataFrame, per: Per) -> None:
    if per != "photo" and table["patient"].isna().all():
        raise DatasetError(f"The set names no patients, so it cannot be evaluated per {per}.")


def _as_judged(photo: FiledPhoto, place: int, rules: Rules) -> FiledPhoto:
    """The photo, numbered by its row."""
    findings = photo.findings
    if rules.thumbnails_clear:
        limits = tuple(limit for limit in findings.quality.limits if limit != "thumbnail")
        findings = findings.replace(quality=findings.quality.replace(limits=limits))
    return photo.replace(id=place, findings=findings)


def _assess_alone(photo: FiledPhoto, policy: Policy, *, closed: bool) -> EyeAssessment:
    exam = Exam(patient=None, date=photo.filing.date, photos=(photo,), closed=closed)
    return assess(exam, policy).eye(photo.eye)


def _units(exam: Exam, per: Per, policy: Policy, rows: Sequence[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """Photos of no stated eye are each taken for an eye, where there are no others to judge by."""
    lacking = {eye: EyeHistory(unavailable="absent") for eye in EYES if not exam.photos_of(eye)}
    assessed = assess(exam.replace(history=History.model_validate(lacking)), policy)
    stated = [assessed.eye(eye) for eye in EYES if exam.photos_of(eye)]
    unstated = [_assess_alone(photo, policy, closed=True) for photo in exam.photos_of(None)]
    if per == "eye":
        for eye in (*stated, *unstated):
            yield _worst(eye.photos, rows) | _decided([eye], [eye])
    else:
        decided = _decided([assessed], stated) if stated else _decided(unstated, unstated)
        yield _worst(exam.photos, rows) | decided | {"eye": None, "eyes": len(stated) or len(unstated)}


def _decided(verdicts: Sequence[Verdict], eyes: Sequence[EyeAssessment]) -> dict[str, Any]:
    """`referred` is for what the photos show, and not for a lack of photos that can clear."""
    grounds = [ground for verdict in verdicts for ground in verdict.grounds]
    return {
        "status": next((verdict.status for verdict in verdicts if verdict.status != "graded"), "graded"),
        "decision": max((verdict.decision for verdict in verdicts), key=URGENCY.__getitem__),
        "referred": any(one.decision in REFERRALS and one.code not in LACK_OF_A_VIEW for one in grounds),
        "limited": any(
            eye.status == "graded" and not any(can_clear(photo.findings) for photo in eye.photos)
            for eye in eyes
        ),
    }


def _worst(photos: Sequence[FiledPhoto], table: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """One row for several photos. An eye's refused photos give its answers only if it has no other."""
    rows = [table[photo.id] for photo in photos if photo.id is not None]
    graded_eyes = {row["eye"] for row in rows if row["status"] == "graded" and pd.notna(row["eye"])}
    trusted = [row for row in rows if row["status"] == "graded" or row["eye"] not in graded_eyes]
    unit = dict(max(trusted, key=lambda row: np.nan_to_num(row["model_severity"], nan=-1)))
    unit |= {name: _highest(trusted, name) for name in _ANSWERS if name in unit}
    unit |= {name: _highest(rows, name) for name in ("true_grade", "true_edema", *_LABELS) if name in unit}
    for name in _LABELS:
        if unit.get(name) == 0 and any(np.isnan(row[name]) for row in rows):  # the unlabelled one may have it
            unit[name] = np.nan
    if np.isnan(unit["true_referable"]) or _is_worst_without_a_grade(rows):
        unit["true_grade"] = np.nan
    for name in unit:
        if name.startswith("column_") and len({str(row[name]) for row in rows}) > 1:
            unit[name] = "(mixed)"
    return unit | {
        "path": "; ".join(row["path"] for row in rows),
        "sha256": min((row["sha256"] for row in rows if pd.notna(row["sha256"])), default=None),
    }


def _is_worst_without_a_grade(rows: Sequence[dict[str, Any]]) -> bool:
    """Beside an eye of `2-4`, the other eye's grade 0 is not the patient's."""
    graded = [row for row in rows if not np.isnan(row["true_grade"])]
    return any(
        _highest(rows, name) == 1 and not any(row[name] == 1 for row in graded)
        for name in ("true_referable", "true_severe", "true_urgent")
    )


def _highest(rows: Sequence[dict[str, Any]], name: str) -> float:
    return float(np.fmax.reduce([row[name] for row in rows]))

"""Recording what became of a referral, and marking patients who are not to be invited."""

import datetime
import sqlite3
from collections.abc import Collection
from sqlite3 import Connection

from funduscope.clinic.assessing import reassessing
from funduscope.clinic.context import Clinic
from funduscope.clinic.follow_up_wording import mark_sentence, progress_sentence, step_sentence
from funduscope.clinic.records import FollowUp, RecordedStep, Referral
from funduscope.clinic.requests import ReferralStep
from funduscope.clinic.store import audit, exams, follow_up_lists, marks, patients, referrals
from funduscope.domain.follow_up import Mark
from funduscope.errors import NotFoundError, StoreError, UsageError
from funduscope.referral.recall import recall_after_referral

_FURTHEST_AHEAD = datetime.timedelta(3 * 366)


def add_step(clinic: Clinic, exam_id: int, step: ReferralStep, who: str) -> Referral:
    """Steps may come in any order. The same step again, as after a reply was lost, adds nothing."""
    with clinic.database.transaction() as db:
        exam, standing = exams.get(db, exam_id), referrals.standing(db, exam_id)
        if standing is None or not (standing.referred or referrals.has_steps(db, exam_id)):
            raise StoreError("This exam refers no patient, so there is nothing to follow up.")
        step = _with_its_days(clinic, step, exam.date)
        if not _is_a_repeat(db, exam_id, step, standing):
            if step.outcome and standing.has_outcome:
                raise StoreError("This referral has an outcome already. To change it, strike that one out.")
            with reassessing(db, clinic.policy, exam_id):
                step_id = referrals.add_step(db, exam_id, step, standing, who)
                referrals.update_has_outcome(db, exam_id)
                said = step_sentence(step.step, str(step.date), step.outcome)
                audit.note(db, who, "follow up", exam_id, f"step {step_id}: {said} {step.note}".strip())
        return referral_of(db, exam_id)


def strike_out(clinic: Clinic, exam_id: int, step_id: int, who: str) -> Referral:
    """Undo a step. It stays in view, and counts no more."""
    with clinic.database.transaction() as db:
        step = next((one for one in referrals.steps(db, exam_id) if one["id"] == step_id), None)
        if step is None:
            raise NotFoundError("This exam's referral has no such step.")
        if not step["struck_out_by"]:
            with reassessing(db, clinic.policy, exam_id):
                referrals.strike_out(db, step_id, who)
                referrals.update_has_outcome(db, exam_id)
                audit.note(db, who, "strike out", exam_id, f"step {step_id}")
        return referral_of(db, exam_id)


def mark_patient(clinic: Clinic, number: int, mark: Mark | None, who: str) -> None:
    """Set or renew a patient's mark. None takes it off."""
    with clinic.database.transaction() as db:
        patients.get(db, number)
        if mark:
            marks.save(db, number, mark, clinic.today())
        else:
            marks.remove(db, number)
        audit.note(db, who, "mark patient", detail=f"patient {number}: {mark or 'no mark'}")


def referral_of(db: Connection, exam_id: int) -> Referral:
    exam, standing = exams.get(db, exam_id), referrals.standing(db, exam_id)
    if standing is None:
        raise NotFoundError("This exam is empty or has no patient, so it has no referral.")
    steps = {row["id"]: _recorded(row) for row in referrals.steps(db, exam_id)}
    last = referrals.last_step(db, exam_id)
    return Referral(
        **vars(standing),
        exam=exam_id,
        date=exam.date,
        state=exam.state,
        progress=progress_sentence(
            dict(steps[last]) if last else None, referred=standing.referred, has_outcome=standing.has_outcome
        ),
        steps=list(steps.values()),
    )


def of_patient(db: Connection, number: int, hidden: Collection[int] = ()) -> FollowUp:
    patients.get(db, number)
    own = [exam.id for exam in reversed(exams.of_patient(db, number))]
    shown = [referral_of(db, one) for one in own if one not in hidden and referrals.standing(db, one)]
    marked = marks.of_patient(db, number)
    return FollowUp(
        mark=marked["mark"] if marked else None,
        marked=mark_sentence(marked) if marked else None,
        next_screening=None if set(own) & set(hidden) else follow_up_lists.next_screening(db, number),
        referrals=[referral for referral in shown if referral.referred or referral.steps],
    )


def _with_its_days(clinic: Clinic, step: ReferralStep, photographed: datetime.date) -> ReferralStep:
    today = clinic.today()
    date = step.date or today
    if date < photographed:
        raise UsageError(f"{date} is before the exam, which was on {photographed}.")
    if date > today and step.step != "booked":
        raise UsageError(f"{date} is still to come, and only a booking can lie ahead.")
    if step.recall and step.recall < date:
        raise UsageError(f"The next screening cannot be before the outcome of {date}.")
    if (furthest := step.recall or date) > today + _FURTHEST_AHEAD:
        raise UsageError(f"{furthest} is more than three years ahead.")
    recall = (step.recall or recall_after_referral(date, clinic.policy)) if step.outcome else None
    return step.replace(date=date, recall=recall)


def _is_a_repeat(db: Connection, exam_id: int, step: ReferralStep, standing: referrals.Standing) -> bool:
    recorded = [row for row in referrals.steps(db, exam_id) if not row["struck_out_by"]]
    if not recorded or (step.outcome and not standing.has_outcome):
        return False
    return all(recorded[-1][name] == value for name, value in step.model_dump(mode="json").items())


def _recorded(row: sqlite3.Row) -> RecordedStep:
    sentence = step_sentence(row["step"], row["date"], row["outcome"])
    return RecordedStep.model_validate({**row, "sentence": sentence})

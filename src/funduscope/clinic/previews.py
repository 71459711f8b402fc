"""Showing what a camera's calibration or a new model would change, and accepting a calibration."""

from collections.abc import Sequence
from sqlite3 import Connection
from typing import Literal

from funduscope.clinic import blind, regrading
from funduscope.clinic.assessing import exam_of, reassessing
from funduscope.clinic.camera_records import Change, Compared, Preview
from funduscope.clinic.context import Clinic
from funduscope.clinic.roles import User
from funduscope.clinic.store import audit, cameras, exams, patients, photos
from funduscope.clinic.trials import ChangedExam, Trial, TrialResult
from funduscope.domain.grounds import URGENCY
from funduscope.errors import StoreError
from funduscope.inference.model_file import ModelFile
from funduscope.referral.assess import assess


def of_calibration(clinic: Clinic, camera: str) -> Trial:
    trial = Trial("calibration", camera)
    clinic.trials.start(trial, lambda: regrading.try_calibration(clinic, trial))
    return trial


def of_model(clinic: Clinic, model: ModelFile, camera: str | None) -> Trial:
    model.require_clinical()
    trial = Trial("model", camera)
    clinic.trials.start(trial, lambda: regrading.try_model(clinic, trial, model))
    return trial


def shown(clinic: Clinic, trial: Trial, user: User) -> Preview:
    state, compared = trial.state, None
    if state != "working" and (result := trial.result):
        with clinic.database.transaction(write=False) as db:
            hidden = blind.hidden_from(db, user)
            changes = [_change(db, one) for one in result.changes if one.id not in hidden]
            compared = Compared(
                model=result.model,
                exams=result.exams,
                own=result.own,
                proposed=result.proposed,
                changes=list(filter(None, changes)),
                notes=[*result.notes, *_warnings(result)],
                choices=_choices(db, trial, result),
            )
    return Preview(
        id=trial.id,
        of=trial.of,
        camera=trial.camera,
        state=state,
        photos=trial.photos,
        photos_done=trial.photos_done,
        problem=trial.problem,
        result=compared,
    )


def accept(clinic: Clinic, trial: Trial, choice: Literal["fitted", "model"], who: str) -> None:
    """Record the camera's check, with the calibration that was previewed or with the model's own."""
    with clinic.database.transaction() as db:
        if trial.accepted == choice:
            return
        result = trial.result
        if not (result and trial.camera and choice in _choices(db, trial, result)):
            raise StoreError("This preview does not offer that, or no longer. Check the camera again.")
        calibration, figures = (result.fitted, result.proposed) if choice == "fitted" else (None, result.own)
        assert figures
        check_id = cameras.add_check(db, trial.camera, result.model, calibration, figures, who)
        action = "apply calibration" if calibration else "check camera"
        audit.note(
            db, who, action, detail=f"check {check_id} of {trial.camera}, {result.model}: {figures.verdict}"
        )
        if calibration:
            _raise_unsigned_exams(db, clinic, result.changes, check_id, who)
    trial.accepted = choice
    clinic.pictures.forget()  # another frame of a file may now be the one to show


def _choices(db: Connection, trial: Trial, result: TrialResult) -> list[Literal["fitted", "model"]]:
    """None once the camera's check has changed, since the preview then compares with the wrong one."""
    check = cameras.check_for(db, trial.camera, result.model)
    if trial.of != "calibration" or trial.accepted or (check.id if check else None) != result.replaces:
        return []
    choices: list[Literal["fitted", "model"]] = ["fitted"] if result.fitted else []
    return choices if check and check.calibration else [*choices, "model"]


def _raise_unsigned_exams(
    db: Connection, clinic: Clinic, changes: Sequence[ChangedExam], check_id: int, who: str
) -> None:
    """An exam that was never signed takes the new findings if they call for more, and never for less."""
    label = cameras.calibrated_label(clinic.card.label, check_id)
    for change in changes:
        stored = exams.find(db, change.id)
        if stored is None or stored.versions or URGENCY[change.after] < URGENCY[change.before]:
            continue
        findings = {photo: found.replace(model=label) for photo, found in change.findings.items()}
        decision = assess(regrading.with_findings(exam_of(db, stored), findings), clinic.policy).decision
        if URGENCY[decision] > URGENCY[stored.decision]:
            with reassessing(db, clinic.policy, stored.id):
                for one in photos.of_exam(db, stored.id):
                    photo = one.photo.replace(findings=findings.get(one.id, one.photo.findings))
                    photos.save(db, one.id, one.exam_id, photo, one.why_apart)
                audit.note(
                    db, who, "recalibrate", stored.id, f"{stored.decision} to {decision}, check {check_id}"
                )


def _change(db: Connection, changed: ChangedExam) -> Change | None:
    exam = exams.find(db, changed.id)
    if not (exam and exam.patient_number):
        return None
    return Change(
        exam=exam.id,
        patient=patients.line(db, exam.patient_number),
        date=exam.date,
        state=exam.state,
        decision=exam.decision,
        before=changed.before,
        after=changed.after,
        blind_referable=changed.blind_referable,
    )


def _warnings(result: TrialResult) -> list[str]:
    before = result.own.referable.routine.count
    after = result.proposed.referable.routine.count if result.proposed else before
    return (
        [f"More referable patients would be called routine: {after}, up from {before}."]
        if after > before
        else []
    )

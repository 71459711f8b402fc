"""Grading stored photos again, with another calibration or model. Nothing here changes anything."""

import hashlib
import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from funduscope.clinic.assessing import exam_of
from funduscope.clinic.bare_photo import bare_photo
from funduscope.clinic.camera_records import Accuracy
from funduscope.clinic.cameras import findings_for
from funduscope.clinic.context import Clinic
from funduscope.clinic.store import cameras, exams, photos
from funduscope.clinic.store.cameras import CameraCalibration
from funduscope.clinic.trials import ChangedExam, Trial, TrialResult
from funduscope.clinic.validation import BlindGraded, accuracy
from funduscope.datasets.dataset import Example
from funduscope.domain.exam import Exam
from funduscope.domain.findings import Findings
from funduscope.domain.grounds import URGENCY
from funduscope.errors import DatasetError, NotFoundError
from funduscope.inference.card import Card
from funduscope.inference.model_file import ModelFile, photo_key
from funduscope.inference.networks import Examined
from funduscope.referral.assess import assess
from funduscope.screening.pool import Processes

BLIND_EXAMS, OTHER_EXAMS = 2000, 200
"""How many of the newest are graded again."""


@dataclass(frozen=True)
class _Regraded:
    row: sqlite3.Row
    label: Example
    """Its grade is None if no blind grader gave one."""
    examined: Examined
    """By the model in use, with its own calibration."""
    in_use: Findings
    """The same with its camera's."""
    is_familiar: bool
    """A model was trained or calibrated on it, so it would flatter that model."""

    @property
    def counts(self) -> bool:
        return self.label.grade is not None and not self.is_familiar


def try_calibration(clinic: Clinic, trial: Trial) -> TrialResult:
    """Fit the camera's calibration, always starting from the model's own."""
    with clinic.database.transaction(write=False) as db:
        check = cameras.check_for(db, trial.camera, clinic.card.label)
    regraded = [photo for photo, _ in _regrade(clinic, trial, clinic.fitted_to)]
    notes, fitted, proposed, changes = list(_notes(regraded)), None, None, []
    try:
        card, held_out = _fit(clinic.card, regraded)
    except DatasetError:
        notes.append(
            "There are too few blind grades yet to fit a calibration and to test it on other patients."
        )
    else:
        assert card.calibration
        fitted = CameraCalibration(calibration=card.calibration, thresholds=card.thresholds)
        proposed = _accuracy(
            regraded, [one.examined.findings_by(held_out.get(one.label.patient, card)) for one in regraded]
        )
        changes = _changes(clinic, regraded, [one.examined.findings_by(card) for one in regraded])
    own = _accuracy(regraded, [one.examined.findings for one in regraded])
    return TrialResult(
        clinic.card.label,
        _exams_in(regraded),
        own,
        proposed,
        changes,
        notes,
        fitted,
        check.id if check else None,
    )


def try_model(clinic: Clinic, trial: Trial, model: ModelFile) -> TrialResult:
    regraded, findings = [], []
    with closing(Processes(model, 1)) as pool:
        for photo, content in _regrade(
            clinic, trial, clinic.fitted_to | model.trained_on() | model.calibrated_on()
        ):
            regraded.append(photo)
            findings.append(pool.examine(content).findings)
    notes = list(_notes(regraded))
    with clinic.database.transaction(write=False) as db:
        if lapsing := cameras.calibrated_for(db, clinic.card.label):
            notes.append(
                f"With another model, the calibrations of these cameras lapse: {', '.join(lapsing)}."
            )
    own = _accuracy(regraded, [one.examined.findings for one in regraded])
    changes = _changes(clinic, regraded, findings)
    return TrialResult(
        model.card.label, _exams_in(regraded), own, _accuracy(regraded, findings), changes, notes
    )


def with_findings(exam: Exam, findings: Mapping[int, Findings]) -> Exam:
    """`findings` has new ones for some of the photos, by their id."""
    return exam.replace(
        photos=tuple(one.replace(findings=findings.get(one.id or 0, one.findings)) for one in exam.photos)
    )


def _regrade(clinic: Clinic, trial: Trial, familiar: Collection[bytes]) -> Iterator[tuple[_Regraded, bytes]]:
    """One photo at a time, so that a patient at the camera waits for no more than that."""
    with clinic.database.transaction(write=False) as db:
        rows = cameras.photos_to_preview(db, trial.camera, BLIND_EXAMS, OTHER_EXAMS)
    if not rows:
        raise NotFoundError("There is no patient's photo to try this on.")
    for row in trial.counting(rows):
        try:
            with clinic.database.transaction(write=False) as db:
                content = photos.original(db, row["id"])
        except NotFoundError:  # erased meanwhile
            continue
        examined = clinic.pool.examine(content)
        if examined.frames:
            with clinic.database.transaction(write=False) as db:
                in_use = findings_for(db, clinic.card, row["camera"], examined)
            label = Example(
                Path(str(row["id"])), "clinic", row["grade"], row["edema"], patient=str(row["patient_id"])
            )
            is_familiar = label.grade is not None and _is_among(familiar, content, examined.findings.frame)
            yield _Regraded(row, label, examined, in_use, is_familiar), content


def _is_among(keys: Collection[bytes], content: bytes, frame: int) -> bool:
    """As it came, or as an export of labels holds it."""
    files = (content, bare_photo(content, frame)[1])
    return any(photo_key(hashlib.sha256(file).hexdigest()) in keys for file in files)


def _fit(card: Card, regraded: Sequence[_Regraded]) -> tuple[Card, dict[str | None, Card]]:
    """The card that all patients give, and for each patient one that was fitted without them."""
    # SciPy's optimisers would slow the server's start.
    from funduscope.training.export.calibration import stacked
    from funduscope.training.export.held_out import held_out_cards
    from funduscope.training.export.refit import refit

    usable = [one for one in regraded if one.counts and one.examined.findings.status == "graded"]
    if not usable:
        raise DatasetError("No photo has a blind grade.")
    examples = [one.label for one in usable]
    logits = stacked([one.examined.logits for one in usable])
    fitted, held_out = refit(card, logits, examples), held_out_cards(card, logits, examples)
    return fitted, {example.patient: card for example, card in zip(examples, held_out, strict=True)}


def _accuracy(regraded: Sequence[_Regraded], findings: Sequence[Findings]) -> Accuracy:
    return accuracy(
        BlindGraded(
            one.row["patient_id"], one.row["exam_id"], one.row["eye"], bool(one.label.referable), found
        )
        for one, found in zip(regraded, findings, strict=True)
        if one.counts
    )


def _changes(
    clinic: Clinic, regraded: Sequence[_Regraded], findings: Sequence[Findings]
) -> list[ChangedExam]:
    """First those that would call for less, since a mistake there is the worst."""
    by_exam = defaultdict(list)
    for photo, found in zip(regraded, findings, strict=True):
        by_exam[photo.row["exam_id"]].append((photo, found))
    changes = []
    for exam_id, pairs in by_exam.items():
        with clinic.database.transaction(write=False) as db:
            if not (stored := exams.find(db, exam_id)):
                continue
            exam = exam_of(db, stored).replace(readings=())
        now = {photo.row["id"]: photo.in_use for photo, _ in pairs}
        then = {photo.row["id"]: found for photo, found in pairs}
        before, after = (assess(with_findings(exam, one), clinic.policy).decision for one in (now, then))
        said = [photo.label.referable for photo, _ in pairs if photo.label.grade is not None]
        if before != after:
            changes.append(ChangedExam(exam_id, before, after, any(said) if said else None, then))
    return sorted(
        changes, key=lambda one: (URGENCY[one.after] > URGENCY[one.before], not one.blind_referable)
    )


def _exams_in(regraded: Sequence[_Regraded]) -> int:
    return len({photo.row["exam_id"] for photo in regraded})


def _notes(regraded: Sequence[_Regraded]) -> Iterator[str]:
    if familiar := sum(photo.is_familiar for photo in regraded):
        yield f"Photos left out of the figures, since a model was trained or calibrated on them: {familiar}."

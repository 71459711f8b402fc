"""Version 1's photos and assessments, which held sentences where there are now codes."""

import datetime
import io
from collections.abc import Sequence
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any, TypeAlias

from PIL import Image

from funduscope.clinic.worded import WordedAssessment
from funduscope.clinic.wording import word_assessment
from funduscope.datasets.names import read_path
from funduscope.domain.assessment import Assessment, EyeAssessment
from funduscope.domain.exam import Exam
from funduscope.domain.findings import Fault, Findings, Modality, Prediction, Quality, Risk
from funduscope.domain.flags import Flag
from funduscope.domain.grounds import Ground
from funduscope.domain.history import History
from funduscope.domain.patient import Patient, PatientId, Person
from funduscope.domain.photo import FiledPhoto, Filing
from funduscope.domain.scales import Eye
from funduscope.domain.statements import Statement
from funduscope.domain.tags import Tags
from funduscope.imaging.formats import extension_of

Old: TypeAlias = dict[str, Any]

_CAUSES: dict[str, Modality | Fault] = {
    "is blurred": "blur",
    "too dark": "dark",
    "glare": "glare",
    "Lashes": "lashes",
    "hazy": "haze",
    "pixels wide": "too_small",
    "a grey or single-colour": "grey",
    "wide-field": "wide_field",
    "outer eye": "outer_eye",
    "red-free": "red_free",
    "angiogram": "angiogram",
    "OCT": "oct",
}
_RISKS: dict[str, Risk] = {"routine": "low", "retake": "unknown", "refer": "referable", "urgent": "urgent"}
_NUMBERS = ("status", "grade", "edema", "severity", "p_referable", "decision", "days", "due")


def patient_id(label: str, paths: Sequence[str]) -> PatientId:
    """The watched folder put a photo's folders before its id. They are now its issuer, or its date."""
    folder, _, rest = label.rpartition("/")
    if folder and any(path.startswith(f"{folder}/") for path in paths):
        in_that_folder = read_path(PurePosixPath(folder, "17_left.jpg")).patient
        return PatientId(id=rest, issuer=in_that_folder.issuer if in_that_folder else folder)
    return PatientId(id=label)


def tags_and_frames(content: bytes) -> tuple[Tags, int]:
    """Version 1 kept few of a DICOM file's tags, but it kept the file."""
    with suppress(Exception):  # a file that could not be read then
        if extension_of(content) == ".dcm":
            from funduscope.imaging.dicom_header import parsed
            from funduscope.imaging.tags import dicom_tags

            with parsed(io.BytesIO(content)) as dataset:
                return dicom_tags(dataset), int(dataset.get("NumberOfFrames") or 1)
        return Tags(), getattr(Image.open(io.BytesIO(content)), "n_frames", 1)
    return Tags(), 1


def filed_photo(old: Old, tags: Tags, patient: PatientId | None, date: datetime.date) -> FiledPhoto:
    clues, person = read_path(PurePosixPath(old["path"] or "")), Person(name=old["name"])
    if patient and tags.patient and patient.may_be(tags.patient):
        person = tags.person.replace(name=old["name"])
    named = (tags.patient, clues.patient, *clues.candidates)
    return FiledPhoto(
        findings=_findings(old),
        tags=tags,
        clues=clues,
        stated=Statement(patient=patient, person=Person(name=old["name"]), eye=old["eye"]),
        filing=Filing(
            patient=patient,
            person=person,
            eye=old["eye"],
            date=date,
            date_source="received",
            candidates=() if patient else tuple(filter(None, named)),
        ),
        path=old["path"],
        sha256=old["sha256"],
    )


def _findings(old: Old) -> Findings:
    status, reason, prediction = old["status"], old["reason"], None
    if old["severity"] is not None:
        prediction = Prediction(
            probabilities=old["probabilities"] or (),
            severity=old["severity"],
            grade=old["grade"] or 0,  # that of an ungradable photo is never shown
            edema=old["edema"],
            p_referable=old["p_referable"],
        )
    causes = (cause for words, cause in _CAUSES.items() if words in reason)
    quality = Quality(
        status=status,
        cause=next(causes, None) if status in ("ungradable", "not_fundus") else None,
        tagged="is tagged as" in reason,
        error=reason if status == "unreadable" else None,
        p_ungradable=old["p_ungradable"],
        apparent_eye=old["apparent_eye"],
    )
    return Findings(model=old["model"], quality=quality, prediction=prediction, risk=_RISKS[old["decision"]])


def assessment(
    old: Old, patient: PatientId | None, photos: Sequence[FiledPhoto], by_grader: Sequence[Eye]
) -> tuple[Assessment, WordedAssessment]:
    """The same decision in the same words. No rule is applied again."""

    def verdict(part: Old) -> Old:
        ground = Ground(
            code="recorded", decision=part["decision"], days=part["days"], sentence=part["reason"]
        )
        return {name: part[name] for name in _NUMBERS} | {"grounds": (ground,)}

    history = History.model_validate(old["history"])
    eyes = [
        EyeAssessment(
            **verdict(eye),
            eye=eye["eye"],
            photos=tuple(photo for photo in photos if photo.eye == eye["eye"]),
            label=eye["code"],
            by_grader=eye["eye"] in by_grader,
        )
        for eye in old["eyes"]
    ]
    whole = Assessment(
        **verdict(old),
        exam=Exam(
            patient=Patient(id=patient, person=Person(name=old["name"])) if patient else None,
            date=old["date"],
            photos=tuple(photos),
            history=history,
        ),
        eyes=tuple(eyes),
        history=history,
        flags=tuple(Flag(code="recorded", sentence=note) for note in old["notes"]),
        policy=old["policy"],
    )
    worded = word_assessment(whole).model_dump() | {"patient": old["patient"], "name": old["name"]}
    for new_eye, old_eye in zip(worded["eyes"], old["eyes"], strict=True):
        pairs = zip(new_eye["photos"], old_eye["photos"], strict=True)
        new_eye["photos"] = [new_photo | old_photo for new_photo, old_photo in pairs]
    return whole, WordedAssessment.model_validate(worded)

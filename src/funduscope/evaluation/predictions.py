"""A set's labels beside a model's findings, or another tool's answers: a row for each photo."""

import datetime
import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from funduscope.api.screener import Screener
from funduscope.datasets.dataset import Example
from funduscope.datasets.names import read_path
from funduscope.domain.findings import Findings
from funduscope.domain.patient import PatientId
from funduscope.domain.photo import FiledPhoto, Filing
from funduscope.domain.scales import OTHER_FINDINGS, Scale, grade_names
from funduscope.domain.statements import Statement
from funduscope.domain.tags import Tags
from funduscope.evaluation.answer import Answer
from funduscope.evaluation.answers import Answers
from funduscope.evaluation.units import gather_by
from funduscope.inference.card import Card
from funduscope.inference.model_file import ModelFile, photo_key
from funduscope.inference.networks import Examined
from funduscope.progress import SILENT, Progress
from funduscope.screening.batch import examine_all
from funduscope.screening.filing import file_photo
from funduscope.screening.inputs import common_folder

_NUMBERS = ("grade", "edema", "severity", "p_referable")


def predict(
    examples: Sequence[Example], screener: Screener, workers: int | None = None, progress: Progress = SILENT
) -> pd.DataFrame:
    """Grade the photos, and decide each alone. `model_*` is what the grader said even of a refused one."""
    stream = examine_all(screener.networks, [example.path for example in examples], workers)
    return tabulate(examples, progress.track(stream, len(examples), "Grading"), screener.model)


def tabulate(examples: Sequence[Example], examined: Iterable[Examined], model: ModelFile) -> pd.DataFrame:
    """The same table, of photos that the model has examined."""
    trained_on, calibrated_on = model.trained_on(), model.calibrated_on()
    today, root, rows = datetime.date.today(), _root(examples), []
    for photo, example in zip(examined, examples, strict=True):
        key = photo.sha256 and photo_key(photo.sha256)
        rows.append(
            _labels(example, _filed(example, photo.findings, photo.tags, photo.sha256, today, root))
            | _findings(photo.findings, model.card)
            | {"trained_on": key in trained_on, "calibrated_on": key in calibrated_on}
        )
    return _table(rows, model.card.scale)


def answered(examples: Sequence[Example], answers: Answers) -> pd.DataFrame:
    """The same table for another tool. A photo without an answer is one that it refused."""
    today, root, rows = datetime.date.today(), _root(examples), []
    for example in examples:
        answer = answers.by_photo.get(example.path, Answer())
        photo = _filed(example, answer.findings(answers.scale), Tags(), _digest(example.path), today, root)
        rows.append(
            _labels(example, photo) | answer.columns() | {"trained_on": False, "calibrated_on": False}
        )
    return _table(rows, examples[0].scale)


def answered_like(photos: pd.DataFrame, answers: Answers, scale: Scale) -> pd.DataFrame:
    """The same for an evaluation's photos, with its labels."""
    filing, rows = Filing(date=datetime.date.today()), []
    for row in photos.filter(regex="^(path|sha256|group|true_.*)$").to_dict("records"):
        answer = answers.by_photo.get(Path(row["path"]), Answer())
        photo = FiledPhoto(findings=answer.findings(answers.scale), filing=filing)
        rows.append(row | answer.columns() | {"photo": photo})
    return _table(rows, scale)


def _digest(path: Path) -> str | None:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None


def _place(example: Example) -> Path:
    """A class folder is no part of a patient's id, since one patient's eyes may lie in two."""
    return Path(
        *(part for part in example.path.absolute().parts if part != example.columns.get("class_folder"))
    )


def _root(examples: Sequence[Example]) -> Path | None:
    return common_folder(_place(example).parent for example in examples)


def _filed(
    example: Example,
    findings: Findings,
    tags: Tags,
    sha256: str | None,
    today: datetime.date,
    root: Path | None,
) -> FiledPhoto:
    """As a batch files it, except that the table's word stands even against the file's own."""
    columns = example.columns
    clues = read_path(_place(example), root)
    stated = Statement(
        patient=PatientId.read(example.patient) if columns.get("patient") else None,
        eye=example.eye if columns.get("eye") else None,
        date=example.date,
        confirmed=bool(columns.get("patient")),
    )
    return FiledPhoto(
        findings=findings,
        tags=tags,
        clues=clues,
        stated=stated,
        filing=file_photo(tags, clues, stated, today),
        path=str(example.path),
        sha256=sha256,
    )


def _labels(example: Example, photo: FiledPhoto) -> dict[str, Any]:
    patient = photo.filing.patient.id if photo.filing.patient else example.patient
    return {
        **{f"column_{name}": cell for name, cell in example.columns.items()},
        "photo": photo,
        "path": photo.path,
        "sha256": photo.sha256,
        "dataset": example.dataset,
        "patient": patient,
        "eye": photo.eye,
        "group": "/".join(replace(example, patient=patient).group),
        "true_grade": example.grade,
        "true_edema": example.edema,
        "true_referable": example.referable,
        "true_severe": example.severe,
        "true_sight_threatening": example.sight_threatening,
        "true_urgent": example.urgent,
        **{f"true_{finding}": present for finding, present in example.other.items()},
    }


def _findings(findings: Findings, card: Card) -> dict[str, Any]:
    row = {name: getattr(findings, name) for name in _NUMBERS} | {
        "p_ungradable": findings.quality.p_ungradable
    }
    if findings.prediction:
        row |= {f"model_{name}": getattr(findings.prediction, name) for name in _NUMBERS}
        row |= {f"p{grade}": chance for grade, chance in enumerate(findings.prediction.probabilities)}
    if findings.other is not None:
        row |= {f"model_{finding}": finding in findings.other for finding in card.other_findings}
    return row


def _table(rows: Iterable[dict[str, Any]], scale: Scale) -> pd.DataFrame:
    """Labels and answers become floats, in which NaN is unknown."""
    table = pd.DataFrame(rows)
    numbers = [*_NUMBERS, *(f"model_{name}" for name in _NUMBERS)]
    numbers += [f"p{grade}" for grade in range(len(grade_names(scale)))]
    numbers += [
        name for name in table if name.startswith("true_") or name.removeprefix("model_") in OTHER_FINDINGS
    ]
    qualities = [photo.findings.quality for photo in table["photo"]]
    table = table.assign(
        **{name: table[name].astype(float) if name in table else np.nan for name in numbers},
        status=[quality.status for quality in qualities],
        thumbnail=["thumbnail" in quality.limits for quality in qualities],
    )
    return gather_by(table, "photo")

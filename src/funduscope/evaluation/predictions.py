"""A model's results beside a set's labels, for photos, eyes or patients."""

import datetime
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

import pandas as pd

from funduscope.api.screener import Screener
from funduscope.datasets.dataset import Example
from funduscope.datasets.labels import GRADES
from funduscope.datasets.table import normal
from funduscope.domain.result import COLUMNS, URGENCY, Result
from funduscope.errors import DatasetError
from funduscope.inference.model_file import photo_key
from funduscope.progress import SILENT, Progress
from funduscope.referral.exam import assess_eye
from funduscope.referral.policy import load_policy
from funduscope.screening.batch import grade_stream

Per: TypeAlias = Literal["photo", "eye", "patient"]
NUMBERS = (
    "true_grade",
    "true_edema",
    "true_referable",
    "model_grade",
    "model_edema",
    "model_severity",
    "model_p_referable",
)


def predict(
    examples: Sequence[Example], screener: Screener, workers: int | None = None, progress: Progress = SILENT
) -> pd.DataFrame:
    """One row a photo. `model_*` is what the grader said even where the gate refused the photo."""
    seen = screener.model.trained_on()
    results = progress.track(
        grade_stream(screener, [example.path for example in examples], workers=workers),
        len(examples),
        "Grading",
    )
    rows = []
    for result, example in zip(results, examples, strict=True):
        findings = result.findings and result.findings.prediction
        row: dict[str, Any] = {
            **{f"column_{name}": cell for name, cell in example.columns.items()},
            **result.model_dump(include={*COLUMNS, "sha256", "p_ungradable"} - {"reason", "model"}),
            "dataset": example.dataset,
            "patient": example.patient,
            "eye": example.eye,
            "group": "/".join(example.group),
            "owner": _owner(example),
            "trained_on": bool(result.sha256 and photo_key(result.sha256) in seen),
            "true_grade": example.grade,
            "true_edema": example.edema,
            "true_referable": example.referable,
            "referred": result.referred,
            "result": result,
        }
        if findings:
            row |= {
                f"model_{name}": getattr(findings, name)
                for name in ("grade", "edema", "severity", "p_referable")
            }
            row |= {f"p{grade}": chance for grade, chance in enumerate(findings.probabilities)}
        rows.append(row)
    table = pd.DataFrame(rows)
    numbers = [*NUMBERS, *(f"p{grade}" for grade in range(screener.card.grades))]
    return table.assign(
        **{name: table[name].astype(float) if name in table else float("nan") for name in numbers}
    )


def _owner(example: Example) -> str:
    """As in `grade`, an id from a file name holds only within its folder. Class folders do not count."""
    folders = [] if example.columns.get("patient") else example.path.parent.parts
    return "/".join([*example.group, *(folder for folder in folders if normal(folder) not in GRADES)])


def gather_by(table: pd.DataFrame, per: Per) -> pd.DataFrame:
    """An eye or patient takes the worst finding of its photos. A photo of unknown owner stays alone."""
    if per == "photo":
        return table
    if table["patient"].isna().all():
        raise DatasetError(f"The set names no patients, so it cannot be evaluated per {per}.")
    policy, today = load_policy(), datetime.date.today()

    def eye(photos: pd.DataFrame) -> dict[str, Any]:
        results: list[Result] = list(photos["result"])
        assessed = assess_eye(None, results, policy, today, closed=False)
        graded = photos[photos["status"] == "graded"]
        return _worst(photos, graded if len(graded) else photos) | {
            "status": assessed.status,
            "decision": assessed.decision,
        }

    def patient(eyes: pd.DataFrame) -> dict[str, Any]:
        status = "graded" if (eyes["status"] == "graded").all() else "ungradable"
        return _worst(eyes, eyes) | {
            "status": status,
            "decision": max(eyes["decision"], key=URGENCY.__getitem__),
            "eye": None,
            "eyes": len(eyes),
        }

    eyes = pd.DataFrame(
        [
            eye(photos)
            for _, photos in table.groupby(["owner", table["eye"].fillna(table["path"])], sort=False)
        ]
    )
    return (
        eyes
        if per == "eye"
        else pd.DataFrame([patient(both) for _, both in eyes.groupby("owner", sort=False)])
    )


def _worst(parts: pd.DataFrame, trusted: pd.DataFrame) -> dict[str, Any]:
    row: dict[str, Any] = trusted.iloc[int(trusted["model_severity"].fillna(-1).argmax())].to_dict()
    for name in (*NUMBERS, "grade", "edema", "severity", "p_referable"):
        row[name] = (parts if name.startswith("true") else trusted)[name].astype(float).max()
    if (
        row["true_referable"] == 0 and parts["true_referable"].isna().any()
    ):  # the unlabelled one may be diseased
        row["true_referable"] = row["true_grade"] = float("nan")
    for name in parts.columns[parts.columns.str.startswith("column_")]:
        row[name] = row[name] if parts[name].nunique() < 2 else "(mixed)"
    return row | {
        "path": "; ".join(parts["path"]),
        "referred": bool(parts["referred"].any()),
        "sha256": min(parts["sha256"].fillna("")),
    }

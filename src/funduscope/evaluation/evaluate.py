"""From a table of predictions to an evaluation: what counts, what is said of it, and its figures."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from funduscope.datasets.table import normal
from funduscope.domain.scales import Scale, grade_names
from funduscope.errors import UsageError
from funduscope.evaluation.figures import over_folds, summarise
from funduscope.evaluation.report import FORMAT, Evaluation, counted
from funduscope.evaluation.units import Per, Rules, gather_by, refuse_without_patients
from funduscope.referral.policy import Policy, load_policy

OWN_COLUMNS = ("dataset", "patient", "eye")
"""Those that `by` can name in any set."""
_MAX_GROUPS = 50
_MANY_REFUSED = 0.1
_MET = {"trained_on": "trained", "calibrated_on": "calibrated"}
_FIRST_COLUMNS = (
    *("path", "dataset", "patient", "eye", "status", "true_grade", "grade", "true_edema", "edema"),
    *("true_referable", "p_referable", "decision"),
)


@dataclass(frozen=True)
class EvaluationSettings:
    """What is to be reported. The defaults are those of a training run's own report."""

    per: Per = "photo"
    by: Sequence[str] = ()
    prevalence: float | None = None
    policy: Policy = field(default_factory=load_policy)
    thumbnails_clear: bool | None = None
    """None lets thumbnails clear an eye if most photos are thumbnails."""
    count_although: Sequence[str] = ()
    """Of `trained_on` and `calibrated_on`, those whose photos count all the same."""
    compare_grades: bool = True
    """False where the answers are on another scale than the labels, so that only referral is measured."""


def evaluation_of(
    table: pd.DataFrame, scale: Scale, heading: Mapping[str, Any], settings: EvaluationSettings | None = None
) -> Evaluation:
    """Decide the photos, and measure them.

    Args:
        table: From `predict`. A column `fold` adds the mean and deviation over folds.
        scale: That of the labels.
        heading: The `model`, `dataset`, `split`, any `notes` on the data, and any `cautions` on the figures.
        settings: What is to be reported.
    """
    settings = settings or EvaluationSettings()
    refuse_without_patients(table, settings.per)
    clear = settings.thumbnails_clear
    rules = Rules(settings.policy, bool(table["thumbnail"].mean() > 0.5) if clear is None else clear)
    table, met_notes = _without_photos_met(table, settings.count_although)
    photos = gather_by(table, "photo", rules)
    units = counted(photos) if settings.per == "photo" else gather_by(counted(table), settings.per, rules)
    names = grade_names(scale) if settings.compare_grades else ()
    cautions = [*heading.get("cautions", ()), *_notes(counted(photos), units, rules), *met_notes]
    metrics = {
        "format": FORMAT,
        **heading,
        "notes": [*heading.get("notes", ()), *cautions],
        "cautions": cautions,
        "scale": scale,
        "per": settings.per,
        "policy": rules.policy.name,
        "thumbnails_cleared": rules.thumbnails_clear and bool(table["thumbnail"].any()),
        "prevalence": settings.prevalence,
        "unreadable": int((counted(photos)["status"] == "unreadable").sum()),
        **summarise(units, names, settings.prevalence),
        "by": {
            column: {value: summarise(rows, names, settings.prevalence) for value, rows in _by(units, column)}
            for column in map(normal, settings.by)
        },
    }
    if folds := over_folds(units, names):
        metrics["folds"] = folds
    return Evaluation(metrics, _listed(photos if settings.per == "photo" else units), _listed(photos))


def write_report(
    table: pd.DataFrame,
    scale: Scale,
    heading: Mapping[str, Any],
    folder: Path,
    settings: EvaluationSettings | None = None,
    curves: bytes | None = None,
) -> Evaluation:
    """`evaluation_of` the table, saved with a PNG of the training's `curves`."""
    evaluation = evaluation_of(table, scale, heading, settings)
    evaluation.write(folder, curves)
    return evaluation


def _without_photos_met(table: pd.DataFrame, count_although: Sequence[str]) -> tuple[pd.DataFrame, list[str]]:
    """Photos that the model was trained or calibrated on do not count, unless there are no others."""
    left_out = table[[column for column in _MET if column not in count_although]].any(axis=1)
    counts = ~left_out | left_out.all()
    notes = [
        f"The model was {verb} on {table[column].sum()} of these photos. "
        + (
            "They are counted, so the figures flatter it."
            if (table[column] & counts).any()
            else "No figure counts them."
        )
        for column, verb in _MET.items()
        if table[column].any()
    ]
    return table.assign(counted=counts), notes


def _notes(photos: pd.DataFrame, units: pd.DataFrame, rules: Rules) -> Iterator[str]:
    if unreadable := (photos["status"] == "unreadable").sum():
        yield f"{unreadable} photos could not be read; they count as refusals."
    if (refused := photos["status"] != "graded").mean() > _MANY_REFUSED:
        yield (
            f"{refused.sum()} of {len(photos)} photos were refused. They count as referrals, which flatters "
            "sensitivity; the report also gives it for gradable photos alone."
        )
    if "eyes" in units and (halves := (units["eyes"] < 2).sum()):
        yield f"{halves} patients have one eye in the set and are judged on it. A clinic refers them."
    if "eyes" in units and (nobodies := units["patient"].isna().sum()):
        yield f"{nobodies} photos name no patient, and each counts as one."
    if (thumbnails := photos["thumbnail"].sum()) and rules.thumbnails_clear:
        yield (
            f"{thumbnails} photos are thumbnails. The rule that a thumbnail clears no eye is off, so these "
            "decisions measure the grader. A clinic would not call such a photo routine."
        )
    elif thumbnails:
        yield (
            f"{thumbnails} photos are thumbnails, which can refer but never clear an eye. They count as "
            "retakes unless they refer. That raises sensitivity and lowers specificity, and leaves QWK and "
            "AUC as they are. To measure the grader on such copies, give --clear-thumbnails."
        )


def _by(units: pd.DataFrame, column: str) -> Any:
    groups = units.groupby(units[column if column in OWN_COLUMNS else f"column_{column}"].fillna(""))
    if groups.ngroups > _MAX_GROUPS:
        raise UsageError(f"The column {column!r} has {groups.ngroups} values; the limit is {_MAX_GROUPS}.")
    return groups


def _listed(rows: pd.DataFrame) -> pd.DataFrame:
    """The columns that a user sees. Those of the label table stay out, since they may name people."""
    rest = [
        name for name in rows if name not in (*_FIRST_COLUMNS, "photo") and not name.startswith("column_")
    ]
    return rows[[*_FIRST_COLUMNS, *rest]].reset_index(drop=True)

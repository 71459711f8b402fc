from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from funduscope.cli import options

if TYPE_CHECKING:
    from funduscope.inference.card import Thresholds

_PATIENTS = {
    "referable": "Referable",
    "others": "Not referable",
    "sight_threatening": "Sight-threatening",
    "urgent": "Grade 4",
}


def calibrate(
    dataset: options.Dataset,
    output: options.ModelOutput,
    model: options.Model = None,
    sensitivity: Annotated[
        float, Option(min=0.5, max=1, help="The share of referable patients that must not be routine.")
    ] = 0.95,
) -> None:
    """Fit a model's calibration and thresholds to your own photos, and show what that changes."""
    from funduscope.cli.terminal import Terminal, printable, show_table
    from funduscope.datasets.load import load_dataset
    from funduscope.inference.model_file import ModelFile
    from funduscope.training.export.held_out import FOLDS
    from funduscope.training.export.recalibration import recalibrate

    options.refuse_overwriting(output, model, dataset)
    old = ModelFile.open(model)
    done = recalibrate(old, load_dataset(dataset), sensitivity, Terminal())
    done.model.save(output)

    before, after = _thresholds(old.card.thresholds), _thresholds(done.model.card.thresholds)
    show_table(
        ("threshold", "before", "after"),
        [{"threshold": name, "before": before[name], "after": after[name]} for name in before],
    )
    typer.echo(
        "A threshold gets laxer only as far as the lower end of its sensitivity's 95% interval allows.\n"
    )
    show_table(("patients", "n", "decision", "before", "after"), list(_shares(done.before, done.after)))
    typer.echo(
        f"Retakes and refusals count as referred. After: on {FOLDS} held-out folds. "
        "In brackets: 95% intervals."
        if done.after
        else "Too few patients to measure the change on held-out folds. Evaluate it on other photos first."
    )
    for line in (*done.notes, f"{done.model.card.label}: {output}"):
        typer.echo(printable(line))


def _thresholds(thresholds: "Thresholds") -> dict[str, str]:
    values = thresholds.model_dump(exclude={"grade_cuts", "borderline"})
    if thresholds.borderline:
        values |= {f"borderline.{name}": value for name, value in thresholds.borderline}
    shown = {name: f"{value:.3g}" for name, value in values.items()}
    if thresholds.grade_cuts:
        shown["grade_cuts"] = ", ".join(f"{cut:.3g}" for cut in thresholds.grade_cuts)
    return shown


def _figures(summary: Mapping[str, Any]) -> dict[tuple[str, str], Mapping[str, Any]]:
    zones = {
        (patients, decision): summary["zones"][kind][decision]
        for kind, patients in _PATIENTS.items()
        for decision in ("routine", "borderline", "referred")
    }
    return zones | {(_PATIENTS["urgent"], "urgent"): summary["sensitivity"]["urgent"]}


def _shares(before: Mapping[str, Any], after: Mapping[str, Any] | None) -> Iterator[dict[str, Any]]:
    def share(figure: Mapping[str, float]) -> str:
        return f"{figure['value']:.1%} ({figure['low']:.1%} to {figure['high']:.1%})"

    for (patients, decision), figure in _figures(before).items():
        if figure["n"]:
            yield {
                "patients": patients,
                "n": figure["n"],
                "decision": decision,
                "before": share(figure),
                "after": share(_figures(after)[patients, decision]) if after else None,
            }

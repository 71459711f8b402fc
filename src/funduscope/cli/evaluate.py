from typing import Annotated

import typer
from typer import Option

from funduscope.cli import options


def evaluate(
    dataset: options.Dataset,
    output: options.Folder,
    model: options.Model = None,
    split: Annotated[
        str | None,
        Option(metavar="S", help="train, val, test or all. By default test, if the set has splits."),
    ] = None,
    per: options.Per = "photo",
    by: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Also report each value of this column.")
    ] = None,
    prevalence: Annotated[
        float | None, Option(min=1e-4, max=0.9999, help="Give PPV and NPV at this prevalence.")
    ] = None,
    workers: options.Workers = None,
) -> None:
    """Measure a model on labelled photos."""
    from funduscope.api.screener import Screener
    from funduscope.cli.terminal import Terminal, show_figures
    from funduscope.datasets.load import load_dataset
    from funduscope.evaluation.evaluate import EvaluationSettings, evaluate

    options.refuse_overwriting(output / "predictions.csv", dataset)
    terminal = Terminal()
    summary = evaluate(
        load_dataset(dataset),
        Screener(model),
        output,
        EvaluationSettings(split, per, by or (), prevalence),
        workers,
        terminal,
    )
    show_figures(summary)
    for line in (*summary["notes"], f"Report: {output / 'report.html'}"):
        terminal.say(line)
    raise typer.Exit(1 if summary["unreadable"] else 0)

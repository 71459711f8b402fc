from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from funduscope.cli import options
from funduscope.cli.research import Scale, show_figures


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
    policy: options.Policy = "ico-high",
    predictions: Annotated[
        Path | None,
        Option(
            metavar="FILE", help="In place of a model, another tool's answers: image, grade, p_referable."
        ),
    ] = None,
    scale: Scale = None,
    clear_thumbnails: Annotated[
        bool, Option("--clear-thumbnails", help="Let a thumbnail clear an eye, as it never does in a clinic.")
    ] = False,
    workers: options.Workers = None,
) -> None:
    """Measure a model, or another tool's answers, on labelled photos."""
    from funduscope.cli.terminal import Terminal
    from funduscope.evaluation.api import evaluate

    terminal = Terminal()
    metrics = evaluate(
        dataset,
        model,
        output,
        predictions=predictions,
        split=split,
        per=per,
        by=by or (),
        policy=policy,
        prevalence=prevalence,
        scale=scale,
        clear_thumbnails=clear_thumbnails,
        workers=workers,
        progress=terminal,
    ).metrics
    show_figures(metrics)
    terminal.say(f"Report: {output / 'report.html'}")
    raise typer.Exit(1 if metrics["unreadable"] else 0)

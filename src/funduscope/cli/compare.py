from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from funduscope.cli import options
from funduscope.cli.research import Scale


def compare(
    runs: Annotated[
        list[Path],
        Argument(metavar="RUN...", help="Run folders, outputs of `evaluate`, or other tools' predictions."),
    ],
    output: options.Folder = Path("comparison"),
    labels: Annotated[
        Path | None,
        Option(
            metavar="DATASET", help="Scores other tools' predictions. By default, the first run's labels."
        ),
    ] = None,
    scale: Scale = None,
) -> None:
    """Compare models on the test photos they share, with paired intervals and p-values."""
    from funduscope.cli.terminal import printable
    from funduscope.evaluation.compare import compare

    for line in compare(runs, output, labels=labels, scale=scale).markdown().splitlines():
        typer.echo(printable(line))
    typer.echo(f"CSV, Markdown, LaTeX and plots: {output}", err=True)

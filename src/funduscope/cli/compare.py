from pathlib import Path
from typing import Annotated

import typer
from typer import Argument

from funduscope.cli import options


def compare(
    runs: Annotated[list[Path], Argument(metavar="RUN...", help="Run folders, or outputs of `evaluate`.")],
    output: options.Folder = Path("comparison"),
) -> None:
    """Compare runs on the test photos they share, with paired intervals."""
    from funduscope.evaluation.compare import compare

    typer.echo(compare(runs, output))
    typer.echo(f"CSV, Markdown, LaTeX and plots: {output}", err=True)

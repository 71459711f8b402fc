from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from funduscope.cli import options

Run = Annotated[Path, Argument(metavar="RUN", help="A run folder, or `bundled`.")]


def run_folder(run: Path) -> Path | None:
    return None if run == Path("bundled") else run


def explain(
    run: Run,
    paths: options.Photos,
    output: options.Folder,
    grade: Annotated[
        int | None, Option(metavar="N", help="By default, the grade that the model gives.")
    ] = None,
) -> None:
    """Draw Grad-CAM for a grade, and a capsule network's activations."""
    from funduscope.cli.terminal import Terminal
    from funduscope.screening.inputs import find_photos
    from funduscope.training.explain import explain

    terminal, photos = Terminal(), find_photos(paths).photos
    explained = terminal.track(explain(run_folder(run), photos, grade, output), len(photos), "Explaining")
    failures = [f"{photo}: {cause}" for photo, cause in explained if cause]
    for line in (*failures, f"{len(photos) - len(failures)} photos explained in {output}"):
        terminal.say(line)
    raise typer.Exit(1 if failures else 0)

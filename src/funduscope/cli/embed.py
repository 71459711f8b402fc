from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from funduscope.cli import options
from funduscope.cli.explain import Run, run_folder
from funduscope.errors import UsageError


def embed(
    run: Run,
    paths: options.Photos,
    output: Annotated[
        Path, Option("--output", "-o", metavar="FILE", dir_okay=False, help="The CSV file to write.")
    ],
) -> None:
    """Export each photo's pooled features, as a network's trunk gives them."""
    from funduscope.cli.terminal import Terminal
    from funduscope.reports.tables import write_table
    from funduscope.screening.inputs import find_photos
    from funduscope.training.embeddings import embed

    if output.suffix.lower() != ".csv":
        raise UsageError(f"The output must be a file that ends in .csv, not {output.name!r}.")
    if output.exists() and not output.read_bytes().startswith(b"image,error"):
        raise UsageError(f"{output} is in the way and holds no embeddings; name another output.")
    terminal = Terminal()
    table = embed(run_folder(run), find_photos(paths).photos, terminal)
    write_table(output, list(table), table.round(6).to_dict("records"))
    unread = int((table["error"] != "").sum())
    terminal.say(
        f"{len(table) - unread} photos with {table.shape[1] - 2} numbers each, {unread} unreadable: {output}"
    )
    raise typer.Exit(1 if unread else 0)

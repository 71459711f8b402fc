from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from funduscope.cli import options
from funduscope.cli.explain import Run, run_folder
from funduscope.cli.research import Scale
from funduscope.errors import UsageError


def embed(
    run: Run,
    paths: Annotated[list[Path], Argument(metavar="PATH...", help="Photos, folders, or label tables.")],
    output: Annotated[
        Path, Option("--output", "-o", metavar="FILE", dir_okay=False, help="The CSV file to write.")
    ],
    scale: Scale = None,
) -> None:
    """Export each photo's pooled features, as a network's trunk gives them."""
    from funduscope.cli.terminal import Terminal
    from funduscope.reports.tables import write_table
    from funduscope.training.embeddings import embed

    if output.suffix.lower() != ".csv":
        raise UsageError(f"The output must be a file that ends in .csv, not {output.name!r}.")
    options.refuse_overwriting(output, *paths)
    if output.exists() and not output.read_bytes().startswith(b"image,error"):
        raise UsageError(f"{output} is in the way and holds no embeddings; name another output.")
    terminal = Terminal()
    table = embed(paths, run_folder(run), scale=scale, progress=terminal)
    write_table(output, list(table), table.round(6).to_dict("records"))
    unread = int((table["error"] != "").sum())
    numbers = table.filter(regex=r"^e\d").shape[1]
    terminal.say(f"{len(table) - unread} photos with {numbers} numbers each, {unread} unreadable: {output}")
    raise typer.Exit(1 if unread else 0)

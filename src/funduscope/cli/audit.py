import json
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from funduscope.cli import options
from funduscope.cli.research import Scale

_SHOWN = 10


def audit(
    dataset: options.Dataset,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="DIR", file_okay=False, help="Write the full lists, and plots."),
    ] = None,
    scale: Scale = None,
) -> None:
    """Count a set's classes and sizes, and find duplicates and leaks. Exits with 1 on a leak."""
    from funduscope.cli.terminal import Terminal, printable, show_table
    from funduscope.datasets.audit import audit
    from funduscope.datasets.load import load_dataset
    from funduscope.files import write_file

    terminal, labelled = Terminal(), load_dataset(dataset, scale)
    found = audit(labelled, terminal)
    if output:
        write_file(output / "audit.json", json.dumps(found, indent=1))
        if find_spec("matplotlib"):
            from funduscope.evaluation import plots

            plots.save(plots.classes_plot(found["counts"]), output / "classes")
            plots.save(plots.sizes_plot(found["sizes"]), output / "sizes")
        else:
            terminal.say('The plots need the `evaluate` extra: pip install ".[evaluate]"')
    typer.echo(
        printable(
            f"{found['dataset']}: {found['photos']} photos, {found['patients']} known patients. "
            "Photos by grade:"
        )
    )
    grades = sorted({grade for counts in found["counts"].values() for grade in counts})
    show_table(
        ["split", *grades],
        [
            {"split": split, **{grade: counts[grade] for grade in grades}}
            for split, counts in found["counts"].items()
        ],
    )
    for name, bins in found["histograms"].items():
        typer.echo(f"\n{name.capitalize()}")
        for label, count in bins.items():
            typer.echo(f"  {label:>11} {count:>6} {'#' * round(40 * count / max(bins.values()))}")
    typer.echo()
    for kind, items in found["problems"].items():
        typer.echo(f"{kind.replace('_', ' ').capitalize()}: {len(items)}")
        for item in items[:_SHOWN]:
            typer.echo(f"  {printable(item)}")
        if len(items) > _SHOWN:
            typer.echo("  ... (-o DIR lists all)")
    for note in labelled.notes:
        terminal.say(note)
    raise typer.Exit(1 if found["problems"]["leaks"] else 0)

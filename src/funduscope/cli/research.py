"""What the commands that measure models share."""

from collections.abc import Mapping
from typing import Annotated, Any

import typer
from typer import Option

Scale = Annotated[
    str | None,
    Option(
        "--scale",
        metavar="SCALE",
        help="What the grades mean: icdr, messidor, binary, or your own, as in 'R0, R1 | R2, R3'.",
    ),
]


def show_figures(metrics: Mapping[str, Any]) -> None:
    """The main figures of an evaluation, its three shares, and what a reader must know of them."""
    from funduscope.cli.terminal import Terminal, printable
    from funduscope.evaluation.text import summary_lines

    for line in summary_lines(metrics):
        typer.echo(printable(line))
    for note in metrics["notes"]:
        Terminal().say(note)

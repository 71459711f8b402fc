"""What the commands that measure models share."""

from typing import Annotated

from typer import Option

Scale = Annotated[
    str | None,
    Option(
        "--scale",
        metavar="SCALE",
        help="What the grades mean: icdr, messidor, binary, or your own, as in 'R0, R1 | R2, R3'.",
    ),
]

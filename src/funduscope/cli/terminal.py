"""Showing progress and tables. Users' text is never read as markup or as a terminal's commands."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import typer

from funduscope.progress import Item, Progress

_STYLES = {
    "urgent": "bold red",
    "refer": "yellow",
    "retake": "cyan",
    "borderline": "magenta",
    "routine": "green",
}


def printable(text: object) -> str:
    return "".join(
        character if character.isprintable() else ascii(character)[1:-1] for character in str(text)
    )


class Terminal(Progress):
    """Writes to standard error, so that results can be piped."""

    def __init__(self) -> None:
        self.bars = sys.stderr.isatty()

    def say(self, message: str) -> None:
        typer.echo(printable(message), err=True)

    def track(self, items: Iterable[Item], total: int | None, label: str) -> Iterator[Item]:
        if not self.bars or total == 1:
            yield from items
            return
        from rich import progress
        from rich.console import Console

        columns = *progress.Progress.get_default_columns(), progress.MofNCompleteColumn()
        with progress.Progress(
            *columns, console=Console(stderr=True), transient=True, refresh_per_second=4
        ) as bar:
            yield from bar.track(items, total, description=label)


def show_table(columns: Sequence[str], rows: Sequence[Mapping[str, Any]]) -> None:
    """Columns that are empty throughout are left out."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    def cell(column: str, value: Any) -> Text:
        text = "" if value is None else f"{value:.2f}" if isinstance(value, float) else printable(value)
        return Text(text, _STYLES.get(text, "") if column == "decision" else "")

    shown = [column for column in columns if any(row.get(column) is not None for row in rows)]
    table = Table(box=None, pad_edge=False, padding=(0, 1, 0, 0))
    for column in shown:
        table.add_column(column, overflow="fold", no_wrap=column not in ("path", "patient", "reason"))
    for row in rows:
        table.add_row(*(cell(column, row.get(column)) for column in shown))
    Console(width=None if sys.stdout.isatty() else 1000).print(table)

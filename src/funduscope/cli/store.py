"""Looking after the review database."""

import signal
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, get_args

import typer
from typer import Argument, Option

from funduscope.cli import options
from funduscope.errors import UsageError

if TYPE_CHECKING:
    from funduscope.clinic.store.database import Database

Backup = Annotated[Path, Argument(metavar="FILE", dir_okay=False)]


@contextmanager
def _as_this_user() -> Iterator[str]:
    """Gives the name for the audit trail. Meanwhile SIGTERM unwinds, so that no part of a file stays."""
    from funduscope.clinic.roles import command_line_user

    before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield command_line_user()
    finally:
        signal.signal(signal.SIGTERM, before)


def _opened(data: Path) -> "closing[Database]":
    from funduscope.clinic.store.database import Database

    return closing(Database(data, create=False))


def backup(file: Backup, data: options.Data = options.DATA) -> None:
    """Copy the whole review database, photos included, to one file. The server may be running."""
    from funduscope.clinic.store.backups import back_up

    with _as_this_user() as who, _opened(data) as database:
        damage = back_up(database, file, who)
    found = {"photos": damage.photos, "exams": damage.exams}
    if damaged := [f"{kind} {', '.join(map(str, ids))}" for kind, ids in found.items() if ids]:
        raise UsageError(
            f"The backup {file} was made, but the database is damaged: {' and '.join(damaged)} are not as "
            "they were stored. Keep your older backups."
        )
    typer.echo(f"Saved to {file}")
    if file.stat().st_dev == data.stat().st_dev:
        typer.echo("That is the database's own disk. If you meant another, it is not connected.", err=True)


def restore(file: Backup, data: options.Data = options.DATA) -> None:
    """Put a backup in the review database's place, keeping what was there. Stop the server first."""
    from funduscope.clinic.store.backups import restore

    with _as_this_user() as who:
        restored = restore(data, file, who)
    typer.echo("Restored." + (f" What was there before is in {restored.saved}" if restored.saved else ""))
    if restored.erased_again:
        typer.echo(
            f"Patients who were erased after the backup was made stay erased ({restored.erased_again})."
        )
    if not restored.sign_in:
        typer.echo("It has no accounts, so nobody signs in. To add one: funduscope account NAME")


def erase(
    patient: Annotated[str, Argument(help="The patient's id, or ISSUER/ID.")],
    data: options.Data = options.DATA,
    number: Annotated[
        bool, Option("--number", help="PATIENT is the record's number, for an id that two people share.")
    ] = False,
) -> None:
    """Erase a patient from the review database, for good. The server may be running."""
    from funduscope.clinic.erasing import erase_patient

    if number and not (patient.isdecimal() and int(patient) < 2**63):
        raise UsageError(f"{patient!r} is no record's number.")
    with _as_this_user() as who, _opened(data) as database:
        erased = erase_patient(database, int(patient) if number else patient, who)
    exams = "1 exam" if erased.exams == 1 else f"{erased.exams} exams"
    typer.echo(f"Erased, with {exams}. Backups, exports and the camera's folder are not changed.")
    if erased.others:
        typer.echo(f"These have the same id, and were not erased: {', '.join(erased.others)}")
    if erased.unassigned:
        typer.echo(
            f"Unassigned photos that may be theirs or another patient's were kept ({erased.unassigned})."
        )


def export(output: options.Folder, data: options.Data = options.DATA) -> None:
    """Write all data as CSV, and the graded photos with their grades as labels.zip."""
    from funduscope.clinic.exports import Export, export
    from funduscope.files import replacing

    with _as_this_user() as who, _opened(data) as database:
        for name in get_args(Export):
            with replacing(output / name, private=True) as scratch, scratch.open("wb") as stream:
                export(database, name, stream, who)
    typer.echo(f"Exported to {output}")

"""Looking after the review database. Each command may run while the server does."""

import getpass
from pathlib import Path
from typing import Annotated, get_args

import typer
from typer import Argument

from funduscope.cli import options

Backup = Annotated[Path, Argument(metavar="FILE", dir_okay=False)]


def _who() -> str:
    return f"{getpass.getuser()} (command line)"


def backup(file: Backup, data: options.Data = options.DATA) -> None:
    """Copy the whole review database, photos included, to one file."""
    from funduscope.clinic.store.backups import back_up
    from funduscope.clinic.store.database import Database

    back_up(Database(data, create=False), file, _who())
    typer.echo(f"Saved to {file}")


def restore(file: Backup, data: options.Data = options.DATA) -> None:
    """Put a backup in the review database's place. What was there is saved first."""
    from funduscope.clinic.store.backups import restore

    saved = restore(data, file, _who()).saved
    typer.echo("Restored." + (f" What was there before is in {saved}" if saved else ""))


def erase(
    patient: Annotated[str, Argument(help="The patient's id.")], data: options.Data = options.DATA
) -> None:
    """Erase a patient from the review database, for good."""
    from funduscope.clinic.exams import erase_patient
    from funduscope.clinic.store.database import Database

    count = erase_patient(Database(data, create=False), patient, _who())
    typer.echo(f"Erased, with {count} exams. Backups, exports and the camera's folder are not changed.")


def export(output: options.Folder, data: options.Data = options.DATA) -> None:
    """Write all data as CSV, and the signed grades with their photos as labels.zip."""
    from funduscope.clinic.exports import Export, export
    from funduscope.clinic.store.database import Database
    from funduscope.files import replacing

    database = Database(data, create=False)
    for name in get_args(Export):
        with replacing(output / name, private=True) as scratch, scratch.open("wb") as stream:
            export(database, name, stream, _who())
    typer.echo(f"Exported to {output}")

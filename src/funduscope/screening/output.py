"""Keeping a run from writing over what is not its own."""

import os
import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from funduscope.errors import UsageError
from funduscope.files import make_folder

SUFFIX = ".funduscope-resume"
_LOCK = "lock"
_HEAD = 65_536


def folder_of(output: Path) -> Path:
    """The hidden folder in which a run works, until its output is complete."""
    return output.with_name(f".{output.name}{SUFFIX}")


@contextmanager
def claimed(output: Path) -> Iterator[Path]:
    """Yield the run's working folder, or refuse if another run holds it. It goes if it is left empty.

    SQLite's lock works alike on every system, and is freed when its process dies.
    """
    folder = folder_of(output)
    make_folder(folder, private=True)
    try:
        with closing(_lock(folder / _LOCK, output)):
            yield folder
    finally:
        _remove_if_idle(folder)


def _lock(file: Path, output: Path) -> sqlite3.Connection:
    try:
        holder = sqlite3.connect(file, timeout=0, isolation_level=None)
        holder.executescript("PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE")
    except sqlite3.Error as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise UsageError(
                f"Another run is writing {output}; wait for it, or name another output."
            ) from error
        raise OSError(f"{output} cannot be written ({error})") from error
    return holder


def _remove_if_idle(folder: Path) -> None:
    with suppress(OSError, UsageError):
        _lock(folder / _LOCK, folder).close()
        (folder / _LOCK).unlink()
        folder.rmdir()


def refuse_other_peoples_table(output: Path, columns: Sequence[str], inputs: Sequence[Path]) -> None:
    """Earlier results may be replaced. Any other table may be labels, or results that someone added to.

    Args:
        output: The file to write.
        columns: Every column that results can have.
        inputs: The paths to grade. Whatever stands among them counts as an input.
    """
    if not output.is_file():
        return
    with output.open("rb") as file:
        lines = file.read(_HEAD).decode("utf-8-sig", "replace").split("\n")
    lines = [line.strip() for line in lines if line.strip("[] \r")]
    if not lines or _is_results(lines[0], columns):
        return
    is_among_inputs = any(output.resolve().is_relative_to(os.path.realpath(path)) for path in inputs)
    if is_among_inputs or len(lines) > 1 or lines[0].startswith(("[", "{")):
        raise UsageError(f"{output} holds something other than results; name another output, or remove it.")


def _is_results(first_line: str, columns: Sequence[str]) -> bool:
    is_json = first_line.startswith("{")
    names = set(re.findall(r'"(\w+)": ', first_line) if is_json else first_line.split(","))
    return {"path", "status", "p_referable", "decision"} <= names and (is_json or names <= set(columns))

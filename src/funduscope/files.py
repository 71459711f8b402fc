"""Writing a file so that a reader sees the old version or the new one, never a part."""

import getpass
import glob
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path


@contextmanager
def replacing(
    target: Path, *, durable: bool = True, private: bool = False, via: Path | None = None
) -> Iterator[Path]:
    """Yield a scratch path, and move it into place on success.

    Args:
        target: The file to write.
        durable: False skips the flush to disk, for files that can be made again.
        private: Only its owner can read the file. What a kill leaves of it is not hidden, but named
            `NAME.*.incomplete`, and the next attempt removes it.
        via: A folder for the scratch file, in place of the target's own.
    """
    make_folder(target.parent)
    folder, mark = via or target.parent, os.urandom(6).hex()
    scratch = folder / (f"{target.name}.{mark}.incomplete" if private else f".{mark}.part")
    try:
        if private:
            for left in folder.glob(f"{glob.escape(target.name)}.{'?' * len(mark)}.incomplete*"):
                left.unlink(missing_ok=True)
            create_private(scratch)
        else:
            scratch.touch(exist_ok=False)
        yield scratch
        if durable:
            _flush(scratch, os.O_RDWR)
        scratch.replace(target)
        if durable and os.name == "posix":
            _flush(target.parent, os.O_RDONLY)
    except OSError as error:
        if error.errno and error.filename in (None, str(scratch)):
            error.filename = str(target)  # the name that the user knows
        raise
    finally:
        if os.path.lexists(scratch):
            scratch.unlink()


def write_file(target: Path, content: str | bytes, *, durable: bool = True, private: bool = False) -> None:
    """Replace `target`. Text is written as UTF-8."""
    with replacing(target, durable=durable, private=private) as scratch:
        scratch.write_bytes(
            content.encode(errors="backslashreplace") if isinstance(content, str) else content
        )


def make_folder(folder: Path, private: bool = False) -> None:
    """With its parents, however many: `mkdir(parents=True)` recurses, and fails near a thousand."""
    for parent in reversed(list(takewhile(lambda parent: not parent.exists(), folder.parents))):
        parent.mkdir(exist_ok=True)
    if not folder.is_dir():
        folder.mkdir(0o700 if private else 0o777, exist_ok=True)
        if private:
            _restrict_on_windows(folder, "(OI)(CI)F")


def create_private(file: Path) -> None:
    """Make an empty file that only its owner can read, unless there is one."""
    if not file.exists():
        file.touch(0o600)
        _restrict_on_windows(file, "F")


def _restrict_on_windows(path: Path, rights: str) -> None:
    """Windows ignores a file's mode, and goes by its access list."""
    if sys.platform == "win32":
        import subprocess

        command = ["icacls", str(path), "/inheritance:r", "/grant:r", f"{getpass.getuser()}:{rights}"]
        subprocess.run(command, capture_output=True, check=False)  # a FAT drive has no access lists


def _flush(path: Path, mode: int) -> None:
    descriptor = os.open(path, mode)
    try:
        os.fsync(descriptor)
        if sys.platform == "darwin":  # where fsync stops at the drive's cache
            import fcntl

            with suppress(OSError):  # network shares do not offer it
                fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
    finally:
        os.close(descriptor)

"""Writing a file so that a reader sees the old version or the new one, never a part."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(
    target: Path, *, durable: bool = True, private: bool = False, via: Path | None = None
) -> Iterator[Path]:
    """Yield a scratch path beside `target` (or in the folder `via`), and move it into place on success.

    `durable=False` skips the flush to disk, for files that can be made again. A `private` file is
    readable by its owner alone.
    """
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = (via or target.parent) / f".{os.urandom(6).hex()}.part"
    try:
        scratch.touch(0o600 if private else 0o666, exist_ok=False)
        yield scratch
        if durable:
            _flush(scratch, os.O_RDWR)
        scratch.replace(target)
        if durable and os.name == "posix":
            _flush(target.parent, os.O_RDONLY)
    finally:
        scratch.unlink(missing_ok=True)


def _flush(path: Path, mode: int) -> None:
    descriptor = os.open(path, mode)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def write_file(target: Path, content: str | bytes, *, durable: bool = True, private: bool = False) -> None:
    """Replace `target`. Text is written as UTF-8."""
    with replacing(target, durable=durable, private=private) as scratch:
        scratch.write_bytes(
            content.encode(errors="backslashreplace") if isinstance(content, str) else content
        )

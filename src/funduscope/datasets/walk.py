"""Finding the files under a folder."""

import os
import re
from collections.abc import Iterator
from pathlib import Path


def _natural(name: str) -> tuple[list[str | int], str]:
    """`2_left` sorts before `10_left`."""
    parts = re.split(r"([0-9]+)", name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name


def walk(folder: Path, visited: set[tuple[int, int]] | None = None) -> Iterator[Path]:
    """Every file, in natural order. Links are followed, but no folder is entered twice.

    A folder that cannot be listed is yielded like a file, so that the caller can say so.
    """
    visited = set() if visited is None else visited
    try:
        status = folder.stat()
        with os.scandir(folder) as entries:
            names = sorted((entry.name for entry in entries), key=_natural)
    except OSError:
        yield folder
        return
    identity = status.st_dev, status.st_ino
    if status.st_ino and identity in visited:
        return
    visited.add(identity)
    for name in names:
        if os.path.isdir(folder / name):  # noqa: PTH112  (Path.is_dir raises where access is denied)
            yield from walk(folder / name, visited)
        else:
            yield folder / name

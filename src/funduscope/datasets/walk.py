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
    """Every file, in natural order, at any depth. Links are followed, but no folder is entered twice.

    A folder that cannot be listed is yielded like a file, so that the caller can say so.
    """
    visited = set() if visited is None else visited
    waiting = [(folder, True)]
    while waiting:
        path, is_folder = waiting.pop()
        entries = _entries(path, visited) if is_folder else None
        if entries is None:
            yield path
        else:
            waiting += reversed(entries)


def _entries(folder: Path, visited: set[tuple[int, int]]) -> list[tuple[Path, bool]] | None:
    """Each entry, and whether it is a folder. There are none on a second visit. None if access fails."""
    try:
        status = folder.stat()
        with os.scandir(folder) as entries:
            kinds = {entry.name: _is_folder(entry) for entry in entries}
    except OSError:
        return None
    identity = status.st_dev, status.st_ino
    if status.st_ino and identity in visited:
        return []
    visited.add(identity)
    return [(folder / name, kinds[name]) for name in sorted(kinds, key=_natural)]


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # a link that leads in a circle, or to where access is denied
        return False

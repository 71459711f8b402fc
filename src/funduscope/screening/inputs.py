"""The photos under the paths that a user gives."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from funduscope.datasets.walk import walk
from funduscope.errors import UsageError
from funduscope.imaging.formats import is_photo
from funduscope.screening.journal import SUFFIX


@dataclass(frozen=True)
class Inputs:
    photos: list[Path]
    clutter: int


def find_photos(paths: Iterable[Path]) -> Inputs:
    """A file that is named counts as a photo whatever it is, and so does a folder that cannot be listed."""
    photos: dict[str, Path] = {}
    clutter, visited = 0, set[tuple[int, int]]()
    for given in paths:
        if not os.path.lexists(given):
            raise UsageError(f"There is no file or folder {given}.")
        for path in walk(given, visited):
            if path == given or os.path.isdir(path) or is_photo(path):  # noqa: PTH112
                photos.setdefault(os.path.abspath(path), path)  # noqa: PTH100
            elif not path.parent.name.endswith(SUFFIX):
                clutter += 1
    return Inputs(list(photos.values()), clutter)

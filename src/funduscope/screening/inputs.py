"""The photos under the paths that a user gives. It imports nothing heavy."""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from funduscope.datasets.walk import walk
from funduscope.errors import UsageError
from funduscope.imaging.formats import is_clutter, is_photo
from funduscope.screening.output import SUFFIX


@dataclass(frozen=True)
class Inputs:
    photos: list[Path]
    clutter: int
    root: Path | None = None
    """The deepest folder that holds all the paths given, if one does."""


def find_photos(paths: Iterable[Path]) -> Inputs:
    """A file that is named counts as a photo unless it is certainly none.

    So does a folder that cannot be listed, so that it gets a row that says so.
    """
    photos: dict[str, Path] = {}
    clutter, visited, folders = 0, set[tuple[int, int]](), []
    for given in paths:
        if not os.path.lexists(given):
            raise UsageError(f"There is no file or folder {given}.")
        place = Path(os.path.abspath(given))  # noqa: PTH100
        folders.append(place if os.path.isdir(place) and os.access(place, os.R_OK) else place.parent)  # noqa: PTH112
        for path in walk(given, visited):
            if os.path.isdir(path) or (not is_clutter(path) if path == given else is_photo(path)):  # noqa: PTH112
                photos.setdefault(os.path.abspath(path), path)  # noqa: PTH100
            elif not path.parent.name.endswith(SUFFIX):
                clutter += 1
    return Inputs(list(photos.values()), clutter, common_folder(folders))


def common_folder(folders: Iterable[Path]) -> Path | None:
    with suppress(ValueError):  # on several drives
        return Path(os.path.commonpath(list(folders)))
    return None

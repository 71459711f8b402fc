"""Which photo another tool's row, or another evaluation's, is about."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path, PurePath, PurePosixPath, PureWindowsPath

from funduscope.datasets.labels import SPLITS
from funduscope.datasets.locate import Locator
from funduscope.datasets.table import Row, normal
from funduscope.errors import DatasetError

_SPLIT_FOLDER = re.compile(rf"(?:\w_)?({'|'.join(SPLITS)})_?(?:set|data|images?|photos|\d+)?")
"""As `test`, `train_images`, or IDRiD's `b. Testing Set`."""


def _folders(path: str | PurePath) -> list[str]:
    """The nearest first."""
    parts = PurePosixPath(str(path).replace("\\", "/")).parent.parts
    return [name for part in reversed(parts) if (name := normal(part))]


def _split_of(path: str | PurePath) -> str | None:
    """By its folder, or by the one above, as in `test/mild/a.jpg`."""
    matches = (_SPLIT_FOLDER.fullmatch(folder) for folder in _folders(path)[:2])
    return next((SPLITS[match[1]] for match in matches if match), None)


def lie_in_two_splits(*paths: str | PurePath) -> bool:
    """Then they are two photos, since sets such as IDRiD use each name once in each split."""
    return len(set(map(_split_of, paths)) - {None}) > 1


def lie_in_two_folders(*paths: str | PurePath) -> bool:
    """Then only their name says that they are one photo. A bare name lies anywhere."""
    nearest = {folders[0] for folders in map(_folders, paths) if folders}
    return len(nearest) > 1 or lie_in_two_splits(*paths)


def photos_of_rows(rows: Sequence[Row], photos: Sequence[Path], others: Sequence[Path]) -> dict[int, Path]:
    """Each row's photo, by the row's index. Folders must agree, unless they do on no row.

    Args:
        rows: Each names an `image`.
        photos: Those that are evaluated. A name that two splits share means one of these.
        others: The rest of the set.

    Raises:
        DatasetError: If no row names one of `photos`.
    """
    found = _found(rows, photos, others, loosely=False) or _found(rows, photos, others, loosely=True)
    namesakes = {
        index: photo
        for index, photo in found.items()
        if lie_in_two_splits(name := rows[index].get("image"), photo) and not _is_from_elsewhere(name)
    }
    places = {index: photo for index, photo in found.items() if index not in namesakes}
    if set(places.values()).intersection(photos):
        return places
    for index, photo in namesakes.items():
        raise rows[index].error(
            f"{rows[index].get('image')} lies in another split than {photo}, and no row names a photo that "
            "is evaluated. If these are the same photos, name them without their folder."
        )
    raise DatasetError(f"No row of {rows[0].file} names a photo that is evaluated, such as {photos[0].name}.")


def _is_from_elsewhere(name: str) -> bool:
    """On another machine, a set may be divided in another way: all of APTOS lies in `train_images`."""
    is_absolute = name.startswith("/") or PureWindowsPath(name).is_absolute()
    return is_absolute and not os.path.isfile(name)  # noqa: PTH113  (is_file raises on long names)


def _found(
    rows: Sequence[Row], photos: Sequence[Path], others: Sequence[Path], *, loosely: bool
) -> dict[int, Path]:
    everywhere, evaluated = Locator(None, files=[*photos, *others]), Locator(None, files=photos)

    def find(row: Row) -> Path | None:
        with suppress(DatasetError):
            return everywhere.find(row, loosely)
        return evaluated.find(row, loosely)

    return {index: photo for index, row in enumerate(rows) if (photo := find(row))}

"""A quick look at each photo of a set: its size, and which others are copies of it."""

import hashlib
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from funduscope.datasets.dataset import Example
from funduscope.datasets.duplicates import find_duplicates, fingerprint
from funduscope.errors import PhotoError
from funduscope.imaging.preprocessing import read_field
from funduscope.imaging.read import read_file
from funduscope.progress import SILENT, Progress

_SIDE = 192


@dataclass(frozen=True)
class Seen:
    example: Example
    digest: str
    """SHA-256 of the photo's file."""
    size: tuple[int, int]
    fingerprint: NDArray[Any]


def survey(examples: Sequence[Example], progress: Progress = SILENT) -> tuple[list[Seen], list[str]]:
    """The photos that can be read, in order, and what is wrong with each of the others."""
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        looks = list(progress.track(pool.map(_look, examples), len(examples), "Reading photos"))
    return [one for one in looks if isinstance(one, Seen)], [one for one in looks if isinstance(one, str)]


def copies_among(photos: Sequence[Seen]) -> list[tuple[int, int]]:
    """Pairs of places, the earlier first."""
    if not photos:
        return []
    return find_duplicates([one.digest for one in photos], [one.fingerprint for one in photos])


def _look(example: Example) -> Seen | str:
    try:
        data = read_file(example.path)
        photo, field = read_field(data, _SIDE)
    except PhotoError as error:
        return f"{example.path}: {error}"
    return Seen(
        example, hashlib.sha256(data).hexdigest(), photo.size, fingerprint(field.cut_out(photo.pixels, _SIDE))
    )

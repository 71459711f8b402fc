"""Preprocessed photos on disk, keyed by content, so that each is decoded once."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from funduscope.datasets.dataset import Example
from funduscope.datasets.duplicates import fingerprint
from funduscope.datasets.masks import read_mask
from funduscope.errors import DatasetError, PhotoError
from funduscope.files import replacing
from funduscope.imaging.preprocessing import Preprocessing, prepare
from funduscope.imaging.read import read_file
from funduscope.screening.pool import cores
from funduscope.training.own_code import steps_hash


@dataclass(frozen=True)
class Cached:
    """An example whose network inputs lie in the cache."""

    example: Example
    digest: str
    """SHA-256 of the photo's file."""
    file: Path
    diameter: int
    """The field's diameter in the original, in pixels: how much detail the photo holds."""

    def inputs(self, names: Sequence[str] = ("image", "features")) -> dict[str, Any]:
        """Those of the named arrays that the photo has.

        There are also `fingerprint`, and `lesions`, which numbers each marked pixel's kind from 1.
        """
        with np.load(self.file) as arrays:
            return {name: arrays[name] for name in names if name in arrays}


def cache_folder() -> Path:
    """`$FUNDUSCOPE_CACHE`, or else `~/.cache/funduscope`."""
    return Path(os.environ.get("FUNDUSCOPE_CACHE") or Path.home() / ".cache" / "funduscope")


def fill_cache(examples: Sequence[Example], preprocessing: Preprocessing) -> Iterator[Cached]:
    """Preprocess what the cache lacks, and yield every example in order."""
    settings = preprocessing.model_dump_json(exclude_defaults=True) + str(preprocessing.version)
    settings += steps_hash(preprocessing)  # a user may change a step and leave its version as it is
    folder = cache_folder() / hashlib.sha256(settings.encode()).hexdigest()[:16]
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with ThreadPoolExecutor(cores()) as pool:
        yield from pool.map(partial(_cached, preprocessing=preprocessing, folder=folder), examples)


def _cached(example: Example, preprocessing: Preprocessing, folder: Path) -> Cached:
    try:
        data = read_file(example.path)
        content = hashlib.sha256(data)
        digest = content.hexdigest()
        for mask in example.masks:
            content.update(b"|" + (read_file(mask) if mask else b""))
        file = folder / digest[:2] / f"{content.hexdigest()}.npz"
        if not file.exists():
            arrays = _arrays(data, example, preprocessing)
            with replacing(file, durable=False) as scratch, scratch.open("wb") as stream:
                np.savez(stream, **arrays)
    except PhotoError as error:
        raise DatasetError(f"{example.path}: {error}") from error
    with np.load(file) as stored:
        return Cached(example, digest, file, int(stored["diameter"]))


def _arrays(data: bytes, example: Example, preprocessing: Preprocessing) -> dict[str, Any]:
    prepared = prepare(data, preprocessing)
    arrays: dict[str, Any] = prepared.inputs | {
        "diameter": prepared.field.diameter(prepared.photo.size),
        "fingerprint": fingerprint(prepared.square),
    }
    if example.masks:
        arrays["lesions"] = np.zeros((preprocessing.size,) * 2, np.uint8)
        for number, mask in enumerate(example.masks, 1):
            if mask:
                arrays["lesions"][prepared.field.cut_out(read_mask(mask), preprocessing.size) > 32] = number
    return arrays

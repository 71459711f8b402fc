"""Photos that have a grade but no marks. The maps network's own answers say where to look in them."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from funduscope.datasets.dataset import Example, Split
from funduscope.datasets.load import load_dataset
from funduscope.datasets.masks import LESIONS, Marked
from funduscope.files import replacing
from funduscope.imaging.preprocessing import Preprocessing, prepare
from funduscope.inference.runtime import Session
from funduscope.training.data.cache import Cached, fill_cache
from funduscope.training.tasks.maps.details import Sheet, centres, make_sheet
from funduscope.training.tasks.maps.network import SIZE

SHARP_SETS = ("idrid", "eyepacs", "mexico")
_SHARP_DIAMETER = 700
_SUSPECTED, _SURE = 50, 150
"""Of 255."""
_MOST_PER_SET = {"healthy": 220, "drusen": 110, "coarse": 35, "diseased": 55}


def _examples(data: Path, name: str, split: Split) -> list[Example]:
    return [example for example in load_dataset(data / name).examples if example.split == split]


def _cached(examples: Sequence[Example]) -> list[Cached]:
    return list(fill_cache(examples, Preprocessing(size=512)))


def _spread(photos: list[Cached], kind: str) -> list[Cached]:
    """The first by digest, which is as good as a random choice."""
    return sorted(photos, key=lambda photo: photo.digest)[: _MOST_PER_SET[kind]]


def _has_retinopathy(example: Example) -> bool:
    return bool(example.referable) or example.edema_range == (1, 2)


def sharp_photos(data: Path, name: str, split: Split, healthy: bool) -> list[Cached]:
    """A set's full-size photos of grade 0, or else those with referable disease or exudates."""
    examples = _examples(data, name, split)
    chosen = [one for one in examples if (one.grade == 0 if healthy else _has_retinopathy(one))]
    return [photo for photo in _cached(chosen) if photo.diameter >= _SHARP_DIAMETER]


def healthy_photos(data: Path) -> list[Cached]:
    """Training photos without retinopathy: sharp ones, eyes with drusen, and some of other cameras."""
    drusen = {
        example.path
        for example in load_dataset(data / "odir" / "full_df.csv").examples
        if example.columns[f"{example.eye}_diagnostic_keywords"] == "drusen"
    }
    odir, deepdrid = _examples(data, "odir", "train"), _examples(data, "deepdrid", "train")
    return [
        *(one for name in SHARP_SETS for one in _spread(sharp_photos(data, name, "train", True), "healthy")),
        *_spread(_cached([example for example in odir if example.path in drusen]), "drusen"),
        *_spread(_cached([example for example in odir if example.grade == 0]), "coarse"),
        *_spread(_cached([example for example in deepdrid if example.grade == 0]), "coarse"),
    ]


def diseased_photos(data: Path) -> list[Cached]:
    """From the healthy photos' cameras, or the network would learn that those cameras show no lesions."""
    sharp = [sharp_photos(data, name, "train", False) for name in ("eyepacs", "mexico")]
    coarse = _cached([example for example in _examples(data, "odir", "train") if example.referable])
    return [photo for photos in (*sharp, coarse) for photo in _spread(photos, "diseased")]


def lesion_chances(photo: Cached, session: Session, folder: Path) -> NDArray[Any]:
    """Each kind's map in bytes. It is kept in `folder`, for a run that is resumed."""
    file = folder / f"{photo.digest}.npz"
    if not file.exists():
        details = session(prepare(photo.example.path, Preprocessing(size=SIZE)).inputs)["details"]
        with replacing(file, durable=False) as scratch, scratch.open("wb") as stream:
            np.savez_compressed(stream, (255 * details[: len(LESIONS)]).astype(np.uint8))
    with np.load(file) as arrays:
        return arrays["arr_0"]


def healthy_sheet(photo: Cached, chances: NDArray[Any], seed: int) -> Sheet:
    """Nothing is a lesion here. Patches are cut where the network suspected one."""
    sheet = make_sheet(Marked(photo.example.path, dict.fromkeys(LESIONS)), 2, seed)
    suspected = [chance > level for chance in chances for level in (_SUSPECTED, 2 * _SUSPECTED)]
    return replace(sheet, places=[centres(mask) for mask in suspected if mask.any()])


def diseased_sheet(photo: Cached, chances: NDArray[Any], seed: int) -> Sheet:
    """Model-labelled: the lesions that the network was sure of stay as it drew them."""
    sheet = make_sheet(Marked(photo.example.path), 2, seed)
    sure = chances > _SURE
    masks: dict[str, NDArray[Any] | None] = {
        kind: chance * cv2.dilate(mask.astype(np.uint8), np.ones((7, 7), np.uint8))
        for kind, chance, mask in zip(LESIONS, chances, sure, strict=True)
    }
    return replace(sheet, masks=masks, places=[centres(mask) for mask in sure if mask.any()])

"""From a photo to a network's input. Training and grading both come through `prepare`."""

import math
import pkgutil
from dataclasses import dataclass
from importlib import import_module
from types import ModuleType
from typing import Any, Literal, Self

import cv2
import numpy as np
import pydantic

from funduscope.errors import ModelError
from funduscope.imaging import steps
from funduscope.imaging.field import Field, find_field
from funduscope.imaging.photo import Photo, Pixels, Source
from funduscope.imaging.read import read_photo


class Step(pydantic.BaseModel, frozen=True, extra="forbid", defer_build=True):
    """One enhancement step of `imaging.steps`, by name."""

    name: str
    version: int = 1
    settings: dict[str, bool | int | float | str] = {}

    @pydantic.model_validator(mode="after")
    def _exists(self) -> Self:
        known = [module.name for module in pkgutil.iter_modules(steps.__path__)]
        if self.name not in known:
            raise ValueError(f"there is no step {self.name!r}; there are {', '.join(known)}")
        if self.version != self._module().VERSION:
            raise ValueError(f"this release has no version {self.version} of the step {self.name!r}")
        try:
            self(np.zeros((32, 32, 3), np.uint8))
        except Exception as error:
            raise ValueError(f"the step {self.name!r} cannot take the settings {self.settings}") from error
        return self

    def _module(self) -> ModuleType:
        return import_module(f"{steps.__name__}.{self.name}")

    def __call__(self, image: Pixels) -> Pixels:
        result: Pixels = self._module().apply(image, **self.settings)
        return result


class Preprocessing(pydantic.BaseModel, frozen=True, extra="forbid", defer_build=True):
    """Cut the field of view out into a black square of `size` pixels, then apply `steps`.

    If the steps change the size, the result is scaled back.
    """

    version: Literal[1] = 1
    size: int = pydantic.Field(ge=16, le=2048)
    steps: tuple[Step, ...] = ()
    features: Literal[1] | None = None
    """The version of the hand-made features that are the grader's second input, if it has one."""


@dataclass(frozen=True)
class Prepared:
    """A photo, its field of view, and what the grader is fed."""

    photo: Photo
    field: Field
    square: Pixels
    """The field before any enhancement step."""
    inputs: dict[str, Any]
    """The grader's inputs by name, without a batch axis."""


def read_field(source: Source, side: int, frame: int = 0) -> tuple[Photo, Field]:
    """Decode no more of a photo than a field of `side` pixels needs."""
    photo = read_photo(source, side, frame)
    field = find_field(photo.pixels)
    height, width = photo.pixels.shape[:2]
    diameter = field.diameter((width, height))
    if diameter < 0.9 * side and width < photo.size[0]:  # a small field in a wide frame
        photo = read_photo(source, math.ceil(min(width, height) * side / diameter), frame)
    return photo, field


def prepare(source: Source, preprocessing: Preprocessing, frame: int = 0) -> Prepared:
    """Read a photo and make the grader's inputs from it."""
    photo, field = read_field(source, preprocessing.size, frame)
    image = square = field.cut_out(photo.pixels, preprocessing.size)
    for step in preprocessing.steps:
        image = step(image)
    if len(image) != preprocessing.size:
        image = cv2.resize(image, (preprocessing.size,) * 2, interpolation=cv2.INTER_AREA)
    inputs = {"image": image}
    if preprocessing.features:
        try:
            from funduscope.imaging.features import SIDE, measure
        except ImportError as error:
            raise ModelError("This model's hand-made features need Funduscope's `train` extra.") from error

        inputs["features"] = measure(field.cut_out(read_field(source, SIDE, frame)[0].pixels, SIDE))
    return Prepared(photo, field, square, inputs)

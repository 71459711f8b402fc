"""From a photo to a network's input. Training and grading both come through `prepare`."""

import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from textwrap import shorten
from typing import Any, Literal, Self, TypeAlias

import cv2
import numpy as np
import pydantic

from funduscope.errors import ModelError, RecipeError
from funduscope.imaging.field import Field, find_field
from funduscope.imaging.photo import Photo, Pixels, Source
from funduscope.imaging.read import read_photo
from funduscope.imaging.steps import STEPS

Setting: TypeAlias = bool | int | float | str


class Step(pydantic.BaseModel, frozen=True, extra="forbid", defer_build=True):
    """One enhancement step of `imaging.steps.STEPS`, by name."""

    name: str
    version: int = 1
    settings: dict[str, Setting | tuple[Setting, ...]] = {}
    _function: Callable[..., Pixels]
    """Kept here, so that a user's own step goes along to the grading processes."""

    @pydantic.model_validator(mode="after")
    def _exists(self) -> Self:
        try:
            self._function = STEPS.find(self.name)
        except RecipeError as error:
            raise ValueError(str(error).removesuffix(".")) from error
        if self._function.__module__ == "__main__" or "<" in self._function.__qualname__:
            raise ValueError("a step must stand at the top of a module that grading processes can import")
        if self.version != getattr(inspect.getmodule(self._function), "VERSION", 1):
            raise ValueError(f"there is no version {self.version} of the step {self.name!r} here")
        return self

    def tried_on(self, image: Pixels) -> Pixels:
        """What it makes of a picture. Raises `ValueError` if its settings or its result are wrong."""
        checked = pydantic.validate_call(config={"arbitrary_types_allowed": True})(self._function)
        try:
            checked(image.copy(), **self.settings)
            result = self(image)
        except pydantic.ValidationError as error:
            cause = f"{error.errors()[0]['loc'][0]}: {error.errors()[0]['msg']}"
            raise ValueError(f"the step {self.name!r} cannot take its settings ({cause})") from error
        except Exception as error:  # OpenCV's, or those of a user's code
            cause = f"{type(error).__name__}: {shorten(str(error), 200)}"
            raise ValueError(f"the step {self.name!r} fails with {self.settings} ({cause})") from error
        is_rgb = isinstance(result, np.ndarray) and result.dtype == np.uint8 and result.shape[2:] == (3,)
        if not (is_rgb and result.size):
            raise ValueError(f"the step {self.name!r} must return an 8-bit RGB picture")
        return result

    def with_defaults(self) -> dict[str, Any]:
        """All its settings, stated or not."""
        _, *parameters = inspect.signature(self._function).parameters.values()
        return {one.name: one.default for one in parameters} | self.settings

    def __call__(self, image: Pixels) -> Pixels:
        return self._function(image.copy(), **self.settings)


class Preprocessing(pydantic.BaseModel, frozen=True, extra="forbid", defer_build=True):
    """Cut the field of view out into a black square of `size` pixels, then apply `steps`.

    If the steps change the size, the result is scaled back.
    """

    version: Literal[1] = 1
    size: int = pydantic.Field(ge=16, le=2048)
    steps: tuple[Step, ...] = ()
    features: Literal[1] | None = None
    """The version of the hand-made features that are the grader's second input, if it has one."""

    @pydantic.model_validator(mode="after")
    def _steps_work(self) -> Self:
        if self.steps:
            reduce(lambda image, step: step.tried_on(image), self.steps, trial_square(self.size))
        return self

    def apply(self, square: Pixels) -> Pixels:
        """The grader's picture, from the field as it is cut out."""
        image = reduce(lambda image, step: step(image), self.steps, square)
        if image.shape[:2] == square.shape[:2]:
            return image
        return cv2.resize(image, (self.size, self.size), interpolation=cv2.INTER_AREA)


def trial_square(size: int) -> Pixels:
    """A grainy orange disc on black, to try steps on."""
    disc = cv2.circle(np.zeros((size, size), np.uint8), (size // 2, size // 2), size // 2, 1, cv2.FILLED)
    colours = np.random.default_rng(0).integers((120, 50, 10), (220, 120, 60), (size, size, 3), np.uint8)
    return np.asarray(colours * disc[..., None])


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
    square = field.cut_out(photo.pixels, preprocessing.size)
    inputs = {"image": preprocessing.apply(square)}
    if preprocessing.features:
        try:
            from funduscope.imaging.features import SIDE, measure
        except ImportError as error:
            raise ModelError("This model's hand-made features need Funduscope's `train` extra.") from error

        inputs["features"] = measure(field.cut_out(read_field(source, SIDE, frame)[0].pixels, SIDE))
    return Prepared(photo, field, square, inputs)

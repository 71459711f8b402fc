"""A recipe: everything that says how a model is trained. Reading one needs no torch."""

import difflib
import tomllib
from collections.abc import Iterable, Mapping
from importlib import resources
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import pydantic
from pydantic import Field

from funduscope.errors import RecipeError
from funduscope.imaging.preprocessing import Preprocessing

Share = Annotated[float, Field(ge=0, le=1)]


class _Settings(pydantic.BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    pass


class Augment(_Settings):
    """Random changes to training photos. Each number is the largest change; 0 turns it off."""

    flips: bool = True
    rotation: float = Field(0, ge=0, le=180)
    shift: Share = 0
    shear: Share = 0
    zoom: Share = 0
    stretch: Share = 0
    brightness: Share = 0
    camera: Share = 0
    """The share of photos made to look like another camera's."""
    wear: Share = 0
    """The share of photos made a little worse."""


class Stage(_Settings):
    """A part of the schedule that trains on smaller pictures, which is quicker."""

    share: Share
    size: int = Field(ge=32)
    frozen_stages: int | None = Field(None, ge=0)


class Capsules(_Settings):
    enabled: bool = True
    kinds: int = Field(32, ge=1)
    primary_size: int = Field(8, ge=2)
    class_size: int = Field(16, ge=2)
    routing: int = Field(3, ge=1)
    fusion: Literal["stochastic", "dense", "fixed"] = "stochastic"
    fusion_weight: float = Field(0.6, gt=0, lt=1)


class Range(_Settings):
    """What `tune` may try for one key: `choices`, or a number from `low` to `high`."""

    choices: tuple[bool | int | float | str, ...] = ()
    low: int | float = 0
    high: int | float = 0
    log: bool = False

    @pydantic.model_validator(mode="after")
    def _not_empty(self) -> Self:
        if not self.choices and not (self.low < self.high and (self.low > 0 or not self.log)):
            raise ValueError("give choices, or a low below a high (and above 0 with log)")
        return self


class Schedule(_Settings):
    """What the loop needs to know, whatever it trains."""

    seed: int = Field(0, ge=0)
    epochs: int = Field(ge=1)
    batch_size: int = Field(32, ge=2)
    optimizer: Literal["adam", "adamw"] = "adam"
    learning_rate: float = Field(gt=0)
    weight_decay: float = Field(0, ge=0)
    schedule: Literal["constant", "cosine", "plateau"] = "constant"
    validate_every: int = Field(1, ge=1)
    patience: int | None = Field(None, ge=1)
    keep: Literal["best", "last"] = "best"
    processes: int = Field(1, ge=1)
    compile: bool = False


class Recipe(Schedule):
    """docs/training.md describes each key."""

    name: str
    version: str = "1"
    network: Literal["screening", "plain", "capsule_ensemble", "resnet_pca", "cnn_lstm", "retinonet"]
    backbone: str = ""
    backbones: tuple[str, ...] = Field((), max_length=2)
    pretrained: bool = True
    start_from: str | None = None
    teachers: tuple[str, ...] = ()
    frozen_stages: int = Field(0, ge=0, le=5)
    frozen_views: int = Field(4, ge=1)
    dropout: float = Field(0.2, ge=0, lt=1)
    drop_path: float = Field(0, ge=0, lt=1)
    head_width: int = Field(0, ge=0)
    mirror: bool = False
    canonical: bool = False
    pca_variance: float = Field(0.95, gt=0, lt=1)
    capsules: Capsules = Capsules()

    preprocessing: Preprocessing
    augment: Augment = Augment()
    ramp: tuple[Stage, ...] = ()
    photos_per_epoch: int | None = Field(None, ge=2)
    oversample: Share = 0
    balance_sets: Share = 0
    prefer_sharp: bool = False
    pasting: Share = 0

    focal_gamma: float = Field(0, ge=0)
    class_weights: bool = False
    ordinal_weight: float = Field(0, ge=0)
    edema_weight: float = Field(0, ge=0)
    box_weight: float = Field(0, ge=0)

    grade_rule: Literal["cuts", "argmax"] = "argmax"
    sensitivity: float = Field(0.95, gt=0, le=1)
    highest_refer: float = Field(0.5, ge=0.02, le=0.5)
    search: dict[str, Range] = Field(default_factory=dict)

    @pydantic.model_validator(mode="after")
    def _has_a_backbone(self) -> Self:
        two_streams = self.network == "capsule_ensemble"
        if self.backbone if two_streams else self.backbones or not self.backbone:
            raise ValueError(f"this network takes the key {'backbones' if two_streams else 'backbone'} alone")
        sizes = [self.preprocessing.size, *(stage.size for stage in self.ramp)]
        if self.network == "screening" and any(size % 32 for size in sizes):
            raise ValueError("this network takes picture sizes that are multiples of 32")
        prepared = self.preprocessing.steps or self.preprocessing.features or self.frozen_stages == 5
        if (self.teachers or self.pasting) and prepared:
            raise ValueError("teachers and pasting go with no steps, no features, and frozen_stages below 5")
        return self

    @property
    def takes_masks(self) -> bool:
        return bool(self.box_weight or self.pasting)

    def epoch_length(self, photos: int) -> int:
        return min(self.photos_per_epoch or photos, photos)

    def stage(self, epoch: int) -> tuple[int, int]:
        """The picture size and the number of frozen stages in an epoch, counted from 0."""
        end = 0.0
        for stage in self.ramp:
            end += stage.share
            if epoch < min(round(end * self.epochs), self.epochs - 1):
                frozen = self.frozen_stages if stage.frozen_stages is None else stage.frozen_stages
                return min(stage.size, self.preprocessing.size), frozen
        return self.preprocessing.size, self.frozen_stages

    def as_toml(self) -> str:
        import tomli_w

        return tomli_w.dumps(self.model_dump(mode="json", exclude_none=True))

    def changed(self, changes: Mapping[str, Any]) -> "Recipe":
        """This recipe with some keys set anew. A dot leads into a table: `augment.zoom`."""
        settings = self.model_dump()
        for key, value in sorted(changes.items(), key=lambda change: change[0] == "search"):
            if key.startswith("search."):  # the rest is one key, dots and all
                settings["search"][key.removeprefix("search.")] = value
                continue
            settings["search"].pop(key, None)  # what is set is no longer searched
            if key not in _keys(settings):
                raise RecipeError(f"The recipe has no key {key!r}. {_nearest(key, _keys(settings))}")
            *tables, last = key.split(".")
            table = settings
            for name in tables:
                table = table[name]
            table[last] = value
        for key in settings["search"] if isinstance(settings["search"], dict) else ():
            if key not in _keys(settings):
                raise RecipeError(
                    f"The recipe has no key {key!r} to search. {_nearest(key, _keys(settings))}"
                )
        return _validated(settings)


def recipe_names() -> list[str]:
    files = (resources.files(__package__) / "recipes").iterdir()
    return sorted(file.name.removesuffix(".toml") for file in files if file.name.endswith(".toml"))


def load_recipe(name: str, assignments: Iterable[str] = ()) -> Recipe:
    """Read a shipped recipe or a TOML file, then apply `KEY=VALUE` assignments."""
    if name in recipe_names():
        text = (resources.files(__package__) / "recipes" / f"{name}.toml").read_text("utf-8")
    elif Path(name).is_file():
        text = Path(name).read_text("utf-8-sig", errors="replace")
    else:
        raise RecipeError(f"There is no recipe {name!r}. {_nearest(name, recipe_names())}")
    try:
        settings = {"name": Path(name).stem, **tomllib.loads(text)}
    except tomllib.TOMLDecodeError as error:
        raise RecipeError(f"The recipe {name} is not valid TOML: {error}.") from error
    return _validated(settings).changed(dict(map(parse_assignment, assignments)))


def parse_assignment(assignment: str) -> tuple[str, Any]:
    """Split `KEY=VALUE`. The value is TOML; a shell eats quotes, so what is not TOML is a string."""
    key, equals, value = assignment.partition("=")
    if not equals:
        raise RecipeError(f"Give a setting as KEY=VALUE, not {assignment!r}.")
    try:
        return key.strip(), tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return key.strip(), value.strip()


def _keys(settings: Mapping[str, Any]) -> list[str]:
    inner = [f"{key}.{name}" for key, table in settings.items() if isinstance(table, dict) for name in table]
    return [*settings, *inner]


def _nearest(word: str, valid: list[str]) -> str:
    return f"Did you mean {difflib.get_close_matches(word, valid, 1, cutoff=0)[0]!r}?"


def _validated(settings: Mapping[str, Any]) -> Recipe:
    try:
        return Recipe.model_validate(settings)
    except pydantic.ValidationError as errors:
        error = min(errors.errors(), key=lambda found: found["type"] != "extra_forbidden")
        key = ".".join(map(str, error["loc"]))
        if error["type"] != "extra_forbidden":
            raise RecipeError(f"The recipe's {key or 'settings'} cannot be used: {error['msg']}.") from errors
        tables = {name: field.annotation for name, field in Recipe.model_fields.items()}
        valid = _keys({name: getattr(table, "model_fields", None) for name, table in tables.items()})
        raise RecipeError(f"The recipe has no key {key!r}. {_nearest(key, valid)}") from errors

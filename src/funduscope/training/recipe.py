"""A recipe: everything that says how a model is trained. Its network and its loss add their own keys."""

import difflib
import os
import re
import tomllib
from collections.abc import Iterable, Mapping
from importlib import resources
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self, TypeAlias, TypeVar

import pydantic
from pydantic import Field

from funduscope.errors import RecipeError
from funduscope.imaging.preprocessing import Preprocessing
from funduscope.imaging.steps import STEPS
from funduscope.training.registries import LOSSES, NETWORKS
from funduscope.training.released import as_trained, is_format_1, without_wear

Share = Annotated[float, Field(ge=0, le=1)]
Weight = Annotated[float, Field(ge=0)]
Metric: TypeAlias = Literal["qwk", "accuracy", "auc", "kappa", "f1", "loss"]
Model = TypeVar("Model", bound=pydantic.BaseModel)
_DEFAULT_LOSS = "focal"
_STEP_SETTING = re.compile(r"preprocessing\.steps\.\d+\.settings\.\w+")
ALL_STAGES = 5
"""How many stages a backbone has, for `frozen_stages`."""


class Keys(pydantic.BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """Settings that are checked when they are read, and never change."""


class Augment(Keys):
    """Random changes to training photos; 0 turns one off.

    From `rotation` to `brightness`, a number is the largest change. The rest are shares of the photos,
    each for its file in `augment/transforms`.
    """

    flips: bool = True
    rotation: float = Field(0, ge=0, le=180)
    shift: Share = 0
    shear: Share = 0
    zoom: Share = 0
    stretch: Share = 0
    brightness: Share = 0
    camera: Share = 0
    light: Share = 0
    dust: Share = 0
    saturation: Share = 0
    coarse: Share = 0
    blur: Share = 0
    grain: Share = 0
    sharpen: Share = 0
    jpeg: Share = 0


class Stage(Keys):
    """A part of the schedule that trains on smaller pictures, which is quicker."""

    share: Share
    size: int = Field(ge=32)
    frozen_stages: int | None = Field(None, ge=0)


class Range(Keys):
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


class Schedule(Keys):
    """What the loop needs to know, whatever it trains."""

    seed: int = Field(0, ge=0)
    epochs: int = Field(ge=1)
    batch_size: int = Field(32, ge=2)
    optimizer: Literal["adam", "adamw"] = "adam"
    learning_rate: float = Field(gt=0)
    weight_decay: float = Field(0, ge=0)
    schedule: Literal["constant", "cosine", "plateau"] = "constant"
    plateau_patience: int = Field(2, ge=1)
    validate_every: int = Field(1, ge=1)
    patience: int | None = Field(None, ge=1)
    keep: Literal["best", "last"] = "best"
    processes: int = Field(1, ge=1)
    compile: bool = False


class Recipe(Schedule, extra="allow"):
    """The keys that every network takes; docs/training.md describes each.

    A network's `Settings` derives from this. The loss's keys stand beside the declared ones.
    """

    reads_features: ClassVar[bool] = False
    """Whether the network's head takes the hand-made `features`."""

    name: str
    version: str = "1"
    network: str
    start_from: str | None = None
    loss: str = _DEFAULT_LOSS
    class_weights: bool = False
    set_priors: bool = False

    split: tuple[Annotated[float, Field(gt=0)], ...] | None = Field(None, min_length=2, max_length=3)
    preprocessing: Preprocessing
    augment: Augment = Augment()
    ramp: tuple[Stage, ...] = ()
    photos_per_epoch: int | None = Field(None, ge=2)
    oversample: Share = 0
    balance_sets: Share = 0
    set_weights: dict[str, Annotated[float, Field(gt=0)]] = Field(default_factory=dict)
    prefer_sharp: bool = False

    select: Metric = "qwk"
    grade_rule: Literal["cuts", "argmax"] = "argmax"
    sensitivity: float = Field(0.95, gt=0, le=1)
    highest_refer: float = Field(0.5, ge=0.02, le=0.5)
    search: dict[str, Range] = Field(default_factory=dict)

    @pydantic.model_validator(mode="after")
    def _features_are_read(self) -> Self:
        if bool(self.preprocessing.features) != self.reads_features:
            verb = "needs" if self.reads_features else "does not read"
            raise ValueError(f"this network {verb} preprocessing.features = 1")
        return self

    def idle_keys(self) -> dict[str, str]:
        """The keys that do nothing beside the other settings, each with what it needs."""
        return {} if self.schedule == "plateau" else {"plateau_patience": 'schedule="plateau"'}

    def weight_of(self, head: Literal["edema", "other", "box"]) -> float:
        """The weight of a further output's loss. It is 0 unless the network has the key `HEAD_weight`."""
        return getattr(self, f"{head}_weight", 0.0)

    @property
    def teacher_runs(self) -> tuple[str, ...]:
        return getattr(self, "teachers", ())

    def epoch_length(self, photos: int) -> int:
        return min(self.photos_per_epoch or photos, photos)

    def stage(self, epoch: int) -> Stage | None:
        """The part of the ramp that an epoch, counted from 0, falls in. The last epoch is past it."""
        end = 0.0
        for stage in self.ramp:
            end += stage.share
            if epoch < min(round(end * self.epochs), self.epochs - 1):
                return stage
        return None

    def size_in(self, epoch: int) -> int:
        stage = self.stage(epoch)
        return min(stage.size, self.preprocessing.size) if stage else self.preprocessing.size

    def value_of(self, key: str) -> Any:
        """A dot leads into a table: `augment.zoom`."""
        settings = self.model_dump()
        for dumped, step in zip(settings["preprocessing"]["steps"], self.preprocessing.steps, strict=True):
            dumped["settings"] = step.with_defaults()
        table, last = _place_of(key, settings)
        return table[last]

    def as_toml(self) -> str:
        import tomli_w

        return tomli_w.dumps(self.model_dump(mode="json", exclude_none=True))

    def changed(self, changes: Mapping[str, Any]) -> "Recipe":
        """This recipe with some keys set anew. A dot leads into a table: `augment.zoom`.

        With another network or loss, the keys that only the former took are dropped.
        """
        settings = _admitted(
            self.model_dump() | {key: changes[key] for key in changes.keys() & {"network", "loss"}}
        )
        settings = _without_foreign_keys(settings)
        for key, value in sorted(changes.items(), key=lambda change: change[0] == "search"):
            if key.startswith("search."):  # the rest is one key, dots and all
                settings["search"][key.removeprefix("search.")] = value
            elif key == "pasting":
                if value:
                    raise RecipeError("Lesions are no longer pasted, since that showed no gain.")
            else:
                settings["search"].pop(key, None)  # what is set is no longer searched
                table, last = _place_of(key, settings)
                table[last] = os.fspath(value) if isinstance(value, os.PathLike) else value
        return _validated(_admitted(settings))


class TransferRecipe(Recipe):
    """The keys of a network that stands on pretrained backbones."""

    frozen_stages: int = Field(0, ge=0, le=ALL_STAGES)
    frozen_views: int = Field(4, ge=1)
    layer_decay: float = Field(1, gt=0, le=1)
    head_learning_rate: float | None = Field(None, gt=0)
    dropout: float = Field(0.2, ge=0, lt=1)

    def idle_keys(self) -> dict[str, str]:
        idle = super().idle_keys()
        if self.frozen_stages < ALL_STAGES or self.ramp:
            return idle | {"frozen_views": "frozen_stages=5, and no ramp"}
        return idle | dict.fromkeys(("layer_decay", "drop_path"), "frozen_stages below 5")

    def frozen_in(self, epoch: int) -> int:
        stage = self.stage(epoch)
        return self.frozen_stages if stage is None or stage.frozen_stages is None else stage.frozen_stages


class BackboneRecipe(TransferRecipe):
    """The keys of a network with one backbone."""

    backbone: str
    pretrained: bool | str = True


def recipe_names() -> list[str]:
    files = (resources.files(__package__) / "recipes").iterdir()
    return sorted(file.name.removesuffix(".toml") for file in files if file.name.endswith(".toml"))


def load_recipe(name: str | os.PathLike[str], assignments: Iterable[str] | Mapping[str, Any] = ()) -> Recipe:
    """Read a shipped recipe or a TOML file, then apply `KEY=VALUE` assignments, or a dict of changes."""
    settings = _admitted(_read(os.fspath(name)))
    changes = assignments if isinstance(assignments, Mapping) else dict(map(parse_assignment, assignments))
    read = _validated(_without_foreign_keys(settings) if is_format_1(settings) else settings)
    recipe = read.changed(changes)
    # A run writes every key down, so only in a file that a person wrote is a key a wish.
    is_whole = is_format_1(settings) or settings.keys() >= read.model_dump(exclude_none=True).keys()
    written = {} if is_whole or os.fspath(name) in recipe_names() else settings
    for key in (*_dotted(written), *_dotted(changes)):
        if needs := recipe.idle_keys().get(key):
            raise RecipeError(f"The key {key} does nothing in this recipe; it needs {needs}.")
    return recipe


def _dotted(settings: Mapping[str, Any]) -> list[str]:
    """The keys, and those of their tables."""
    inner = [f"{key}.{name}" for key, table in settings.items() if isinstance(table, dict) for name in table]
    return [*settings, *inner]


def stored_recipe(settings: Mapping[str, Any]) -> Recipe:
    """The recipe that a card or a run holds, of any format. Nothing that it names is imported."""
    return _validated(_without_foreign_keys(as_trained(settings)))


def recipe_preprocessing(name: str, assignments: Iterable[str] = ()) -> Preprocessing:
    """A recipe's preprocessing alone, which needs no torch."""
    settings = _read(name)
    for key, value in map(parse_assignment, assignments):
        if key.partition(".")[0] != "preprocessing":
            raise RecipeError(f"Only the keys of preprocessing count here, and not {key!r}.")
        table, last = _place_of(key, settings)
        table[last] = value
    return _checked(Preprocessing, _with_admitted_steps(settings.get("preprocessing")), "preprocessing")


def parse_assignment(assignment: str) -> tuple[str, Any]:
    """Split `KEY=VALUE`. The value is TOML; a shell eats quotes, so what is not TOML is a string."""
    key, equals, value = assignment.partition("=")
    if not equals:
        raise RecipeError(f"Give a setting as KEY=VALUE, not {assignment!r}.")
    try:
        return key.strip(), tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return key.strip(), value.strip()


def _read(name: str) -> dict[str, Any]:
    if name in recipe_names():
        text = (resources.files(__package__) / "recipes" / f"{name}.toml").read_text("utf-8")
    elif Path(name).is_file():
        text = Path(name).read_text("utf-8-sig", errors="replace")
    else:
        raise RecipeError(f"There is no recipe {name!r}. {_nearest(name, recipe_names())}")
    try:
        return {"name": Path(name).stem, **tomllib.loads(text)}
    except tomllib.TOMLDecodeError as error:
        raise RecipeError(f"The recipe {name} is not valid TOML: {error}.") from error


def _place_of(key: str, settings: dict[str, Any]) -> tuple[dict[str, Any], str]:
    """The table that a dotted key lies in, and its name there. A number is a place in a list, from 0."""
    *names, last = key.split(".")
    table: Any = settings
    for name in names:
        if isinstance(table, dict):
            table = table.setdefault(name, {})
        elif isinstance(table, list | tuple) and name.isdecimal() and int(name) < len(table):
            table = table[int(name)]
        else:
            raise RecipeError(f"The recipe has no key {key!r}, since it has no {name!r} there.")
    if not isinstance(table, dict):
        raise RecipeError(f"The recipe has no key {key!r}, since {names[-1]!r} is no table.")
    return table, last


def _admitted(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Import the code that the user names, and put names in the place of objects."""
    if "network" not in settings:
        raise RecipeError(f"The recipe names no network; there are {', '.join(NETWORKS.names())}.")
    return {
        **settings,
        "network": NETWORKS.admit(settings["network"]),
        "loss": LOSSES.admit(settings.get("loss", _DEFAULT_LOSS)),
        "preprocessing": _with_admitted_steps(settings.get("preprocessing")),
    }


def _with_admitted_steps(preprocessing: Any) -> Any:
    """What has the wrong shape is left for the checks to name."""
    if not (isinstance(preprocessing, dict) and isinstance(preprocessing.get("steps"), list | tuple)):
        return preprocessing
    steps = [step if isinstance(step, dict) else {"name": step} for step in preprocessing["steps"]]
    return preprocessing | {"steps": [step | {"name": STEPS.admit(step.get("name", ""))} for step in steps]}


def _owners(settings: Mapping[str, Any]) -> tuple[type[Recipe], type[Keys]]:
    """The classes that check the network's keys and the loss's."""
    recipe = NETWORKS.find(settings["network"]).Settings
    if not issubclass(recipe, Recipe):
        raise RecipeError(f"The Settings of {settings['network']} must derive from Recipe.")
    return recipe, LOSSES.find(settings.get("loss", _DEFAULT_LOSS))


def _keys(*owners: type[pydantic.BaseModel]) -> list[str]:
    fields = {name: field.annotation for owner in owners for name, field in owner.model_fields.items()}
    inner = [f"{key}.{name}" for key, table in fields.items() for name in getattr(table, "model_fields", ())]
    return [*fields, *inner]


def _is_among(key: str, keys: list[str]) -> bool:
    """A step checks its own settings."""
    return key in keys or bool(_STEP_SETTING.fullmatch(key))


def _without_foreign_keys(settings: Mapping[str, Any]) -> dict[str, Any]:
    recipe, loss = _owners(settings)
    keys = _keys(recipe, loss)
    own = {key: value for key, value in settings.items() if key in keys}
    own["search"] = {key: allowed for key, allowed in own.get("search", {}).items() if _is_among(key, keys)}
    if not recipe.reads_features and isinstance(own.get("preprocessing"), dict):
        own["preprocessing"] = own["preprocessing"] | {"features": None}
    return own


def _validated(settings: Mapping[str, Any]) -> Recipe:
    recipe, loss = _owners(settings)
    if shared := recipe.model_fields.keys() & loss.model_fields.keys():
        raise RecipeError(f"The network and the loss both have the key {min(shared)!r}.")
    if isinstance(settings.get("augment"), dict):
        settings = {**settings, "augment": without_wear(settings["augment"])}
    keys, search = _keys(recipe, loss), settings.get("search")
    tables = {key.partition(".")[0] for key in keys if "." in key}
    inner = [
        f"{name}.{key}" for name in tables if isinstance(settings.get(name), dict) for key in settings[name]
    ]
    for key in (*settings, *inner, *(search if isinstance(search, dict) else ())):
        if not _is_among(key, keys):
            raise RecipeError(
                f"With the network {settings['network']} and the loss {settings.get('loss', _DEFAULT_LOSS)}, "
                f"the recipe has no key {key!r}. {_nearest(key, keys)}"
            )
    own = _checked(loss, {key: settings[key] for key in settings.keys() & loss.model_fields})
    return _checked(recipe, {**settings, **own.model_dump()})


def _checked(owner: type[Model], settings: Any, *table: str) -> Model:
    try:
        return owner.model_validate(settings)
    except pydantic.ValidationError as errors:
        error = errors.errors()[0]
        key, cause = ".".join(map(str, (*table, *error["loc"]))), error["msg"].removeprefix("Value error, ")
        raise RecipeError(f"The recipe's {key or 'settings'} cannot be used: {cause}.") from errors


def _nearest(word: str, valid: list[str]) -> str:
    return f"Did you mean {difflib.get_close_matches(word, valid, 1, cutoff=0)[0]!r}?"

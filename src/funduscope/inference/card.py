"""`card.json`: all that is known about a model, and all that is needed to run it."""

from typing import Annotated, Any, Literal, Self

import pydantic
from pydantic import Field

from funduscope.domain.record import Record
from funduscope.domain.scales import GRADE_NAMES, Scale
from funduscope.imaging.preprocessing import Preprocessing

FORMAT = 1
NOTICE = (
    "This is no approved medical device. The weights derive from the training sets listed here and "
    "fall under their terms; the bundled model's sets include non-commercial ones."
)
Probability = Annotated[float, Field(ge=0, le=1)]


class Calibration(Record):
    """p = softmax(logits / temperature + bias); p_referable = sigmoid(slope * logit(raw) + intercept)."""

    temperature: float = Field(gt=0)
    bias: tuple[float, ...]
    slope: float = Field(gt=0)
    intercept: float


class Thresholds(Record):
    grade_cuts: tuple[float, ...] | None
    """The severities at which each next grade begins. Without them the likeliest grade is taken."""
    refer: Probability
    """On `p_referable`."""
    urgent: Probability
    """On the probability of the top grade."""
    clear: Probability
    """On `p_referable`, for a photo that is ungradable."""


class Gate(Record):
    size: int = Field(ge=32, le=1024)
    not_fundus: Probability
    ungradable: Probability
    off_centre: Probability


class Maps(Record):
    size: int = Field(ge=32, le=2048)
    thresholds: dict[str, Probability]


class TrainingSet(Record):
    name: str
    terms: str
    photos: int


class Figure(Record):
    """A measurement, with its 95% interval."""

    dataset: str
    split: str
    measure: str
    value: float
    low: float | None
    high: float | None
    n: int


class Card(Record):
    format: Literal[1]
    name: str
    version: str
    notice: str = NOTICE
    scale: Scale
    preprocessing: Preprocessing
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    extras: tuple[str, ...] = ()
    calibration: Calibration | None
    thresholds: Thresholds
    gate: Gate
    maps: Maps | None = None
    training_sets: tuple[TrainingSet, ...] = ()
    figures: tuple[Figure, ...] = ()
    recipe: dict[str, Any] = Field(default_factory=dict)

    @property
    def label(self) -> str:
        return f"{self.name} {self.version}"

    @property
    def grades(self) -> int:
        return len(GRADE_NAMES[self.scale])

    @pydantic.model_validator(mode="after")
    def _fits_the_scale(self) -> Self:
        cuts = self.thresholds.grade_cuts
        if cuts is not None and (len(cuts) != self.grades - 1 or list(cuts) != sorted(cuts)):
            raise ValueError(f"grade_cuts must be {self.grades - 1} rising numbers")
        if self.calibration and len(self.calibration.bias) != self.grades:
            raise ValueError(f"bias must be {self.grades} numbers")
        return self

"""`card.json`: all that is known about a model, and all that is needed to run it."""

from typing import Annotated, Any, Literal, Self

import pydantic
from pydantic import Field

from funduscope.domain.record import Record
from funduscope.domain.scales import OtherFinding, Scale, grade_names, parse_scale
from funduscope.imaging.preprocessing import Preprocessing

FORMAT = 2
NOTICE = (
    "This is no approved medical device. The weights derive from the training sets listed here and "
    "fall under their terms; the bundled model's sets include non-commercial ones."
)
Probability = Annotated[float, Field(ge=0, le=1)]


class Scaling(Record):
    """p = softmax(logits / temperature + bias)."""

    temperature: float = Field(gt=0)
    bias: tuple[float, ...]


class Calibration(Scaling):
    """The grades' scaling, and p_referable = sigmoid(slope * logit(raw) + intercept)."""

    slope: float = Field(gt=0)
    intercept: float
    edema: Scaling | None = None


class Borderline(Record):
    """Where the zone between `routine` and `refer` begins, and what refers besides `Thresholds.refer`."""

    start: Probability
    """On `p_referable`."""
    start_near_limit: Probability
    """The same, for a photo that the gate nearly refused."""
    severe: Probability
    """On the probability of grades 3 and 4 together."""
    with_edema: Probability
    """On `p_referable`, where edema risk 2 is likeliest."""


class Thresholds(Record):
    grade_cuts: tuple[float, ...] | None
    """The severities at which each next grade begins. Without them the likeliest grade is taken."""
    refer: Probability
    """On `p_referable`."""
    urgent: Probability
    """On the probability of the top grade."""
    clear: Probability
    """On `p_referable`, for a photo that is ungradable."""
    borderline: Borderline | None = None
    """Without it, a model has two zones."""


class Sign(Record):
    """An other finding is named where sigmoid(slope * logit + intercept) reaches the threshold."""

    slope: float = Field(gt=0)
    intercept: float
    threshold: Probability


class Gate(Record):
    size: int = Field(ge=32, le=1024)
    not_fundus: Probability
    ungradable: Probability
    off_centre: Probability
    near_limit: Probability | None = None
    """On the same output as `ungradable`, and below it."""


class Maps(Record):
    size: int = Field(ge=32, le=2048)
    thresholds: dict[str, Probability]
    sure: dict[str, Probability] = Field(default_factory=dict)
    """A photo gets marks only if one lesion's peak reaches its kind's value here."""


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
    format: Literal[1, 2]
    name: str
    version: str
    notice: str = NOTICE
    scale: Annotated[Scale, pydantic.AfterValidator(parse_scale)]
    preprocessing: Preprocessing
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    extras: tuple[str, ...] = ()
    calibration: Calibration | None
    thresholds: Thresholds
    other_findings: dict[OtherFinding, Sign] = Field(default_factory=dict)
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
        return len(grade_names(self.scale))

    @pydantic.model_validator(mode="after")
    def _fits_the_scale(self) -> Self:
        cuts = self.thresholds.grade_cuts
        if cuts is not None and (len(cuts) != self.grades - 1 or list(cuts) != sorted(cuts)):
            raise ValueError(f"grade_cuts must be {self.grades - 1} rising numbers")
        if self.calibration and len(self.calibration.bias) != self.grades:
            raise ValueError(f"bias must be {self.grades} numbers")
        if self.calibration and self.calibration.edema and len(self.calibration.edema.bias) != 3:
            raise ValueError("the edema's bias must be 3 numbers")
        if self.other_findings and "other_logits" not in self.outputs:
            raise ValueError("other_findings need the output other_logits")
        return self

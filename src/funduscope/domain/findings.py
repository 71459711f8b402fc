"""What the networks said of one photo. Nothing here is a decision or a sentence."""

from typing import Literal, Self, TypeAlias

from funduscope.domain.record import Record
from funduscope.domain.scales import Eye, OtherFinding, Scale

Status: TypeAlias = Literal["graded", "ungradable", "not_fundus", "unreadable"]
Modality: TypeAlias = Literal[
    "grey", "wide_field", "outer_eye", "other", "red_free", "single_colour", "angiogram", "oct"
]
"""What a picture is, where it is no standard colour fundus photo."""
Fault: TypeAlias = Literal["blur", "dark", "glare", "lashes", "haze", "too_small", "several_fields"]
"""Why a fundus photo cannot be graded."""
Limit: TypeAlias = Literal["off_centre", "thumbnail"]
"""Why a graded photo shows too little to clear an eye. It can still refer."""
Risk: TypeAlias = Literal["unknown", "low", "borderline", "referable", "urgent"]
"""The zone that the model's thresholds put a photo in. Only a graded photo is low or borderline."""


class Quality(Record):
    """The gate's answer."""

    status: Status
    cause: Modality | Fault | None = None
    """A modality for `not_fundus`, and a fault for `ungradable`."""
    tagged: bool = False
    """Whether the cause comes from the file's own tags."""
    error: str | None = None
    """The decoder's message, for `unreadable`."""
    limits: tuple[Limit, ...] = ()
    p_ungradable: float | None = None
    near_limit: bool = False
    """Graded, but nearly refused."""
    apparent_eye: Eye | None = None


class Prediction(Record):
    """The grader's answer, whether or not the gate lets it stand."""

    probabilities: tuple[float, ...]
    severity: float
    grade: int
    edema: int | None
    p_referable: float


class Findings(Record):
    """The properties give only what may be shown for a patient. `prediction` is for evaluation."""

    model: str
    quality: Quality
    prediction: Prediction | None = None
    risk: Risk = "unknown"
    other: tuple[OtherFinding, ...] | None = None
    """Signs of other conditions. None means not assessed."""
    scale: Scale = "icdr"
    frame: int = 0
    """Which of the file's frames this is about."""

    @classmethod
    def unreadable(cls, error: str, model: str) -> Self:
        return cls(model=model, quality=Quality(status="unreadable", error=error))

    @property
    def status(self) -> Status:
        return self.quality.status

    @property
    def _of_graded(self) -> Prediction | None:
        return self.prediction if self.status == "graded" else None

    @property
    def _of_fundus(self) -> Prediction | None:
        return self.prediction if self.status in ("graded", "ungradable") else None

    @property
    def grade(self) -> int | None:
        return self._of_graded.grade if self._of_graded else None

    @property
    def edema(self) -> int | None:
        return self._of_graded.edema if self._of_graded else None

    @property
    def probabilities(self) -> tuple[float, ...] | None:
        return self._of_graded.probabilities if self._of_graded else None

    @property
    def severity(self) -> float | None:
        return self._of_fundus.severity if self._of_fundus else None

    @property
    def p_referable(self) -> float | None:
        return self._of_fundus.p_referable if self._of_fundus else None

    @property
    def has_laser_scars(self) -> bool:
        return "laser" in (self.other or ())

    @property
    def concern(self) -> tuple[bool, bool, bool, bool, bool, bool, float]:
        """A key for the photo that should speak for several: the most worrying, or else the best."""
        return (
            self.risk == "urgent",
            self.risk == "referable" or self.has_laser_scars,
            self.risk == "borderline",
            self.status == "graded",
            self.status == "ungradable",
            not self.quality.limits,
            self.severity or 0,
        )


class Marks(Record):
    """What the maps network found, in the photo's own pixels."""

    disc: tuple[int, int]
    fovea: tuple[int, int]
    lesions: dict[str, int]

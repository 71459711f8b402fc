"""Referral policies: which findings lead to which decision, and how soon."""

import difflib
import tomllib
from pathlib import Path
from typing import Any, Literal, Self

import pydantic
from pydantic import Field

from funduscope.domain.grounds import Decision, Ground, GroundCode
from funduscope.domain.record import Record
from funduscope.errors import PolicyError

DEFAULT = "ico-high"
_SHIPPED = Path(__file__).parent / "policies"


class _Action(Record):
    decision: Decision
    days: int = Field(ge=0, le=1826, strict=True)
    code: str | None = None
    """The programme's own name for the finding, such as R2."""

    def ground(self, code: GroundCode, **parameters: Any) -> Ground:
        return Ground(code=code, decision=self.decision, days=self.days, label=self.code, **parameters)


class Outcome(_Action):
    decision: Literal["routine", "refer", "urgent"]


class Borderline(_Action):
    decision: Literal["borderline"] = "borderline"


class Retake(_Action):
    decision: Literal["retake"] = "retake"


class Referral(Outcome):
    decision: Literal["refer", "urgent"]


class Rule(Outcome):
    """Applies to an eye with this grade, this edema risk, and this decimal acuity or worse, if given."""

    grade: int | None = Field(None, ge=0, le=4, strict=True)
    edema: int | None = Field(None, ge=0, le=2, strict=True)
    acuity: float | None = Field(None, gt=0, le=2)

    def fits(self, grade: int, edema: int | None, acuity: float | None) -> bool:
        sees_poorly = self.acuity is None or (acuity is not None and acuity <= self.acuity)
        return self.grade in (None, grade) and self.edema in (None, edema) and sees_poorly


class Policy(Record):
    """Every rule that fits applies. The most urgent decision and the shortest interval win."""

    format: Literal[1] = 1
    name: str
    source: str = ""
    rules: tuple[Rule, ...]
    suspected: Referral
    """For a referral that comes from `p_referable` alone."""
    suspected_urgent: Referral
    ungradable: Referral
    poor_acuity: Outcome = Outcome(decision="refer", days=90)
    least_acuity: float = Field(0.5, gt=0, le=2)
    """Decimal acuity below this is poor; 0.5 is 6/12 or 20/40."""
    symptoms: Outcome = Outcome(decision="refer", days=30)
    laser: Outcome = Outcome(decision="refer", days=90)
    pregnancy: Outcome = Outcome(decision="refer", days=30)
    borderline: Borderline = Borderline(days=90)
    """When to photograph again an eye that is too close to call, if no grader settles it."""
    earlier_severe: Referral = Referral(decision="refer", days=90)
    """For an eye that was once signed as grade 3 or 4."""
    other_cause: Referral = Referral(decision="refer", days=30)
    photograph_again: Retake = Retake(days=30)
    treated_stable: Outcome = Outcome(decision="routine", days=180)

    def matching(self, grade: int, edema: int | None, acuity: float | None = None) -> list[Rule]:
        return [rule for rule in self.rules if rule.fits(grade, edema, acuity)]

    @pydantic.model_validator(mode="after")
    def _complete_and_safe(self) -> Self:
        for grade in range(5):
            if not self.matching(grade, None):
                raise ValueError(f"grade {grade} needs a rule that holds whatever the edema")
        for grade, edema in ((3, None), (4, None), (0, 2), (1, 2), (2, 2)):
            if all(rule.decision == "routine" for rule in self.matching(grade, edema)):
                raise ValueError(f"{'edema risk 2' if edema else f'grade {grade}'} must lead to a referral")
        return self


def policy_names() -> list[str]:
    return sorted(file.stem for file in _SHIPPED.glob("*.toml"))


def load_policy(name: str = DEFAULT) -> Policy:
    """A shipped policy by name, or a TOML file."""
    file = _SHIPPED / f"{name}.toml" if name in policy_names() else Path(name)
    if not file.is_file():
        nearest = difflib.get_close_matches(name, policy_names(), 1, cutoff=0)[0]
        raise PolicyError(f"There is no policy or file {name!r}. Did you mean {nearest!r}?")
    try:
        return Policy.model_validate(tomllib.loads(file.read_text("utf-8-sig")))
    except pydantic.ValidationError as errors:
        error = errors.errors()[0]
        where = ".".join(map(str, error["loc"])) or "rules"
        raise PolicyError(f"The policy {name} cannot be used ({where}: {error['msg']}).") from errors
    except (ValueError, OSError) as error:
        raise PolicyError(f"The policy {name} is not valid TOML in UTF-8: {error}.") from error

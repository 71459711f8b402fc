"""Referral policies: which findings lead to which decision, and how soon."""

import difflib
import tomllib
from pathlib import Path
from typing import Literal, Self

import pydantic
from pydantic import Field

from funduscope.domain.record import Record
from funduscope.errors import PolicyError

DEFAULT = "ico-high"
_SHIPPED = Path(__file__).parent / "policies"


class Outcome(Record):
    decision: Literal["routine", "refer", "urgent"]
    days: int = Field(ge=0, le=1826, strict=True)
    code: str | None = None
    """The programme's own name for the finding, such as R2."""


class Referral(Outcome):
    decision: Literal["refer", "urgent"]


class Rule(Outcome):
    """Applies to an eye with this grade, this edema risk, or both."""

    grade: int | None = Field(None, ge=0, le=4, strict=True)
    edema: int | None = Field(None, ge=0, le=2, strict=True)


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

    def matching(self, grade: int, edema: int | None) -> list[Rule]:
        return [rule for rule in self.rules if rule.grade in (None, grade) and rule.edema in (None, edema)]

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

"""What is known of a patient besides the photos."""

import re
from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from funduscope.datasets.labels import MISSING, eye_of, value_of
from funduscope.datasets.table import Row
from funduscope.screening.card import Record

_YES = {**dict.fromkeys(("yes", "y", "true", "1"), True), **dict.fromkeys(("no", "n", "false", "0"), False)}
_BELOW_THE_CHART = {"cf", "hm", "pl", "lp", "npl", "nlp"}
"""Counting fingers, hand movements, and light perception or none."""


class EyeHistory(Record):
    acuity: float | None = Field(None, ge=0, le=3)
    """Decimal: 1.0 is 6/6."""
    unavailable: Literal["absent", "cannot_photograph"] | None = None


class History(Record):
    """What the operator knows. Only an absent eye can make a decision less urgent."""

    right: EyeHistory = EyeHistory()
    left: EyeHistory = EyeHistory()
    symptoms: bool = False
    laser: bool = False
    pregnant: bool = False

    def joined(self, other: "History") -> "History":
        """With what only `other` has recorded."""
        return other.model_copy(
            update={name: getattr(self, name) for name in self.model_dump(exclude_defaults=True)}
        )


def history_of(rows: Sequence[Row]) -> History:
    """From a patient's rows in a table. An acuity in a row without an eye holds for both."""
    flags = {
        name: any(value_of(row, name, _YES) for row in rows) for name in ("symptoms", "laser", "pregnant")
    }
    measured = [(eye_of(row), _acuity(row)) for row in rows if row.get("acuity").casefold() not in MISSING]
    eyes = {
        eye: {"acuity": min((acuity for side, acuity in measured if side in (eye, None)), default=None)}
        for eye in ("right", "left")
    }
    return History.model_validate({**flags, **eyes})


def _acuity(row: Row) -> float:
    text = row.get("acuity")
    if text.casefold() in _BELOW_THE_CHART:
        return 0
    match = re.fullmatch(r"(\d+(?:\.\d+)?)(?:/([1-9]\d*(?:\.\d+)?)(?:[-+]\d)?)?", text.replace(",", "."))
    if not match or (acuity := float(match[1]) / float(match[2] or 1)) > 3:
        raise row.error(f"{text!r} is no acuity; write it as 0.5, 6/12, 20/40, CF, HM, PL or NPL.")
    return acuity

"""What is known of a patient besides the photos."""

from typing import Literal

from pydantic import Field

from funduscope.domain.record import Record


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

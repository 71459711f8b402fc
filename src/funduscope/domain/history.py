"""What is known of a patient besides the photos."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any, Literal

import pydantic
from pydantic import Field

from funduscope.domain.acuity import parse_acuity
from funduscope.domain.record import Record
from funduscope.domain.scales import Eye
from funduscope.errors import UsageError


class EyeHistory(Record):
    acuity: float | None = Field(None, ge=0, le=3)
    """Decimal: 1.0 is 6/6. It may be given as the clinic writes it, such as `6/60` or `HM`."""
    acuity_written: str | None = Field(None, max_length=100)
    """The text that `acuity` was given as, to show it again."""
    unavailable: Literal["absent", "cannot_photograph"] | None = None

    @pydantic.model_validator(mode="before")
    @classmethod
    def _read_acuity(cls, fields: Any) -> Any:
        if not isinstance(fields, dict):
            return fields
        acuity, written = fields.get("acuity"), fields.get("acuity_written")
        if isinstance(acuity, str):
            written = acuity.strip() or None
            acuity = parse_acuity(written) if written else None
        elif isinstance(written, str) and not _means(written, acuity):
            written = None
        return fields | {"acuity": acuity, "acuity_written": written}


def _means(written: str, acuity: object) -> bool:
    with suppress(UsageError):
        return parse_acuity(written) == acuity
    return False


class History(Record):
    """What the operator knows. Only an absent eye can make a decision less urgent."""

    right: EyeHistory = Field(default_factory=EyeHistory)
    left: EyeHistory = Field(default_factory=EyeHistory)
    symptoms: bool = False
    laser: bool = False
    pregnant: bool = False

    def of(self, eye: Eye | None) -> EyeHistory:
        return self.right if eye == "right" else self.left if eye == "left" else EyeHistory()

    def without_absent_eyes(self) -> "History":
        """What is left can only make a decision more urgent."""
        right, left = (
            eye.replace(unavailable=None) if eye.unavailable == "absent" else eye
            for eye in (self.right, self.left)
        )
        return self.replace(right=right, left=left)

    @classmethod
    def combined(cls, histories: Iterable["History"]) -> "History":
        """Of several accounts of one exam: all that any of them reports, and each eye's worst acuity."""
        accounts = list(histories)
        return cls(
            right=_combined_eye([account.right for account in accounts]),
            left=_combined_eye([account.left for account in accounts]),
            symptoms=any(account.symptoms for account in accounts),
            laser=any(account.laser for account in accounts),
            pregnant=any(account.pregnant for account in accounts),
        )


def _combined_eye(accounts: list[EyeHistory]) -> EyeHistory:
    measured = [account for account in accounts if account.acuity is not None]
    worst = min(measured, key=lambda account: account.acuity or 0, default=EyeHistory())
    reasons = {account.unavailable for account in accounts if account.unavailable}
    return worst.replace(unavailable="cannot_photograph" if len(reasons) > 1 else next(iter(reasons), None))

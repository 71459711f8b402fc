"""From grounds to one decision and one interval."""

import datetime
from collections.abc import Iterable
from typing import TypedDict, TypeVar

from funduscope.domain.grounds import Decision, Ground, strongest_first

Number = TypeVar("Number", int, float)


class Decided(TypedDict):
    decision: Decision
    days: int | None
    due: datetime.date | None
    grounds: tuple[Ground, ...]


def decide(grounds: Iterable[Ground], date: datetime.date) -> Decided:
    """The most urgent decision and the shortest interval win. A retake on the spot has no interval."""
    ranked = strongest_first(grounds)
    days = min((ground.days for ground in ranked if ground.days is not None), default=None)
    if ranked[0].decision == "retake" and ranked[0].days is None:
        days = None
    due = None if days is None else date + datetime.timedelta(days)
    return Decided(decision=ranked[0].decision, days=days, due=due, grounds=ranked)


def worst(values: Iterable[Number | None]) -> Number | None:
    return max((value for value in values if value is not None), default=None)

"""What the server runs with, and whether anything has changed."""

import datetime
from collections.abc import Iterable

from fastapi import APIRouter, Request
from pydantic import BaseModel

from funduscope.clinic.roles import Role
from funduscope.clinic.store import counters
from funduscope.domain.scales import grade_names
from funduscope.reports.wording import DECISIONS
from funduscope.server.access import Operator
from funduscope.server.dependencies import TheClinic

router = APIRouter()

_EDEMA = ("No hard exudates", "Exudates away from the fovea", "Exudates near the fovea")
_OUTCOMES = {
    "as_graded": "As graded",
    "refer": "Refer for another cause",
    "refer_today": "Refer today, for another cause",
    "photograph_again": "Photograph again",
    "treated_stable": "Treated and stable",
}


class Choice(BaseModel):
    value: int | str
    label: str


class Status(BaseModel):
    model: str
    policy: str
    account: str | None
    role: Role
    maps: bool
    today: datetime.date
    second_look: float
    blind: float
    watching: bool
    grades: list[Choice]
    edema: list[Choice]
    outcomes: list[Choice]
    decisions: list[Choice]
    languages: list[Choice]


class Changes(BaseModel):
    count: int


@router.get("/status")
def status(user: Operator, clinic: TheClinic, request: Request) -> Status:
    """The model and policy in use, who is signed in, and the words for each choice."""
    return Status(
        model=clinic.card.label,
        policy=clinic.policy.name,
        account=user.account,
        role=user.role,
        maps=bool(clinic.card.maps),
        today=clinic.today(),
        second_look=clinic.second_look,
        blind=clinic.blind,
        watching=request.app.state.hears_cameras,
        grades=choices(enumerate(name.capitalize() for name in grade_names("icdr"))),
        edema=choices(enumerate(_EDEMA)),
        outcomes=choices(_OUTCOMES.items()),
        decisions=choices(DECISIONS.items()),
        languages=choices(clinic.details.languages().items()),
    )


def choices(pairs: Iterable[tuple[int | str, str]]) -> list[Choice]:
    return [Choice(value=value, label=label) for value, label in pairs]


@router.get("/changes")
def changes(user: Operator, clinic: TheClinic) -> Changes:
    """A number that rises with every change to the database. Asking costs next to nothing."""
    with clinic.database.transaction(write=False) as db:
        return Changes(count=counters.changes(db))

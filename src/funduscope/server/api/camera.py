"""Who sits at the camera, and what has come from it."""

from typing import Annotated

from fastapi import APIRouter, Path, Request
from pydantic import BaseModel

from funduscope.clinic import blind
from funduscope.clinic.records import Arrivals
from funduscope.clinic.requests import AtCamera
from funduscope.clinic.store import patients
from funduscope.server.access import Operator
from funduscope.server.dependencies import TheClinic

router = APIRouter()


class Heard(BaseModel):
    warning: str | None
    """Why photos that name nobody would not be filed under this patient."""


@router.put("/stations/{station}")
def say_who_is_at_the_camera(
    user: Operator,
    clinic: TheClinic,
    request: Request,
    station: Annotated[str, Path(max_length=100)],
    says: AtCamera,
) -> Heard:
    """`station` is any name that one screen keeps to. Repeat this at least once a minute."""
    with clinic.database.transaction(write=False) as db:
        is_gone = says.patient and not patients.find(db, says.patient)
    warning = request.app.state.stations.hear(station, AtCamera() if is_gone else says)
    return Heard(warning="This patient's record is gone; find the patient again." if is_gone else warning)


@router.get("/arrivals")
def arrivals(user: Operator, clinic: TheClinic, request: Request) -> Arrivals:
    """The watched folder's state, and the answer to each of today's last files."""
    folder = request.app.state.watched_folder
    with clinic.database.transaction(write=False) as db:
        recent = request.app.state.arrivals.of_the_day(db, clinic.today(), blind.hidden_from(db, user))
    return Arrivals(
        watching=request.app.state.hears_cameras, warning=folder and folder.warning, photos=recent
    )

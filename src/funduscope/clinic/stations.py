"""Who sits at the camera, so that a photo which names nobody can be filed. In any doubt, it is not."""

import datetime
import threading
import time
from dataclasses import dataclass, replace
from sqlite3 import Connection

from funduscope.clinic.requests import AtCamera
from funduscope.clinic.store import exams, patients
from funduscope.clinic.store.patients import StoredPatient
from funduscope.clinic.store.photos import WhyApart
from funduscope.domain.photo import FiledPhoto
from funduscope.domain.scales import Eye
from funduscope.domain.statements import Statement
from funduscope.screening.filing import file_photo

SILENCE = 150
"""Seconds after which a station that has not repeated itself is gone. A hidden tab speaks once a minute."""
IDLE = 20 * 60
"""Seconds without a photo after which a screen may have been left as it was."""
_CLOCK_SLACK = 0.05  # the system stamps files by a coarser clock
_WARNINGS: dict[WhyApart | None, str] = {
    "two_stations": "Another screen has a different patient at the camera. Photos that name nobody will not "
    "be filed until it is cleared.",
    "station_idle": f"No photo has come for {IDLE // 60} minutes. Choose the patient again before the next.",
}


@dataclass(frozen=True)
class Sitting:
    """Who was at the camera when a file appeared."""

    patients: tuple[int, ...]
    doubt: WhyApart | None = None
    eye: Eye | None = None
    today: bool = False


@dataclass(frozen=True)
class _Station:
    says: AtCamera
    since: float
    """When it chose this patient."""
    active: float
    heard: float


class Stations:
    """What each operator's screen last said. It is kept in memory, so a restart forgets it."""

    def __init__(self) -> None:
        self._stations: dict[str, _Station] = {}
        self._lock = threading.Lock()

    def hear(self, name: str, says: AtCamera) -> str | None:
        """Returns a warning if photos would not be filed under this station's patient."""
        with self._lock:
            now, before = time.time(), self._live().pop(name, None)
            if says.patient is None:
                return None
            since = before.since if before and before.says.patient == says.patient else now
            active = before.active if before and before.says == says else now
            self._stations[name] = _Station(says, since, active, now)
            return _WARNINGS.get(self._doubt(now))

    def sitting(self, saved: float) -> Sitting | None:
        """For a file that has just appeared. `saved` is its own time, in seconds since 1970."""
        with self._lock:
            if not self._live():
                return None
            said, doubt = [station.says for station in self._stations.values()], self._doubt(saved)
            if doubt is None:
                now = time.time()
                self._stations = {name: replace(one, active=now) for name, one in self._stations.items()}
        eyes = {one.eye for one in said if one.eye}
        return Sitting(
            patients=tuple({one.patient for one in said if one.patient}),
            doubt=doubt,
            eye=eyes.pop() if len(eyes) == 1 else None,
            today=all(one.today for one in said),
        )

    def _live(self) -> dict[str, _Station]:
        now = time.time()
        self._stations = {name: one for name, one in self._stations.items() if now - one.heard < SILENCE}
        return self._stations

    def _doubt(self, saved: float) -> WhyApart | None:
        stations = self._stations.values()
        if saved + _CLOCK_SLACK < min(station.since for station in stations):
            return "older_than_choice"
        if len({station.says.patient for station in stations}) > 1:
            return "two_stations"
        if time.time() - max(station.active for station in stations) > IDLE:
            return "station_idle"
        return None


def at_the_camera(
    db: Connection, photo: FiledPhoto, sitting: Sitting, today: datetime.date
) -> tuple[FiledPhoto, StoredPatient | None, WhyApart | None]:
    """The photo filed anew, and the sitter's record if it is theirs, or else the doubt that keeps it apart.

    A file that names a patient goes to that patient, whoever is on the screen.
    """
    sitters = [record for number in sitting.patients if (record := patients.find(db, number))]
    filing = photo.filing
    if not sitters or filing.conflicts:
        return photo, None, None
    sitter = sitters[0]
    if filing.patient:
        if sitting.doubt or not filing.patient.may_be(sitter.patient.id):
            return photo, None, None
    elif doubt := sitting.doubt or _doubt_about(db, photo, sitter, sitting, today):
        possible = () if doubt == "older_than_choice" else tuple(one.patient.id for one in sitters)
        return photo.replace(filing=filing.replace(candidates=(*filing.candidates, *possible))), None, doubt
    stated = Statement(
        patient=sitter.patient.id, eye=photo.eye or sitting.eye, date=today if sitting.today else None
    )
    return (
        photo.replace(stated=stated, filing=file_photo(photo.tags, photo.clues, stated, today)),
        sitter,
        None,
    )


def _doubt_about(
    db: Connection, photo: FiledPhoto, sitter: StoredPatient, sitting: Sitting, today: datetime.date
) -> WhyApart | None:
    others = (one for one in photo.filing.candidates if not one.may_be(sitter.patient.id))
    if any(patients.sharing_id(db, other.id) for other in others):
        return "names_another"
    if sitter.patient.person.differences(photo.tags.person):
        return "conflict"
    if photo.filing.date != today and not sitting.today:
        return "other_day"
    states = {exam.state for exam in exams.of_patient(db, sitter.number, today)}
    return "exam_finished" if states and "open" not in states else None

"""The answers to the last files that came with nobody to ask, for the operator's screen."""

import datetime
import itertools
from collections import deque
from collections.abc import Collection
from sqlite3 import Connection

from funduscope.clinic import views
from funduscope.clinic.records import Arrival, Receipt
from funduscope.clinic.store import photos

_KEPT = 30


class RecentArrivals:
    """Kept in memory. Each is shown where its photo stands now, and not at all once that is gone."""

    def __init__(self) -> None:
        self._recent: deque[Arrival] = deque(maxlen=_KEPT)
        self._numbers = itertools.count(1)

    def stored(self, file: str, receipt: Receipt) -> None:
        sentence = "This photo was taken in before." if receipt.duplicate else receipt.photo.result.reason
        self._add(file, sentence, receipt.photo.id)

    def refused(self, file: str, sentence: str) -> None:
        self._add(file, sentence, None)

    def forget_refused(self) -> None:
        """After an erasure, since a file's name may be the patient's."""
        self._recent = deque((one for one in list(self._recent) if one.photo), maxlen=_KEPT)

    def of_the_day(self, db: Connection, day: datetime.date, hidden: Collection[int] = ()) -> list[Arrival]:
        """The newest first."""
        recent = (one for one in list(self._recent) if one.time.astimezone().date() == day)
        placed = (_as_it_stands(db, one) for one in recent)
        return [one for one in placed if one and one.exam not in hidden]

    def _add(self, file: str, sentence: str, photo: int | None) -> None:
        now = datetime.datetime.now(datetime.UTC)
        self._recent.appendleft(
            Arrival(number=next(self._numbers), time=now, file=file, sentence=sentence, photo=photo)
        )


def _as_it_stands(db: Connection, arrival: Arrival) -> Arrival | None:
    if arrival.photo is None:
        return arrival
    if photos.find(db, arrival.photo) is None:
        return None
    receipt = views.receipt(db, arrival.photo, duplicate=False)
    patient = receipt.exam.patient
    return Arrival(
        **arrival.model_dump(include={"number", "time", "file", "sentence", "photo"}),
        exam=receipt.exam.id,
        patient_number=patient.number if patient else None,
        patient=patient.id if patient else None,
        eye=receipt.photo.result.eye,
        retake=receipt.retake,
        unassigned=receipt.exam.unassigned,
    )

"""The outbox as people see it, and what they can do about it."""

import datetime
from sqlite3 import Connection, Row

from pydantic import BaseModel

from funduscope.clinic import blind
from funduscope.clinic.context import Clinic
from funduscope.clinic.roles import User
from funduscope.clinic.store import audit, outbox, patients
from funduscope.clinic.store.outbox import Hold, Kind
from funduscope.errors import NotFoundError, StoreError

_TITLES: dict[Kind, str] = {"dicom": "Archive", "fhir": "Health record"}
_HOLDS: dict[Hold, str] = {
    "outdated": "This version was signed after the restored backup was made, so only an older one is left "
    "here. That is never sent. Amend the exam.",
    "reopened": "The exam was reopened. Its report goes when it is signed again.",
    "disputed": "It refers nobody, and a blind grader would refer this patient. A report goes when a grader "
    "has amended the exam.",
    "no_destination": "The server was started without this destination.",
    "restored": "It came back with a backup, and a later version may have been sent since. An administrator "
    "can release it.",
    "other_address": "It was signed while the destination was {address}. An administrator can release it "
    "to the present one.",
}


class Delivery(BaseModel):
    """A report that its destination has not confirmed."""

    id: int
    exam: int
    patient_number: int
    patient: str
    issuer: str | None
    name: str | None
    date: datetime.date
    version: int
    signed: datetime.datetime
    hold: Hold | None
    problem: str | None
    """Why it is stuck, if it is."""
    failures: int
    next_try: datetime.datetime | None
    """None while it is held, or is due now."""


class Queue(BaseModel):
    """What goes to one destination."""

    kind: Kind
    title: str
    address: str | None
    """None if the server runs without this destination."""
    unsent: int
    stuck: int
    """Of the unsent, those that have failed or are held."""
    to_release: int
    sent: int
    last_sent: datetime.datetime | None
    deliveries: list[Delivery]


class Outbox(BaseModel):
    destinations: list[Queue]
    """Those that are set, or for which reports are left."""


def show(clinic: Clinic, user: User, limit: int) -> Outbox:
    """With at most `limit` reports for each destination."""
    with clinic.database.transaction(write=False) as db:
        queues = [_queue(db, kind, clinic.destinations.get(kind), user, limit) for kind in _TITLES]
    return Outbox(destinations=[queue for queue in queues if queue.address or queue.unsent])


def retry(clinic: Clinic, kind: Kind, delivery_id: int | None) -> int:
    """Try one report, or all, now. Those that are held stay so."""
    _address(clinic, kind)
    with clinic.database.transaction() as db:
        return outbox.make_due(db, kind, delivery_id)


def release(clinic: Clinic, kind: Kind, who: str) -> int:
    """Let the reports go that a changed address or a restore has held."""
    address = _address(clinic, kind)
    with clinic.database.transaction() as db:
        if count := outbox.release(db, kind, address):
            audit.note(db, who, "release reports", detail=f"{count}, to {address}")
    return count


def queue_since(clinic: Clinic, kind: Kind, day: datetime.date, who: str) -> int:
    """Send all that was signed on this day or later, as to a new destination."""
    address = _address(clinic, kind)
    with clinic.database.transaction() as db:
        count = outbox.queue_since(db, kind, address, datetime.datetime.combine(day, datetime.time()))
        audit.note(db, who, "queue reports", detail=f"{count}, signed since {day}, to {address}")
    return count


def give_up(clinic: Clinic, kind: Kind, delivery_id: int, who: str) -> None:
    """Stop trying this version. An amendment is queued as usual."""
    with clinic.database.transaction() as db:
        if (exam_id := outbox.give_up(db, kind, delivery_id)) is None:
            raise NotFoundError("This report is no longer in the outbox.")
        audit.note(db, who, "give up sending", exam_id, kind)


def _address(clinic: Clinic, kind: Kind) -> str:
    if kind not in clinic.destinations:
        raise StoreError(f"The server was started without --send-{kind}.")
    return clinic.destinations[kind]


def _queue(db: Connection, kind: Kind, address: str | None, user: User, limit: int) -> Queue:
    sent, last = outbox.count_sent(db, kind)
    rows = outbox.unsent(db, kind, address, blind.hidden_from(db, user), limit)
    return Queue(
        kind=kind,
        title=_TITLES[kind],
        address=address,
        **dict(outbox.count_unsent(db, kind, address)),
        sent=sent,
        last_sent=_moment(last),
        deliveries=[_delivery(db, row) for row in rows],
    )


def _delivery(db: Connection, row: Row) -> Delivery:
    patient, hold = patients.line(db, row["patient_id"]), row["hold"]
    return Delivery(
        id=row["id"],
        exam=row["exam_id"],
        patient_number=patient.number,
        patient=patient.id,
        issuer=patient.issuer,
        name=patient.name,
        date=row["date"],
        version=row["version"],
        signed=row["signed"],
        hold=hold,
        problem=_HOLDS[hold].format(address=row["address"] or "not set") if hold else row["problem"],
        failures=row["failures"],
        next_try=None if hold else _moment(row["next_try"]),
    )


def _moment(seconds: float | None) -> datetime.datetime | None:
    return datetime.datetime.fromtimestamp(round(seconds), datetime.UTC) if seconds else None

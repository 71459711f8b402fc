"""Signed reports on their way to the archive and the health record."""

import datetime
from typing import Annotated

from fastapi import APIRouter, Body, Query
from pydantic import BaseModel

from funduscope.clinic.delivery import outbox
from funduscope.clinic.store.outbox import Kind
from funduscope.server.access import Administrator, Operator
from funduscope.server.dependencies import Number, TheClinic

router = APIRouter(prefix="/outbox")


class Affected(BaseModel):
    reports: int


@router.get("")
def show_outbox(
    user: Operator, clinic: TheClinic, limit: Annotated[int, Query(ge=0, le=1000)] = 100
) -> outbox.Outbox:
    """Each destination, with what it has not confirmed, and why."""
    return outbox.show(clinic, user, limit)


@router.post("/{kind}/retry")
def retry_all(user: Operator, clinic: TheClinic, kind: Kind) -> Affected:
    """Try now, without waiting for the pause to end."""
    return Affected(reports=outbox.retry(clinic, kind, None))


@router.post("/{kind}/{delivery_id}/retry")
def retry_one(user: Operator, clinic: TheClinic, kind: Kind, delivery_id: Number) -> Affected:
    """The same for one report."""
    return Affected(reports=outbox.retry(clinic, kind, delivery_id))


@router.post("/{kind}/release")
def release(user: Administrator, clinic: TheClinic, kind: Kind) -> Affected:
    """Send the reports that are held after a change of address, or after a restore."""
    return Affected(reports=outbox.release(clinic, kind, user.name))


@router.post("/{kind}/queue")
def queue_earlier(
    user: Administrator,
    clinic: TheClinic,
    kind: Kind,
    since: Annotated[datetime.date, Body(embed=True, ge=datetime.date(2000, 1, 1))],
) -> Affected:
    """Queue the last version of every exam that was signed on this day or later."""
    return Affected(reports=outbox.queue_since(clinic, kind, since, user.name))


@router.delete("/{kind}/{delivery_id}", status_code=204)
def give_up(user: Administrator, clinic: TheClinic, kind: Kind, delivery_id: Number) -> None:
    """Stop trying to send this version."""
    outbox.give_up(clinic, kind, delivery_id, user.name)

"""Emptying the outbox."""

import logging
import time
from contextlib import closing

from funduscope.clinic import letters
from funduscope.clinic.context import Clinic
from funduscope.clinic.delivery.destination import Destination, RefusedError, UnavailableError
from funduscope.clinic.store import audit, exams, outbox, patients, readings
from funduscope.clinic.store.locks import FileLock
from funduscope.clinic.store.outbox import Due
from funduscope.errors import FunduscopeError

_SECONDS_OF_REST = 55
_log = logging.getLogger(__name__)


class Courier:
    """Takes reports to one destination, one at a time, so that versions cannot overtake each other.

    A report counts as sent only after the destination has confirmed it. After a kill it is sent again.
    """

    def __init__(self, clinic: Clinic, destination: Destination) -> None:
        self.clinic, self.destination = clinic, destination
        self._is_closed = False
        self._rests_until = 0.0
        self._logged: str | None = None
        with clinic.database.transaction() as db:
            outbox.make_due(db, destination.kind)  # a restart often follows a repair

    def deliver(self) -> None:
        """Try every report that is due. Of two servers on one database, one at a time does."""
        lock = self.clinic.database.folder / f"sending-{self.destination.kind}.lock"
        while self._next_due():
            with closing(FileLock(lock, patience=60)) as turn, turn.alone():
                if due := self._next_due():
                    # If the try cannot be recorded, as on a full disk, it must not be repeated at once.
                    self._rests_until = time.monotonic() + _SECONDS_OF_REST
                    self._try(due)
                    self._rests_until = 0

    def close(self) -> None:
        self._is_closed = True
        self.destination.hang_up()

    def _next_due(self) -> Due | None:
        if self._is_closed or time.monotonic() < self._rests_until:
            return None
        with self.clinic.database.transaction(write=False) as db:
            return outbox.next_due(db, self.destination.kind, self.destination.address, time.time())

    def _try(self, due: Due) -> None:
        try:
            was_sent = self._send(due)
        except Exception as error:  # one report must not stop the rest
            if not self._is_closed:
                self._note_failure(due, error)
            return
        if was_sent:
            with self.clinic.database.transaction() as db:
                outbox.mark_sent(db, self.destination.kind, due.id, time.time())
                detail = f"version {due.version}, to {self.destination.address}"
                audit.note(db, "outbox", "send report", due.exam_id, detail)
            self._logged = None

    def _send(self, due: Due) -> bool:
        """Connecting and writing take a while, in which the exam may be erased, reopened or amended."""
        with self.destination.connected() as send:
            content = self.destination.write(letters.signed_report(self.clinic, due.exam_id, due.version))
            if not self._may_go(due):
                return False
            send(content)
        return True

    def _may_go(self, due: Due) -> bool:
        with self.clinic.database.transaction(write=False) as db:
            if not outbox.may_go(db, self.destination.kind, self.destination.address, due.id):
                return False
            holder = patients.get(db, exams.get(db, due.exam_id).patient_number or 0).patient.id
            signed_for = readings.signed_assessment(db, due.exam_id, due.version).exam.patient
        if not (signed_for and signed_for.id.may_be(holder)):
            raise RefusedError(
                "The patient's id has changed since it was signed, and the old id may be another person's. "
                "Amend the exam to send it under the new one."
            )
        return True

    def _note_failure(self, due: Due, error: Exception) -> None:
        kind, fault = self.destination.kind, f"A fault in the server stopped it ({type(error).__name__})."
        problem = str(error) if isinstance(error, FunduscopeError) else fault
        with self.clinic.database.transaction() as db:
            if isinstance(error, UnavailableError):
                outbox.mark_unavailable(db, kind, due.id, problem, time.time())
            else:
                outbox.mark_refused(db, due.id, problem, time.time())
        logged = problem if isinstance(error, UnavailableError) else "The Outbox screen says why."
        if logged != self._logged:
            _log.warning("A report did not reach %s. %s", self.destination.address, logged)
        self._logged = logged

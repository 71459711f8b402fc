"""An image archive, which takes reports by C-STORE."""

import io
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from pydicom import uid
from pynetdicom import Association, evt
from pynetdicom.status import STATUS_SUCCESS, STATUS_WARNING, STORAGE_SERVICE_CLASS_STATUS, code_to_category

from funduscope.clinic.delivery import destination
from funduscope.clinic.delivery.destination import RefusedError, UnavailableError, quoted
from funduscope.clinic.dicom_network import OWN_TITLE, checked_title, cut_off, own_entity, prepare_socket
from funduscope.clinic.store.outbox import Kind
from funduscope.errors import UsageError
from funduscope.imaging.dicom_header import parsed
from funduscope.reports.formats import load_format
from funduscope.reports.report import Report

_ADDRESS = re.compile(
    r"(?P<title>.+)@(?:(?P<host>[\w.-]+)|\[(?P<ipv6>[\w:.%]+)\]):(?P<port>\d{1,5})", re.ASCII
)
_SILENT = "The archive did not answer in time, or broke off."


class Archive:
    """Its address is `TITLE@HOST:PORT`, with its AE title."""

    kind: Kind = "dicom"

    def __init__(self, address: str) -> None:
        parts = _ADDRESS.fullmatch(address)
        if not parts or not 0 < int(parts["port"]) < 2**16:
            raise UsageError(
                f"--send-dicom needs TITLE@HOST:PORT, such as PACS@192.0.2.7:104, and not {address!r}."
            )
        self.address, self._title = address, checked_title(parts["title"])
        self._host, self._port = parts["host"] or parts["ipv6"], int(parts["port"])
        self._format = load_format("dicom")
        self._open: Association | None = None
        self._entity = own_entity()
        self._entity.add_requested_context(
            uid.EncapsulatedPDFStorage, [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian]
        )
        self._entity.connection_timeout = destination.SECONDS_TO_CONNECT
        self._entity.acse_timeout = self._entity.dimse_timeout = destination.SECONDS_TO_ANSWER

    def write(self, report: Report) -> bytes:
        return self._format.write(report)

    @contextmanager
    def connected(self) -> Iterator[Callable[[bytes], None]]:
        association = self._associate()
        try:
            yield partial(_store, association)
        finally:
            association.release()

    def hang_up(self) -> None:
        if association := self._open:
            cut_off(association)

    def _associate(self) -> Association:
        self._open = None
        try:
            association = self._entity.associate(
                self._host, self._port, ae_title=self._title, evt_handlers=[(evt.EVT_CONN_OPEN, self._opened)]
            )
        except (OSError, UnicodeError) as error:
            raise UnavailableError(f"The archive's host name {self._host} cannot be found.") from error
        if association.is_established:
            return association
        if self._open is None:
            raise UnavailableError("The archive cannot be reached. Is it running, at this host and port?")
        if association.is_rejected:
            raise UnavailableError(
                f"The archive rejects the connection. Is its AE title {self._title}, and does it know "
                f"{OWN_TITLE} at this computer's address?"
            )
        if association.rejected_contexts:
            raise UnavailableError("The archive does not take Encapsulated PDF objects.")
        raise UnavailableError(_SILENT)

    def _opened(self, event: evt.Event) -> None:
        self._open = event.assoc
        prepare_socket(event.assoc, destination.SECONDS_TO_ANSWER)


def _store(association: Association, content: bytes) -> None:
    with parsed(io.BytesIO(content)) as dataset:
        list(dataset.iterall())  # read here, where a malformed name is not quoted in a warning
    answer = association.send_c_store(dataset) if association.is_established else None
    if answer is None or "Status" not in answer:
        raise UnavailableError(_SILENT)
    if code_to_category(answer.Status) not in (STATUS_SUCCESS, STATUS_WARNING):
        _, meaning = STORAGE_SERVICE_CLASS_STATUS.get(answer.Status, ("", "Unknown"))
        raise RefusedError(
            f"The archive refused it with status {answer.Status:04X} ({meaning})."
            + quoted(str(answer.get("ErrorComment", "")))
        )

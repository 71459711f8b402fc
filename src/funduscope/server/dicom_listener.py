"""Taking photos in from cameras by C-STORE."""

import ipaddress
import logging
import socket
import threading
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, replace

from pydicom import Dataset, uid
from pydicom.dataset import FileMetaDataset
from pydicom.pixels import get_decoder
from pynetdicom import Association, evt
from pynetdicom.dsutils import encode_file_meta
from pynetdicom.sop_class import Verification  # type: ignore[attr-defined]

from funduscope.clinic import intake
from funduscope.clinic.arrivals import RecentArrivals
from funduscope.clinic.context import Clinic
from funduscope.clinic.delivery.destination import is_loopback
from funduscope.clinic.dicom_network import (
    OWN_TITLE,
    checked_title,
    cut_off,
    own_entity,
    prepare_socket,
    socket_of,
)
from funduscope.clinic.stations import Sitting, Stations
from funduscope.clinic.store.database import StorageError
from funduscope.clinic.store.photos import Origin
from funduscope.domain.tags import Tags
from funduscope.errors import PhotoError, UsageError
from funduscope.imaging.read import tags_of_unreadable
from funduscope.server.guard import MAX_UPLOAD, TOO_LARGE
from funduscope.server.settings import DicomPort, NamedCamera

_PHOTO_CLASSES = (
    uid.OphthalmicPhotography8BitImageStorage,
    uid.OphthalmicPhotography16BitImageStorage,
    uid.WideFieldOphthalmicPhotographyStereographicProjectionImageStorage,
    uid.WideFieldOphthalmicPhotography3DCoordinatesImageStorage,
    uid.VLPhotographicImageStorage,
    uid.SecondaryCaptureImageStorage,
    uid.MultiFrameTrueColorSecondaryCaptureImageStorage,
)
_SYNTAXES = (
    uid.ExplicitVRLittleEndian,
    uid.ImplicitVRLittleEndian,
    uid.ExplicitVRBigEndian,
    uid.JPEGBaseline8Bit,
    uid.JPEGExtended12Bit,
    uid.JPEGLossless,
    uid.JPEGLosslessSV1,
    uid.JPEGLSLossless,
    uid.JPEGLSNearLossless,
    uid.JPEG2000Lossless,
    uid.JPEG2000,
    uid.RLELossless,
)
_IMPLEMENTATION = uid.UID("2.25.263914427516190376241905482357190845213")
"""It never changes, so that a photo which is sent again after an upgrade is the same file."""
_STORED, _DISCARDED, _OUT_OF_RESOURCES, _CANNOT_UNDERSTAND = 0x0000, 0xB006, 0xA700, 0xC000
_UNKNOWN_CALLER, _UNKNOWN_CALLED = 3, 7
_MOST_CAMERAS_AT_ONCE = 32
_SECONDS_OF_SILENCE = 300
_SECONDS_TO_FINISH = 3
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Reception:
    clinic: Clinic
    stations: Stations
    arrivals: RecentArrivals


class DicomListener:
    """It holds its port from the start. A photo that comes before `open` waits for it."""

    def __init__(self, port: DicomPort) -> None:
        if not (port.cameras or is_loopback(port.host)):
            raise UsageError(
                "To take photos from other machines, name each camera: --dicom-camera TITLE@ADDRESS"
            )
        self._cameras = [camera.replace(title=checked_title(camera.title)) for camera in port.cameras]
        self._syntaxes = [syntax for syntax in _SYNTAXES if get_decoder(syntax).is_available]
        self._reception: _Reception | None = None
        self._is_open = threading.Event()
        self._began = time.monotonic()
        self._rejections: deque[tuple[str, int]] = deque(maxlen=100)
        self._entity = own_entity()
        self._entity.maximum_associations = _MOST_CAMERAS_AT_ONCE
        self._entity.maximum_pdu_size = 2**20
        self._entity.network_timeout = _SECONDS_OF_SILENCE
        for kind in (Verification, *_PHOTO_CLASSES):
            self._entity.add_supported_context(kind, [*self._syntaxes])
        try:
            server = self._entity.start_server(
                (port.host, port.number),
                block=False,
                evt_handlers=[
                    (evt.EVT_CONN_OPEN, lambda event: prepare_socket(event.assoc, _SECONDS_OF_SILENCE)),
                    (evt.EVT_REQUESTED, self._on_request),
                    (evt.EVT_DATA_RECV, self._on_data),
                    (evt.EVT_C_STORE, self._on_store),
                ],
            )
        except OSError as error:
            raise UsageError(
                f"Port {port.number} of {port.host} cannot be used: {error.strerror}."
            ) from error
        assert server
        self._server = server
        self.port = int(server.server_address[1])

    def open(self, clinic: Clinic, stations: Stations, arrivals: RecentArrivals) -> None:
        self._reception = _Reception(clinic, stations, arrivals)
        self._is_open.set()

    def close(self) -> None:
        """A photo that is under way gets no answer, so its camera sends it again."""
        self._server.shutdown()
        self._is_open.set()
        associations, deadline = self._entity.active_associations, time.monotonic() + _SECONDS_TO_FINISH
        established = [one for one in associations if one.is_established]
        for association in associations:
            cut_off(association)
        for association in established:
            association.join(max(0, deadline - time.monotonic()))

    def _on_request(self, event: evt.Event) -> None:
        """pynetdicom accepts the caller if this fails, so `_on_store` asks who it is once more."""
        association, request = event.assoc, event.assoc.requestor.primitive
        assert request
        if not self._may_send(association):
            self._reject(association, _UNKNOWN_CALLER, "it is not among the named cameras")
        elif request.called_ae_title != OWN_TITLE:
            self._reject(association, _UNKNOWN_CALLED, f"it must call the AE title {OWN_TITLE}")
        # A camera lists first the form in which it has the photo. Another might lose detail, or fail.
        for context in request.presentation_context_definition_list:
            if readable := [syntax for syntax in context.transfer_syntax if syntax in self._syntaxes]:
                context.transfer_syntax = [readable[0]]

    def _reject(self, association: Association, diagnostic: int, why: str) -> None:
        """It is told of once an hour, or its retries would push the photos' answers off the screen."""
        title = _title_of(association)
        sender, hour = (
            f"{title!r} at {association.requestor.address}",
            int((time.monotonic() - self._began) // 3600),
        )
        if (sender + why, hour) not in self._rejections:
            self._rejections.append((sender + why, hour))
            _log.warning("The DICOM sender %s was turned away: %s.", sender, why)
            self._show(title, f"Its photos are turned away: {why}.")
        association.acse.send_reject(1, 1, diagnostic)
        association.kill()

    def _may_send(self, association: Association) -> bool:
        return not self._cameras or self._camera_of(association) is not None

    def _camera_of(self, association: Association) -> NamedCamera | None:
        address = ipaddress.ip_address(association.requestor.address)
        address = getattr(address, "ipv4_mapped", None) or address
        titled = (camera for camera in self._cameras if camera.title == _title_of(association))
        return next((camera for camera in titled if camera.address in (None, address)), None)

    def _on_data(self, event: evt.Event) -> None:
        message = event.assoc.dimse.message
        if message and message.data_set and message.data_set.tell() > MAX_UPLOAD:
            self._show(_title_of(event.assoc), TOO_LARGE)
            event.assoc.abort(block=False)
        # A camera that waits for each packet's acknowledgement would otherwise idle for 40 ms a photo.
        if hasattr(socket, "TCP_QUICKACK") and (connection := socket_of(event.assoc)):
            with suppress(OSError):
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)

    def _on_store(self, event: evt.Event) -> Dataset:
        """Success means that the photo is on the disk. No answer quotes the file."""
        self._is_open.wait()
        if self._reception is None or not self._may_send(event.assoc):
            return _answer(_OUT_OF_RESOURCES, "No photos are taken in")
        clinic, content, sender = self._reception.clinic, _as_file(event), _title_of(event.assoc)
        tags = tags_of_unreadable(content)
        submission = intake.Submission(
            origin=_origin(clinic, self._camera_of(event.assoc), sender, tags),
            unattended=True,
            sitting=_sitting(self._reception.stations, tags),
        )
        whose = f"{sender}, patient {tags.patient}" if tags.patient else sender
        try:
            receipt = intake.take_in(clinic, content, submission, f"camera {sender}")
        except intake.KeptOutError as refusal:
            self._show(sender, str(refusal))
            return _answer(_DISCARDED, "Erased or taken out earlier, and not stored again")
        except PhotoError as refusal:
            self._show(whose, str(refusal))
            return _answer(_CANNOT_UNDERSTAND, "This is no photo, or it cannot be read")
        except Exception as error:
            cause = error.trouble if isinstance(error, StorageError) else "of a fault in the server"
            _log.error("A photo from a camera could not be taken in (%s).", type(error).__name__)
            self._show(whose, f"It is not stored, because {cause}. Send it again.")
            return _answer(_OUT_OF_RESOURCES, "Not stored; send it again")
        self._reception.arrivals.stored(sender, receipt)
        return _answer(_STORED)

    def _show(self, sender: str, sentence: str) -> None:
        if self._reception:
            self._reception.arrivals.refused(sender, sentence)


def _title_of(association: Association) -> str:
    request = association.requestor.primitive
    return request.calling_ae_title if request else ""


def _as_file(event: evt.Event) -> bytes:
    """The data set as it came, behind a header that holds nothing of this sending."""
    header, sent = FileMetaDataset(), event.file_meta
    for keyword in ("MediaStorageSOPClassUID", "MediaStorageSOPInstanceUID", "TransferSyntaxUID"):
        header.add(sent[keyword])
    header.ImplementationClassUID, header.ImplementationVersionName = _IMPLEMENTATION, OWN_TITLE
    return bytes(128) + b"DICM" + encode_file_meta(header) + event.encoded_dataset(include_meta=False)


def _origin(clinic: Clinic, named: NamedCamera | None, sender: str, tags: Tags) -> Origin:
    """A named camera is recorded by its name. Any other sender's title is the last resort."""
    site = named.site if named else None
    if named and not named.forwards:
        return Origin(site, named.name or named.title)
    return Origin(site, tags.camera.label or clinic.origin.camera or sender)


def _sitting(stations: Stations, tags: Tags) -> Sitting | None:
    """Cameras send late, and from other rooms, so a screen lends a photo no patient and no eye.

    It can only say that the photo of its own patient is today's.
    """
    sitting = stations.sitting(time.time()) if tags.patient else None
    return sitting and replace(sitting, eye=None)


def _answer(status: int, comment: str | None = None) -> Dataset:
    answer = Dataset()
    answer.Status = status
    if comment:
        answer.ErrorComment = comment
    return answer

"""What receiving and sending DICOM have in common."""

import logging
import re
import socket
from contextlib import suppress

from pynetdicom import AE, Association, _config

from funduscope.errors import UsageError

OWN_TITLE = "FUNDUSCOPE"
_TITLE = re.compile(r"[ -\[\]-~]{1,16}")


def own_entity() -> AE:
    """Funduscope as a DICOM application. pynetdicom's log is shut, since it quotes data sets and peers."""
    _config.LOG_HANDLER_LEVEL = "none"
    logging.getLogger("pynetdicom").setLevel(logging.CRITICAL + 1)
    return AE(OWN_TITLE)


def checked_title(title: str) -> str:
    if not _TITLE.fullmatch(title.strip()):
        raise UsageError(f"{title!r} is no AE title: that has 1 to 16 ASCII characters, and no backslash.")
    return title.strip()


def prepare_socket(association: Association, seconds: float) -> None:
    """pynetdicom would wait for ever on a peer that stalls within a packet."""
    if connection := socket_of(association):
        connection.settimeout(seconds)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


def cut_off(association: Association) -> None:
    """End it now. `abort` waits for the peer."""
    if connection := socket_of(association):
        with suppress(OSError):
            connection.shutdown(socket.SHUT_RDWR)


def socket_of(association: Association) -> socket.socket | None:
    transport = association.dul.socket
    return transport.socket if transport else None

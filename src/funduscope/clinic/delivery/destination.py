"""What the courier needs of a place that takes reports."""

import ipaddress
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Protocol

from funduscope.clinic.store.outbox import Kind
from funduscope.errors import FunduscopeError
from funduscope.reports.report import Report

SECONDS_TO_CONNECT, SECONDS_TO_ANSWER = 10, 40
"""With the first pause, they stay under a minute."""
_LONGEST_QUOTE = 300


class UnavailableError(FunduscopeError):
    """The destination takes no report now. The message is shown beside all of them, so it quotes nothing."""


class RefusedError(FunduscopeError):
    """This report cannot go, though others may. The message may quote the destination, so no log gets it."""


class Destination(Protocol):
    kind: Kind
    address: str
    """As the user named it. It holds no secret."""

    def write(self, report: Report) -> bytes:
        """The report in the form that this destination takes. Sending it twice makes one record."""

    def connected(self) -> AbstractContextManager[Callable[[bytes], None]]:
        """Gives the function that sends, which returns only once the destination has confirmed.

        Raises:
            UnavailableError: From connecting or sending.
            RefusedError: From sending.
        """

    def hang_up(self) -> None:
        """From another thread: end a try that would keep the process alive."""


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def quoted(said: str) -> str:
    """What a destination said, as a sentence to add to our own."""
    text = " ".join("".join(one if one.isprintable() else " " for one in said).split())
    return f' It said: "{text[:_LONGEST_QUOTE]}"' if text else ""

"""A health record, which takes reports as FHIR transactions.

`http.client` follows no redirect and knows no proxy, so a report goes to the named address or nowhere.
"""

import base64
import http.client
import re
import ssl
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from importlib.metadata import version
from pathlib import Path
from urllib.parse import SplitResult, urlsplit

import pydantic
from pydantic import BaseModel

from funduscope.clinic.delivery import destination
from funduscope.clinic.delivery.destination import RefusedError, UnavailableError, is_loopback, quoted
from funduscope.clinic.store.outbox import Kind
from funduscope.errors import UsageError
from funduscope.reports import fhir
from funduscope.reports.formats import load_format
from funduscope.reports.report import Report

_MEDIA_TYPE = "application/fhir+json"
_LONGEST_ANSWER = 50_000_000
_VISIBLE_ASCII = re.compile(r"[!-~]+")
_ABOUT_THE_SERVER = {
    401: "does not accept the credentials",
    **dict.fromkeys((404, 405), "takes no transactions at this address"),
    **dict.fromkeys((408, 429, 502, 503, 504), "is busy or down"),
    **dict.fromkeys(range(300, 400), "redirects to another address, which is never followed"),
}


@dataclass(frozen=True)
class Credentials:
    """A bearer token, or a user with a password, or neither."""

    token: str | None = field(default=None, repr=False)
    user: str | None = None
    password: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if bool(self.user) != bool(self.password) or (self.token and self.user):
            raise UsageError("For the health record, give either a token, or both a user and a password.")
        if self.token and not _VISIBLE_ASCII.fullmatch(self.token):
            raise UsageError('The health record\'s token must be one word of ASCII, without "Bearer".')

    @property
    def headers(self) -> dict[str, str]:
        if self.user:
            pair = base64.b64encode(f"{self.user}:{self.password}".encode()).decode()
            return {"Authorization": f"Basic {pair}"}
        return {"Authorization": f"Bearer {self.token}"} if self.token else {}


class HealthRecord:
    """A FHIR R4 server.

    Args:
        address: Its base URL.
        credentials: What it wants to see.
        authority: A PEM file of the authorities to trust, in place of the system's.
        allow_plain_http: Whether reports may cross the network unencrypted.
    """

    kind: Kind = "fhir"

    def __init__(
        self,
        address: str,
        credentials: Credentials | None = None,
        authority: Path | None = None,
        allow_plain_http: bool = False,
    ) -> None:
        self.address = address.rstrip("/")
        self._url = _checked_url(address)
        self._host = self._url.hostname or ""
        if self._url.scheme == "http" and not (is_loopback(self._host) or allow_plain_http):
            raise UsageError(
                "Reports would cross the network unencrypted. Give --send-fhir an https address, or add "
                "--allow-plain-http if the link is protected in another way."
            )
        try:
            self._tls = ssl.create_default_context(cafile=authority) if self._url.scheme == "https" else None
        except OSError as error:
            raise UsageError(f"{authority} cannot be read as certificates in PEM format.") from error
        self._headers = {
            "Content-Type": f"{_MEDIA_TYPE}; charset=utf-8",
            "Accept": _MEDIA_TYPE,
            "User-Agent": f"Funduscope/{version('funduscope')}",
            **(credentials.headers if credentials else {}),
        }
        load_format("pdf")  # a missing extra stops the start, and not each report

    def write(self, report: Report) -> bytes:
        return fhir.transaction(report)

    @contextmanager
    def connected(self) -> Iterator[Callable[[bytes], None]]:
        with closing(self._connection()) as connection:
            try:
                connection.connect()
            except ssl.SSLCertVerificationError as error:
                raise UnavailableError(
                    f"The health record's certificate is not trusted: {error.verify_message}."
                ) from error
            except OSError as error:
                cause = error.strerror or "timed out"
                raise UnavailableError(f"The health record cannot be reached: {cause}.") from error
            connection.sock.settimeout(destination.SECONDS_TO_ANSWER)
            yield partial(self._post, connection)

    def hang_up(self) -> None:
        """A try has no thread of its own, so it ends with the process."""

    def _connection(self) -> http.client.HTTPConnection:
        seconds = destination.SECONDS_TO_CONNECT
        if self._tls:
            port = self._url.port or http.client.HTTPS_PORT
            return http.client.HTTPSConnection(self._host, port, timeout=seconds, context=self._tls)
        return http.client.HTTPConnection(self._host, self._url.port or http.client.HTTP_PORT, seconds)

    def _post(self, connection: http.client.HTTPConnection, content: bytes) -> None:
        try:
            with suppress(ConnectionError, ssl.SSLError):  # it may answer 401 or 413 without reading on
                connection.request("POST", self._url.path.rstrip("/") or "/", content, self._headers)
            with connection.getresponse() as response:
                status, body = response.status, response.read(_LONGEST_ANSWER)
        except (OSError, http.client.HTTPException) as error:
            raise UnavailableError("The health record did not answer in time, or broke off.") from error
        _require_confirmation(status, body)


def _checked_url(address: str) -> SplitResult:
    """The address is not quoted, since it may hold a password."""
    try:
        url = urlsplit(address)
        is_whole = url.scheme in ("http", "https") and url.port != 0 and (url.hostname or "").encode("idna")
    except ValueError:
        is_whole = False
    if not (is_whole and _VISIBLE_ASCII.fullmatch(address)):
        raise UsageError("--send-fhir needs a FHIR server's base address, such as https://ehr.example/fhir.")
    if "@" in url.netloc or url.query or url.fragment:
        raise UsageError(
            "--send-fhir takes no password, query or fragment. Put credentials in the settings file or "
            "the environment."
        )
    return url


class _Text(BaseModel):
    text: str = ""


class _Issue(BaseModel):
    details: _Text = _Text()
    diagnostics: str = ""


class _Response(BaseModel):
    status: str
    outcome: "_Answer | None" = None


class _Entry(BaseModel):
    response: _Response


class _Answer(BaseModel):
    """As much of a Bundle or an OperationOutcome as tells what happened."""

    resource_type: str = pydantic.Field("", alias="resourceType")
    entry: list[_Entry] = []
    issue: list[_Issue] = []

    @property
    def said(self) -> str:
        return quoted(" ".join(f"{one.details.text} {one.diagnostics}" for one in self.issue))


def _require_confirmation(status: int, body: bytes) -> None:
    """A sign-in page answers 200 too, and so does a server that takes a transaction for a batch."""
    if status in _ABOUT_THE_SERVER:
        raise UnavailableError(f"The health record {_ABOUT_THE_SERVER[status]} (status {status}).")
    try:
        answer = _Answer.model_validate_json(body)
    except pydantic.ValidationError:
        answer = _Answer()
    if not 200 <= status < 300:
        raise RefusedError(f"The health record refused it with status {status}.{answer.said}")
    if answer.resource_type != "Bundle":
        raise UnavailableError("The answer is no FHIR bundle. Is this the health record's base address?")
    for response in (entry.response for entry in answer.entry):
        if not response.status.startswith("2"):
            said = response.outcome.said if response.outcome else quoted(response.status)
            raise RefusedError(f"The health record refused a part of it.{said}")

"""What a server is started with."""

from collections.abc import Sequence
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address
from pathlib import Path

from pydantic import Field

from funduscope.clinic.delivery.destination import Destination, is_loopback
from funduscope.clinic.records import LONGEST_NAME
from funduscope.domain.record import Record
from funduscope.referral.policy import DEFAULT


@dataclass(frozen=True)
class Address:
    host: str = "127.0.0.1"
    port: int = 8000
    names: Sequence[str] = ()
    certificate: Path | None = None
    key: Path | None = None
    proxy: bool = False

    @property
    def exposed(self) -> bool:
        """Whether other machines may reach the server, directly or through something in front of it."""
        return not is_loopback(self.host) or self.proxy or bool(self.names)

    @property
    def hosts(self) -> list[str]:
        return [f"[{name}]" if ":" in name else name.lower() for name in (*self.names, self.host)]


class NamedCamera(Record):
    """One that may send photos by C-STORE. docs/archive.md describes each key."""

    title: str
    address: IPv4Address | IPv6Address | None = None
    name: str | None = Field(None, max_length=LONGEST_NAME)
    site: str | None = Field(None, max_length=LONGEST_NAME)
    forwards: bool = False


@dataclass(frozen=True)
class DicomPort:
    number: int
    host: str = "127.0.0.1"
    cameras: Sequence[NamedCamera] = ()
    """If there are any, no other sender is let in."""


@dataclass(frozen=True)
class Settings:
    data: Path
    model: Path | None = None
    policy: str = DEFAULT
    pattern: str | None = None
    watch: Path | None = None
    second_look: float = 0.1
    workers: int | None = None
    address: Address = Address()
    blind: float = 0.1
    site: str | None = None
    camera: str | None = None
    settings_file: Path | None = None
    dicom: DicomPort | None = None
    destinations: Sequence[Destination] = ()

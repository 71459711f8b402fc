"""`serve`'s options, from the settings file, the environment and the command line. The later wins."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any

import pydantic
from pydantic import AfterValidator, BeforeValidator, Field

from funduscope.clinic.delivery.destination import Destination
from funduscope.clinic.delivery.health_record import Credentials, HealthRecord
from funduscope.domain.record import Record
from funduscope.errors import UsageError
from funduscope.referral.policy import DEFAULT
from funduscope.reports.settings import read_table
from funduscope.server.settings import Address, DicomPort, NamedCamera, Settings

_PATHS = ("data", "watch", "model", "tls_cert", "tls_key", "fhir_authority")


def _camera_from_text(written: object) -> object:
    """`TITLE` and `TITLE@ADDRESS` are short for a table with these keys."""
    if not isinstance(written, str):
        return written
    title, at, address = written.rpartition("@")
    return {"title": title, "address": address.strip("[]")} if at else {"title": written}


def _list_of_one(written: object) -> object:
    return [written] if isinstance(written, str | dict) else written


Port = Annotated[int, Field(ge=0, le=65535, strict=True)]
Share = Annotated[float, Field(ge=0, le=1, strict=True)]
Url = Annotated[str, AfterValidator(lambda url: url.rstrip("/"))]
Camera = Annotated[NamedCamera, BeforeValidator(_camera_from_text)]


class Options(Record, hide_input_in_errors=True):
    """The table `[serve]`: each option under its own name, and the health record's credentials."""

    port: Port = 8000
    data: Path = Path("funduscope-data")
    watch: Path | None = None
    model: Path | None = None
    policy: str = DEFAULT
    pattern: str | None = None
    second_look: Share = 0.1
    blind: Share = 0.1
    site: str | None = None
    camera: str | None = None
    workers: int | None = Field(None, ge=1, le=1024)
    host: str = Field("127.0.0.1", min_length=1)
    name: Annotated[tuple[str, ...], BeforeValidator(_list_of_one)] = ()
    tls_cert: Path | None = None
    tls_key: Path | None = None
    behind_proxy: bool = False
    dicom_port: Port | None = None
    dicom_host: str = Field("127.0.0.1", min_length=1)
    dicom_camera: Annotated[tuple[Camera, ...], BeforeValidator(_list_of_one)] = ()
    send_dicom: str = ""
    send_fhir: Url = ""
    allow_plain_http: bool = False
    fhir_authority: Path | None = None
    fhir_token: str | None = Field(None, repr=False)
    fhir_user: str | None = None
    fhir_password: str | None = Field(None, repr=False)


def settings_from(file: Path | None, given: Mapping[str, Any]) -> Settings:
    """What the server is to run with.

    Args:
        file: The settings file, if there is one.
        given: The options that were typed, by their names in `Options`.
    """
    written = _read(file) if file else Options()
    try:
        options = written.replace(**given)
    except pydantic.ValidationError as errors:
        first = errors.errors()[0]
        raise UsageError(f"--{str(first['loc'][0]).replace('_', '-')}: {first['msg']}.") from errors
    for pem in filter(None, (options.tls_cert, options.tls_key)):
        if not pem.is_file():
            raise UsageError(f"There is no file {pem}, which is named for TLS.")
    return Settings(
        data=options.data,
        model=options.model,
        policy=options.policy,
        pattern=options.pattern,
        watch=options.watch,
        second_look=options.second_look,
        workers=options.workers,
        address=Address(
            options.host, options.port, options.name, options.tls_cert, options.tls_key, options.behind_proxy
        ),
        blind=options.blind,
        site=options.site,
        camera=options.camera,
        settings_file=file,
        dicom=_dicom_port(options),
        destinations=tuple(_destinations(options, written)),
    )


def _read(file: Path) -> Options:
    """Its paths start from its own folder, since a service has no folder of its choosing."""
    options = read_table(file, "serve", Options)
    paths = {key: getattr(options, key) for key in options.model_fields_set if key in _PATHS}
    options = options.replace(**{key: file.parent / path.expanduser() for key, path in paths.items()})
    policy_file = file.parent / Path(options.policy).expanduser()
    return options.replace(policy=str(policy_file)) if policy_file.is_file() else options


def _dicom_port(options: Options) -> DicomPort | None:
    if options.dicom_port is not None:
        return DicomPort(options.dicom_port, options.dicom_host, options.dicom_camera)
    if options.dicom_camera:
        raise UsageError("Cameras are named, but have no port to send to. Add --dicom-port.")
    return None


def _destinations(options: Options, written: Options) -> Iterator[Destination]:
    if options.send_dicom:
        from funduscope.clinic.delivery.archive import Archive  # it needs the `dicom` extra

        yield Archive(options.send_dicom)
    if options.send_fhir:
        yield HealthRecord(
            options.send_fhir,
            _credentials(options.send_fhir, written),
            options.fhir_authority,
            options.allow_plain_http,
        )


def _credentials(url: str, written: Options) -> Credentials:
    """Those that the file holds for its own server are not shown to another."""
    token, user, password = (os.getenv(f"FUNDUSCOPE_FHIR_{part}") for part in ("TOKEN", "USER", "PASSWORD"))
    if token or written.send_fhir not in ("", url):
        return Credentials(token, user, password)
    if user or password:
        return Credentials(None, user or written.fhir_user, password or written.fhir_password)
    return Credentials(written.fhir_token, written.fhir_user, written.fhir_password)

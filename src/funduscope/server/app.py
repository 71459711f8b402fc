"""Putting the server together, and starting it safely."""

import ipaddress
import socket
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import uvicorn
from fastapi import FastAPI
from starlette.formparsers import MultiPartParser

from funduscope.clinic import exams, intake
from funduscope.clinic.arrivals import RecentArrivals
from funduscope.clinic.context import Clinic
from funduscope.clinic.stations import Stations
from funduscope.clinic.store.database import Database
from funduscope.clinic.store.photos import Origin
from funduscope.errors import UsageError
from funduscope.inference.model_file import BUNDLED, ModelFile
from funduscope.progress import SILENT, Progress
from funduscope.referral.policy import DEFAULT, load_policy
from funduscope.reports.settings import load_clinic
from funduscope.screening.batch import in_order
from funduscope.screening.identity import Identifier
from funduscope.screening.pool import Pool, Processes
from funduscope.server import assets, sign_in
from funduscope.server.api import router
from funduscope.server.background import Chore, running
from funduscope.server.guard import LOOPBACK, MAX_UPLOAD, Guard
from funduscope.server.refusals import answer_errors
from funduscope.server.watched_folder import WatchedFolder

_SECONDS_TO_FINISH = 3
"""For the requests under way when the server is told to stop."""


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
        try:
            loopback = self.host == "localhost" or ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            loopback = False
        return not loopback or self.proxy or bool(self.names)

    @property
    def hosts(self) -> list[str]:
        return [f"[{name}]" if ":" in name else name.lower() for name in (*self.names, self.host)]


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


def create_app(settings: Settings, pool: Pool | None = None) -> FastAPI:
    """Without a `pool`, worker processes are started for the model."""
    model, policy, identifier, address = (
        ModelFile.open(settings.model),
        load_policy(settings.policy),
        Identifier(settings.pattern),
        settings.address,
    )
    model.require_clinical()
    details = load_clinic(settings.settings_file)
    if bool(address.certificate) != bool(address.key):
        raise UsageError("TLS needs both --tls-cert and --tls-key.")
    if address.exposed and not (address.certificate or address.proxy):
        raise UsageError(
            "To serve other machines, give --tls-cert and --tls-key, or --behind-proxy if a proxy adds TLS."
        )
    if settings.watch and settings.watch.resolve().is_relative_to(settings.data.resolve()):
        raise UsageError("The watched folder must lie outside the data folder.")
    database = Database(settings.data)
    signing_in = sign_in.SignIn(database, address.exposed)
    if address.exposed and not signing_in.accounts.exist():
        raise UsageError("To serve other machines, first add an account: funduscope account NAME")

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        with closing(database), closing(pool or Processes(model, settings.workers)) as workers:
            # Load the networks now, so that the first patient does not wait and a bad model stops the start.
            list(in_order(workers.examine, [BUNDLED / "demo.jpg"] * workers.size, workers.size))
            clinic = Clinic(
                database,
                policy,
                workers,
                model.card,
                identifier,
                details,
                second_look=settings.second_look,
                blind=settings.blind,
                origin=Origin(settings.site, settings.camera),
            )
            intake.find_graded_frames(clinic)
            state = app.state
            state.clinic, state.stations, state.arrivals = clinic, Stations(), RecentArrivals()
            state.watched_folder = settings.watch and WatchedFolder(
                clinic, settings.watch, state.stations, state.arrivals
            )
            with closing(clinic.pictures), running(_chores(clinic, state.watched_folder)):
                yield

    MultiPartParser.spool_max_size = (
        MAX_UPLOAD  # or a photo would be written to the system's temporary folder
    )
    app = FastAPI(
        title="Funduscope",
        version=version("funduscope"),
        lifespan=lifespan,
        docs_url=None,  # these two pages load scripts from the internet
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.database = database
    app.state.sign_in = signing_in
    app.add_middleware(Guard, sign_in=signing_in, hosts={*LOOPBACK, *address.hosts})
    answer_errors(app)
    app.include_router(router)
    app.include_router(sign_in.router)
    app.include_router(assets.router)
    return app


def _chores(clinic: Clinic, folder: WatchedFolder | None) -> list[Chore]:
    chores = [Chore("Closing the day's exams", lambda: exams.keep_up(clinic), 5)]
    if folder:
        chores.append(Chore("Watching the folder", folder.scan, 0.25))
    return chores


def serve(settings: Settings, progress: Progress = SILENT) -> None:
    app, address = create_app(settings), settings.address
    # No access log: an address may hold a patient's id.
    config = uvicorn.Config(
        app,
        ssl_certfile=address.certificate,
        ssl_keyfile=address.key,
        access_log=False,
        log_level="warning",
        server_header=False,
        timeout_graceful_shutdown=_SECONDS_TO_FINISH,
    )
    config.load()
    try:
        listener = socket.create_server(
            (address.host, address.port), family=socket.AF_INET6 if ":" in address.host else socket.AF_INET
        )
    except OSError as error:
        raise UsageError(
            f"Port {address.port} of {address.host} cannot be used: {error.strerror}."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    progress.say(
        "Open "
        f"http{'s' * bool(address.certificate)}://{address.hosts[0]}:{listener.getsockname()[1]}/ "
        "(Ctrl-C stops the server)"
    )
    uvicorn.Server(config).run([listener])

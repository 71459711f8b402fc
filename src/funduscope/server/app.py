"""Putting the server together, and starting it safely."""

import ipaddress
import logging
import socket
import threading
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse

from funduscope.clinic.exams import Clinic
from funduscope.clinic.intake import Intake
from funduscope.clinic.store.database import Database, StorageError
from funduscope.errors import FunduscopeError, NotFoundError, PhotoError, StoreError, UsageError
from funduscope.inference.model_file import BUNDLED, ModelFile
from funduscope.progress import SILENT, Progress
from funduscope.referral.policy import DEFAULT, load_policy
from funduscope.screening.batch import in_order
from funduscope.screening.identity import Identifier
from funduscope.screening.pool import Pool, Processes
from funduscope.server import assets, sign_in
from funduscope.server.api import router
from funduscope.server.guard import LOOPBACK, Guard
from funduscope.server.watched_folder import WatchedFolder

_log = logging.getLogger(__name__)
_STATUSES = {NotFoundError: 404, StoreError: 409, UsageError: 422, PhotoError: 422}
_PAUSE = 0.25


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


def create_app(settings: Settings, pool: Pool | None = None) -> FastAPI:
    """Without a `pool`, worker processes are started for the model."""
    model, policy, identifier, address = (
        ModelFile.open(settings.model),
        load_policy(settings.policy),
        Identifier(settings.pattern),
        settings.address,
    )
    model.require_clinical()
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
        with closing(pool or Processes(model, settings.workers)) as workers:
            # Load the networks now, so that the first patient does not wait and a bad model stops the start.
            list(in_order(workers.examine, [BUNDLED / "demo.jpg"] * workers.size, workers.size))
            app.state.intake = Intake(
                Clinic(database, policy, settings.second_look), workers, model.card, identifier
            )
            stop = threading.Event()
            keeper = threading.Thread(
                target=_keep_house, args=(app.state.intake, settings.watch, stop), daemon=True
            )
            keeper.start()
            yield
            stop.set()
            keeper.join(5)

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
    app.add_exception_handler(FunduscopeError, _refuse)
    app.add_exception_handler(StorageError, _refuse)
    app.include_router(router)
    app.include_router(sign_in.router)
    app.include_router(assets.router)
    return app


async def _refuse(request: Request, error: Exception) -> JSONResponse:
    status = next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 503)
    return JSONResponse(
        {"detail": str(error) if isinstance(error, FunduscopeError) else f"Nothing was stored: {error}."},
        status,
    )


def _keep_house(intake: Intake, folder: Path | None, stop: threading.Event) -> None:
    watch, next_closing = WatchedFolder(intake, folder) if folder else None, 0.0
    while not stop.is_set():
        began = time.thread_time()
        try:
            if time.monotonic() >= next_closing:
                next_closing = time.monotonic() + 60
                intake.clinic.close_earlier_days()
            if watch:
                watch.scan()
        except Exception as error:  # its text may name a patient's file
            _log.error("Housekeeping failed (%s) and will be tried again.", type(error).__name__)
        stop.wait(max(_PAUSE, 4 * (time.thread_time() - began)))  # a huge folder must not take a whole core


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

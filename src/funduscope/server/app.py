"""Putting the server together, and starting it safely."""

import socket
from collections.abc import AsyncIterator, Sequence
from contextlib import ExitStack, asynccontextmanager, closing
from importlib.metadata import version
from typing import TYPE_CHECKING

import uvicorn
from fastapi import FastAPI
from starlette.formparsers import MultiPartParser

from funduscope.clinic import exams, intake
from funduscope.clinic.arrivals import RecentArrivals
from funduscope.clinic.context import Clinic
from funduscope.clinic.delivery.courier import Courier
from funduscope.clinic.stations import Stations
from funduscope.clinic.store.database import Database
from funduscope.clinic.store.photos import Origin
from funduscope.errors import UsageError
from funduscope.inference.model_file import BUNDLED, ModelFile
from funduscope.progress import SILENT, Progress
from funduscope.referral.policy import load_policy
from funduscope.reports.settings import load_clinic
from funduscope.screening.batch import in_order
from funduscope.screening.identity import Identifier
from funduscope.screening.pool import Pool, Processes
from funduscope.server import assets, sign_in
from funduscope.server.api import router
from funduscope.server.background import Chore, running
from funduscope.server.guard import LOOPBACK, MAX_UPLOAD, Guard
from funduscope.server.refusals import answer_errors
from funduscope.server.settings import DicomPort, Settings
from funduscope.server.watched_folder import WatchedFolder

if TYPE_CHECKING:
    from funduscope.server.dicom_listener import DicomListener

_SECONDS_TO_FINISH = 3
"""For the requests under way when the server is told to stop."""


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

    listener = _dicom_listener(settings.dicom) if settings.dicom else None

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        with ExitStack() as stack:
            stack.callback(database.close)
            workers = stack.enter_context(closing(pool or Processes(model, settings.workers)))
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
                destinations={one.kind: one.address for one in settings.destinations},
                fitted_to=frozenset(model.trained_on() | model.calibrated_on()),
            )
            stack.callback(clinic.pictures.close)
            stack.callback(clinic.trials.close)
            intake.find_graded_frames(clinic)
            state = app.state
            state.clinic, state.stations, state.arrivals = clinic, Stations(), RecentArrivals()
            state.watched_folder = settings.watch and WatchedFolder(
                clinic, settings.watch, state.stations, state.arrivals
            )
            couriers = [Courier(clinic, destination) for destination in settings.destinations]
            stack.enter_context(running(_chores(clinic, state.watched_folder, couriers)))
            for courier in couriers:
                stack.callback(courier.close)
            if listener:
                stack.callback(listener.close)
                listener.open(clinic, state.stations, state.arrivals)
            yield

    # Or a photo would be written to the system's temporary folder.
    MultiPartParser.spool_max_size = MAX_UPLOAD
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
    app.state.dicom_port = listener.port if listener else None
    app.state.hears_cameras = bool(settings.watch or listener)
    app.add_middleware(Guard, sign_in=signing_in, hosts={*LOOPBACK, *address.hosts})
    answer_errors(app)
    app.include_router(router)
    app.include_router(sign_in.router)
    app.include_router(assets.router)
    return app


def _dicom_listener(port: DicomPort) -> "DicomListener":
    from funduscope.server.dicom_listener import DicomListener  # it needs the `dicom` extra

    return DicomListener(port)


def _chores(clinic: Clinic, folder: WatchedFolder | None, couriers: Sequence[Courier]) -> list[Chore]:
    chores = [Chore("Closing the day's exams", lambda: exams.keep_up(clinic), 5)]
    if folder:
        chores.append(Chore("Watching the folder", folder.scan, 0.25))
    return chores + [Chore(f"Sending to {one.destination.address}", one.deliver, 0.5) for one in couriers]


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
        cause = str(error.strerror).partition(" (")[0]  # Python adds the address again, as a tuple
        raise UsageError(f"Port {address.port} of {address.host} cannot be used: {cause}.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    scheme = "https" if address.certificate else "http"
    progress.say(f"Open {scheme}://{address.hosts[0]}:{listener.getsockname()[1]}/ (Ctrl-C stops the server)")
    if settings.dicom:
        progress.say(f"Cameras send to FUNDUSCOPE at {settings.dicom.host}, port {app.state.dicom_port}.")
    for destination in settings.destinations:
        progress.say(f"Signed reports go to {destination.address}")
    uvicorn.Server(config).run([listener])

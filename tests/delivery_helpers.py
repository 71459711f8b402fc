"""The peers of a clinic, each on a free loopback port: a camera, an archive and a health record."""

import io
import json
import os
import shutil
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pydicom
import pytest
from pynetdicom import AE, evt

PATIENCE = 60
"""Seconds. Every wait is for a condition, so only a failing test takes this long."""
CONFIRMED = {
    "resourceType": "Bundle",
    "type": "transaction-response",
    "entry": [{"response": {"status": "201"}}],
}


def program(name):
    """The system's own: pynetdicom puts scripts with DCMTK's names into each Python environment."""
    folders = [
        one
        for one in os.get_exec_path()
        if Path(one) != Path(sys.executable).parent and not (Path(one).parent / "pyvenv.cfg").exists()
    ]
    return shutil.which(name, path=os.pathsep.join([*folders, "/usr/sbin"])) or pytest.skip(f"no {name}")


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def dcmtk(name, port, *arguments, title="CAMERA", called="FUNDUSCOPE"):
    command = [program(name), "-v", "-aet", title, "-aec", called, "127.0.0.1", str(port), *arguments]
    return subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=PATIENCE
    )


def queue_of(client, kind):
    return next(queue for queue in client.read("/outbox")["destinations"] if queue["kind"] == kind)


def stuck(client, kind):
    """Waits until a report is stuck, and gives it."""
    return until(lambda: [one for one in queue_of(client, kind)["deliveries"] if one["problem"]])[0]


def emptied(client, kind):
    until(lambda: not queue_of(client, kind)["unsent"])


class Orthanc:
    """With its web server off. It cannot bind one address, so it is told to store from loopback only."""

    def __init__(self, folder):
        self.program, self.folder, self.port, self.process = program("Orthanc"), folder, free_port(), None
        self.address = f"PACS@127.0.0.1:{self.port}"
        folder.mkdir()

    def start(self, knows="FUNDUSCOPE", **settings):
        configuration = {
            "StorageDirectory": str(self.folder / "files"),
            "IndexDirectory": str(self.folder / "index"),
            "HttpServerEnabled": False,
            "DicomAet": "PACS",
            "DicomPort": self.port,
            "DicomCheckCalledAet": True,
            "DicomAlwaysAllowEcho": False,
            "DicomAlwaysAllowStore": False,
            "DicomCheckModalityHost": True,
            "DicomModalities": {"clinic": [knows, "127.0.0.1", 104]},
        }
        (self.folder / "orthanc.json").write_text(json.dumps(configuration | settings))
        log = self.folder / "log"
        with log.open("w") as output:
            self.process = subprocess.Popen([self.program, self.folder / "orthanc.json"], stderr=output)
        until(lambda: "Orthanc has started" in log.read_text() or self.process.poll() is not None)
        assert self.process.poll() is None, log.read_text()

    def close(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def stored(self):
        files = [file.read_bytes() for file in (self.folder / "files").glob("*/*/*")]
        found = [pydicom.dcmread(io.BytesIO(content)) for content in files if content[128:132] == b"DICM"]
        return sorted(found, key=lambda one: one.InstanceNumber)


@contextmanager
def scripted_archive(on_store, syntax=pydicom.uid.ImplicitVRLittleEndian):
    """For answers that Orthanc cannot be made to give. Gives its address."""
    entity = AE("PACS")
    entity.add_supported_context(pydicom.uid.EncapsulatedPDFStorage, syntax)
    server = entity.start_server(("127.0.0.1", 0), block=False, evt_handlers=[(evt.EVT_C_STORE, on_store)])
    try:
        yield f"PACS@127.0.0.1:{server.server_address[1]}"
    finally:
        entity.shutdown()


@dataclass
class ScriptedRecord:
    """An HTTP server that keeps what it gets, and gives the answer that the test has set."""

    address: str = ""
    status: int = 200
    answer: object = field(default_factory=lambda: CONFIRMED)
    headers: dict = field(default_factory=dict)
    requests: list = field(default_factory=list)
    may_answer: threading.Event = field(default_factory=threading.Event)

    def reports(self):
        """The patient and the status of each report that came."""
        bundles = [json.loads(body) for _, body in self.requests]
        kinds = [{one["resource"]["resourceType"]: one["resource"] for one in b["entry"]} for b in bundles]
        return [
            (one["Patient"]["identifier"][0]["value"], one["DiagnosticReport"]["status"]) for one in kinds
        ]


@contextmanager
def scripted_record(tls=None):
    record = ScriptedRecord()
    record.may_answer.set()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            record.requests.append((self.headers, self.rfile.read(int(self.headers["Content-Length"]))))
            record.may_answer.wait()
            self.send_response(record.status)
            for name, value in record.headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(json.dumps(record.answer).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.handle_error = lambda *_: None  # the sender may have hung up
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        record.address = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}/fhir"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield record
        finally:
            record.may_answer.set()
            server.shutdown()

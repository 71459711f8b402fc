"""The server as a process, with the real model, and what every request must pass."""

import io
import os
import socket
import ssl
import subprocess
import tempfile
from contextlib import closing
from urllib.parse import urlsplit

import clinic_helpers
import httpx2
import pytest
from clinic_helpers import fundus, made_up_app
from helpers import encoded, serving
from PIL import Image

from funduscope.clinic.store import exams, photos
from funduscope.clinic.store.database import Database
from funduscope.errors import UsageError
from funduscope.server import app as server
from funduscope.server import guard
from funduscope.server.settings import Address, Settings

client = clinic_helpers.client


def test_a_day_with_the_real_model_survives_a_kill_and_leaves_no_name_in_the_log(tmp_path, photo, screener):
    content, data = encoded(photo), tmp_path / "data"
    with (
        serving(data, "--watch", tmp_path / "not yet") as (address, process),
        httpx2.Client(base_url=f"{address}api", trust_env=False, timeout=120) as client,
    ):
        files = {"photo": ("secret17_left.jpg", content)}
        graded = client.post("/grade", files=files).json()
        stored = client.post("/photos", files=files).json()["photo"]["result"]
        assert stored == graded | {"id": 1} and graded["severity"] == screener.grade(content).severity
        layer = client.get("/photos/1/layers/haemorrhages.png").content
        assert Image.open(io.BytesIO(layer)).size == Image.fromarray(photo).size
        client.post("/exams/1/sign", json={"grader": "A"}).raise_for_status()
        assert client.get("/exams/1/report?format=pdf").content.startswith(b"%PDF")
        assert client.get("/exams?show=all&patient=secret17").json()["total"] == 1
        assert "missing" in client.get("/arrivals").json()["warning"]
        process.kill()
        assert "secret17" not in process.communicate()[0]
    assert all(path.stat().st_mode & 0o077 == 0 for path in (data, *data.iterdir()))
    with closing(Database(data)) as database, database.transaction(write=False) as db:
        assert (exams.get(db, 1).state, photos.original(db, 1)) == ("signed", content)


def test_tls_is_served_and_a_stalled_upload_does_not_hold_up_stopping(tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "cert.pem"
    request = (
        "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    trust = ssl.create_default_context(cafile=certificate)
    with serving(tmp_path / "data", "--tls-cert", certificate, "--tls-key", key) as (address, process):
        assert httpx2.get(address, verify=trust, trust_env=False, timeout=120).status_code == 200
        plain = socket.create_connection(("127.0.0.1", urlsplit(address).port))
        with trust.wrap_socket(plain, server_hostname="127.0.0.1") as stalled:
            stalled.sendall(
                b"POST /api/photos HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\n"
                b"Content-Type: multipart/form-data; boundary=x\r\nContent-Length: 9999\r\n\r\n"
            )
            assert b"100 Continue" in stalled.recv(100)
            process.terminate()
            assert "Traceback" not in process.communicate(timeout=25)[0]


def test_a_large_upload_is_written_nowhere_but_in_the_data_folder(client, monkeypatch):
    monkeypatch.setattr(tempfile.SpooledTemporaryFile, "rollover", lambda _: pytest.fail("it was spooled"))
    client.upload("17_left.jpg", fundus() + os.urandom(3_000_000), status=201)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "clinic.example"}, 400),
        ({"Origin": "http://clinic.example"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
    ],
)
def test_other_hosts_and_sites_are_refused(client, headers, status):
    client.call("GET", "/exams", headers=headers, status=status)


def test_too_large_a_request_is_refused(client, monkeypatch):
    monkeypatch.setattr(guard, "MAX_UPLOAD", 1000)
    client.upload("17_left.jpg", status=413)
    chunks, headers = iter([b" " * 600] * 2), {"Content-Type": "application/json"}
    client.call("POST", "/exams/1/sign", content=chunks, headers=headers, status=413)


@pytest.mark.parametrize(
    ("method", "path", "body", "status"),
    [
        ("GET", "/exams/99", None, 404),
        ("GET", f"/exams/{2**63}", None, 422),
        ("GET", "/patients/99", None, 404),
        ("GET", "/photos/1/layers/nothing.png", None, 404),
        ("GET", "/export/nothing.csv", None, 422),
        ("POST", "/patients", {"id": "x" * 201}, 422),
        ("POST", "/patients/1/merge", {"into": 1}, 422),
        ("POST", "/exams/1/sign", {"grader": "A", "left": {"grade": 5}}, 422),
        ("PUT", "/photos/1/owner", {}, 422),
        ("PUT", "/photos/1/owner", {"patient_number": 99}, 404),
        ("PATCH", "/exams/1/history", {"smoker": True}, 422),
        ("POST", "/blind/next", None, 422),
        ("POST", "/blind/none", {"grader": "A"}, 404),
    ],
)
def test_a_wrong_request_gets_one_sentence(client, method, path, body, status):
    client.upload("17_left.jpg")
    assert client.call(method, path, body, status=status)["detail"].endswith(".")


def test_the_api_describes_itself_without_a_page_from_outside(client):
    assert "/api/photos" in client.get("/openapi.json").json()["paths"]
    assert client.get("/docs").status_code == 404


@pytest.mark.parametrize(
    ("address", "cause"),
    [
        (Address("0.0.0.0"), "tls-cert"),
        (Address("0.0.0.0", proxy=True), "account"),
        (Address(proxy=True), "account"),
    ],
)
def test_other_addresses_need_tls_and_accounts(tmp_path, address, cause):
    with pytest.raises(UsageError, match=cause):
        made_up_app(tmp_path, address=address)


def test_a_port_that_is_taken_is_named_in_plain_words(tmp_path, monkeypatch):
    monkeypatch.setattr(server, "create_app", lambda settings: made_up_app(settings.data))
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(UsageError, match=rf"^Port {port} of 127.0.0.1 cannot be used: [\w ]+\.$"):
            server.serve(Settings(tmp_path, address=Address(port=port)))

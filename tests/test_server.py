import io
import sqlite3
import ssl
import subprocess
import zipfile
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
from fastapi.testclient import TestClient
from helpers import encoded, invoke, result, run, serving, variant

from funduscope.clinic.accounts import Accounts
from funduscope.clinic.exams import Clinic
from funduscope.clinic.records import Owner, Signing
from funduscope.clinic.store import database, queries
from funduscope.clinic.store.database import Database
from funduscope.datasets.load import load_dataset
from funduscope.domain.history import History
from funduscope.errors import StoreError, UsageError
from funduscope.referral.policy import load_policy
from funduscope.server import guard, watched_folder
from funduscope.server.app import Address, Settings, create_app

PASSWORD = "a long password"


def connect(folder, **settings):
    return TestClient(create_app(Settings(folder, workers=1, **settings)), base_url="http://localhost")


@pytest.fixture
def client(tmp_path):
    with connect(tmp_path / "data") as client:
        yield client


def upload(client, name, data, /, **fields):
    return client.post("/api/photos", files={"photo": (name, data)}, data=fields)


def test_a_day_from_retake_to_amendment(client, photo, tmp_path):
    first = upload(client, "17_left.jpg", encoded(photo[..., 1])).json()
    assert first["retake"] and "colour photo" in first["photo"]["result"]["reason"]
    exam = f"/api/exams/{first['exam']['id']}"
    seen = upload(client, "x.jpg", variant(photo, 1), patient="17", eye="left", name="=cmd()").json()
    assert (seen["retake"], seen["exam"]["id"], seen["exam"]["assessment"]["decision"]) == (
        False,
        first["exam"]["id"],
        "urgent",
    )
    assert client.put(f"{exam}/history", json={"right": {"unavailable": "absent"}}).status_code == 200

    signing = {"grader": "A grader", "left": {"grade": 1, "edema": 0}}
    assert client.post(f"{exam}/sign", json={}).status_code == 422
    assert (
        client.post(f"{exam}/sign", json=signing | {"revision": seen["exam"]["revision"]}).status_code == 409
    )
    assert client.post(f"{exam}/sign", json=signing).json()["assessment"]["decision"] == "routine"
    assert (
        client.post(f"{exam}/sign", json=signing).status_code
        == client.put(f"{exam}/history", json={}).status_code
        == 409
    )
    assert client.post(f"{exam}/amend", json=signing).status_code == 422
    assert (
        client.post(f"{exam}/amend", json={"grader": "B", "note": "Only a note"}).json()["assessment"][
            "grade"
        ]
        == 1
    )
    amended = client.post(
        f"{exam}/amend", json={"grader": "B", "note": "Missed", "left": {"grade": 3}}
    ).json()
    assert [version["assessment"]["decision"] for version in amended["signatures"]] == [
        "routine",
        "routine",
        "refer",
    ]
    assert "A grader" in client.get(f"{exam}/report?version=1").text
    assert client.get(f"{exam}/report?format=pdf").content.startswith(b"%PDF")
    assert upload(client, "17_left.jpg", variant(photo, 2)).json()["exam"]["id"] != first["exam"]["id"]

    assert client.get("/api/agreement").json()["matrix"][3][seen["photo"]["result"]["grade"]] == 1
    zipfile.ZipFile(io.BytesIO(client.get("/api/export/labels.zip").content)).extractall(tmp_path / "set")
    assert [
        (one.grade, one.eye, one.path.read_bytes()) for one in load_dataset(tmp_path / "set").examples
    ] == [(3, "left", variant(photo, 1))]
    assert "'=cmd()" in client.get("/api/export/exams.csv").text
    assert "Missed" in client.get("/api/export/signatures.csv").text
    assert "not_fundus" in client.get("/api/export/photos.csv").text
    actions = [line.split(",")[3] for line in client.get("/api/export/audit.csv").text.splitlines()[1:8]]
    assert actions == ["add photo", "add photo", "set history", "sign", "amend", "amend", "add photo"]


def test_the_same_photo_makes_one_record(client, photo, screener):
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda _: upload(client, "unnamed.jpg", encoded(photo)), range(4)))
    assert sorted(answer.status_code for answer in answers) == [200, 200, 200, 201]
    named = upload(client, "17_left.jpg", encoded(photo)).json()
    assert (
        named["duplicate"],
        named["photo"]["result"]["patient"],
        client.get("/api/exams?show=all").json()["total"],
    ) == (True, "17", 1)
    assert named["photo"]["result"]["severity"] == screener.grade(encoded(photo)).severity
    upload(client, "18_left.jpg", encoded(photo))
    assert "same photo" in client.get(f"/api/exams/{named['exam']['id']}").json()["assessment"]["notes"][0]


def test_bad_requests_are_refused(client, photo, monkeypatch):
    assert upload(client, "17_left.jpg", b"no picture").status_code == 422
    assert client.get("/api/exams/99").status_code == client.get("/docs").status_code == 404
    assert client.get("/api/exams", params={"patient": "' OR 1 --"}).json()["total"] == 0
    assert client.get("/api/exams", headers={"Host": "clinic.example"}).status_code == 400
    assert client.post("/api/exams/1/close", headers={"Origin": "http://clinic.example"}).status_code == 403
    assert client.get("/api/exams", headers={"Sec-Fetch-Site": "cross-site"}).status_code == 403
    assert "/api/photos" in client.get("/openapi.json").json()["paths"]
    monkeypatch.setattr(guard, "MAX_UPLOAD", 1000)
    assert upload(client, "17_left.jpg", encoded(photo)).status_code == 413
    assert (
        client.post(
            "/api/exams/1/sign", content=iter([b" " * 600] * 2), headers={"Content-Type": "application/json"}
        ).status_code
        == 413
    )
    assert client.get("/api/exams?show=all").json()["total"] == 0


def test_other_addresses_need_tls_and_accounts(tmp_path, photo):
    for address, cause in (
        (Address("0.0.0.0"), "tls-cert"),
        (Address("0.0.0.0", proxy=True), "account"),
        (Address(proxy=True), "account"),
    ):
        with pytest.raises(UsageError, match=cause):
            create_app(Settings(tmp_path, address=address))
    assert run("account", "Zoë", "--data", tmp_path, input=f"{PASSWORD}\n").returncode == 0
    with connect(tmp_path, address=Address(proxy=True)) as client:
        assert (
            client.get("/api/exams").status_code == client.get("/api/exams", auth=("Zoë", "wrong")).status_code == 401
        )
        client.auth = ("Zoë", PASSWORD)
        upload(client, "17_left.jpg", encoded(photo))
        assert (
            client.post("/api/exams/1/sign", json={"grader": "Someone else"}).json()["signatures"][0][
                "grader"
            ]
            == "Zoë"
        )
        assert not any(PASSWORD.encode() in file.read_bytes() for file in tmp_path.iterdir())
        Accounts(Database(tmp_path)).remove("Zoë", "test")
        assert client.get("/api/exams").status_code == 401


def test_tls(tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "cert.pem"
    subject = ["-subj", "/CN=localhost", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(
        [
            "openssl",
            "req",
            "-x509",
            "-newkey",
            "rsa:2048",
            "-nodes",
            "-keyout",
            key,
            "-out",
            certificate,
            *subject,
        ],
        check=True,
        capture_output=True,
    )
    with serving(tmp_path / "data", "--tls-cert", certificate, "--tls-key", key) as (address, _):
        assert address.startswith("https://")
        assert (
            httpx2.get(
                address, verify=ssl.create_default_context(cafile=certificate), trust_env=False, timeout=60
            ).status_code
            == 200
        )


def test_what_was_acknowledged_survives_a_kill(tmp_path, photo):
    with (
        serving(tmp_path / "data") as (address, process),
        httpx2.Client(base_url=address, trust_env=False, timeout=60) as client,
    ):
        upload(client, "secret17_left.jpg", encoded(photo)).raise_for_status()
        client.post("/api/exams/1/sign", json={"grader": "A"}).raise_for_status()
        client.get("/api/exams?patient=secret17")
        process.kill()
        assert "secret17" not in process.communicate()[0]
    assert all(
        path.stat().st_mode & 0o077 == 0 for path in (tmp_path / "data", *(tmp_path / "data").iterdir())
    )
    connection = Database(tmp_path / "data").connection
    assert (queries.read_exam(connection, 1).state, queries.original(connection, 1)) == (
        "signed",
        encoded(photo),
    )


def test_backup_erase_and_restore(client, photo, tmp_path):
    data = ["--data", tmp_path / "data"]
    upload(client, "secret17_left.jpg", variant(photo, "secret bytes"), name="secret name")
    upload(client, "18_left.jpg", variant(photo, 2))
    client.post("/api/exams/1/sign", json={"grader": "A", "note": "secret note"})
    invoke("backup", tmp_path / "backup", *data)
    invoke("erase", "secret17", *data)
    assert [line["patient"] for line in client.get("/api/exams?show=all").json()["exams"]] == ["18"]
    assert not any(b"secret" in file.read_bytes() for file in (tmp_path / "data").iterdir())
    (tmp_path / "cut").write_bytes((tmp_path / "backup").read_bytes()[:50000])
    with pytest.raises(StoreError, match="damaged"):
        invoke("restore", tmp_path / "cut", *data)
    assert "before-restore" in invoke("restore", tmp_path / "backup", *data)
    assert client.get("/api/exams/1").json()["signatures"][0]["note"] == "secret note"

    (tmp_path / "ruined").mkdir()
    (tmp_path / "ruined" / database.FILE).write_text("ruined")
    invoke("restore", tmp_path / "backup", "--data", tmp_path / "ruined")
    invoke("export", "--data", tmp_path / "ruined", "-o", tmp_path / "export")
    assert "secret17" in (tmp_path / "export/exams.csv").read_text()


def file_photos(clinic, patients):
    for patient in range(patients):
        for eye in ("left", "right"):
            clinic.add_photo(
                b"", result(eye, 4 * (patient == 5), patient=str(patient), sha256=f"{patient}{eye}"), "test"
            )


def test_migrations_keep_the_data_and_a_newer_database_is_refused(tmp_path, monkeypatch):
    file_photos(Clinic(Database(tmp_path), load_policy()), 1)
    with monkeypatch.context() as later:
        later.setattr(
            database, "MIGRATIONS", [*database.MIGRATIONS, "ALTER TABLE exams ADD site TEXT; nonsense"]
        )
        with pytest.raises(sqlite3.OperationalError):
            Database(tmp_path)
        database.MIGRATIONS[-1] = "ALTER TABLE exams ADD site TEXT"  # the failed step left nothing behind
        assert queries.read_exam(Database(tmp_path).connection, 1).assessment.decision == "routine"
    with pytest.raises(StoreError, match="newer"):
        Database(tmp_path)


@pytest.mark.parametrize(("share", "least", "most"), [(0, 1, 1), (0.5, 10, 50), (1, 60, 60)])
def test_a_share_of_routine_exams_gets_a_second_look(tmp_path, share, least, most):
    clinic = Clinic(Database(tmp_path), load_policy(), share)
    file_photos(clinic, 60)
    found = queries.worklist(clinic.database.connection, "review", None, 100, 0)
    assert least <= found.total <= most
    assert [(line.decision, line.second_look) for line in found.exams] == [("urgent", False)] + [
        ("routine", True)
    ] * (found.total - 1)


def test_refiling_keeps_the_history_and_an_eye_without_a_photo_takes_no_grade(tmp_path):
    clinic = Clinic(Database(tmp_path), load_policy())
    clinic.add_photo(b"", result(patient="55", sha256="a", path="55_left.jpg"), "test")
    clinic.set_history(1, History(symptoms=True), "test")
    moved = clinic.assign(1, Owner(patient="5", eye="left"), "test")
    assert moved.assessment.history.symptoms and "file name" in moved.assessment.notes[0]
    with pytest.raises(UsageError, match="no photo"):
        clinic.sign(moved.id, Signing(right={"grade": 0}), "A")


def test_an_exam_left_open_overnight_is_closed_and_referred(tmp_path):
    clinic = Clinic(Database(tmp_path), load_policy())
    assert clinic.add_photo(b"", result(sha256="a"), "test").exam.assessment.decision == "retake"
    clinic.database.connection.execute("UPDATE exams SET date = '2020-01-01'")
    clinic.close_earlier_days()
    assert queries.read_exam(clinic.database.connection, 1).assessment.decision == "refer"


def test_the_watched_folder_waits_for_a_copy_to_end(client, tmp_path, photo, monkeypatch):
    (tmp_path / "camera").mkdir()
    folder, file = (
        watched_folder.WatchedFolder(client.app.state.intake, tmp_path / "camera"),
        tmp_path / "camera/17_left.jpg",
    )

    def statuses():
        for _ in range(3):
            folder.scan()
        return [
            one.result.status
            for exam in (1, 2)
            for one in queries.photos_of(folder.intake.database.connection, exam)
        ]

    file.write_bytes(variant(photo, 1)[:9000])
    assert statuses() == []
    file.write_bytes(variant(photo, 1))
    assert statuses() == ["graded"]
    file.write_bytes(variant(photo, "the name is used again"))
    (tmp_path / "camera/overlay.jpg").write_bytes(client.get("/api/photos/1/layers/overlay.jpg").content)
    (tmp_path / "camera/18_left.jpg").touch()
    monkeypatch.setattr(watched_folder, "PATIENCE", 0)
    assert statuses() == ["graded", "graded", "unreadable"]
    client.delete("/api/patients?patient=17")
    folder = watched_folder.WatchedFolder(client.app.state.intake, tmp_path / "camera")
    assert statuses() == ["unreadable"]
    assert client.get("/api/exams?show=all").json()["total"] == 1

"""Backing up, restoring and erasing."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from tempfile import TemporaryDirectory
from unittest.mock import Mock

import pytest
from clinic_helpers import days_ago, fundus, made_up_clinic
from helpers import invoke, run
from made_up import PROLIFERATIVE, tagged

from funduscope import files
from funduscope.clinic import exams
from funduscope.clinic.store import backups, database
from funduscope.clinic.store.database import FILE, Database, StorageError
from funduscope.clinic.store.locks import FileLock
from funduscope.errors import FunduscopeError, StoreError

PASSWORD = "a long password"


@pytest.fixture
def data(tmp_path):
    """A clinic with ANN's exam, and beside it a `backup` of that."""
    with made_up_clinic(tmp_path / "data") as client:
        client.screen("ANN")
        invoke("backup", tmp_path / "backup", "--data", tmp_path / "data")
    return tmp_path / "data"


def restore(data):
    return invoke("restore", data.parent / "backup", "--data", data)


def zero_a_page(file, table):
    with closing(sqlite3.connect(file)) as db:
        (page,) = db.execute("SELECT rootpage FROM sqlite_master WHERE name = ?", (table,)).fetchone()
    with file.open("r+b") as stream:
        stream.seek(4096 * (page - 1))
        stream.write(bytes(4096))


DAMAGES = {
    "whole": lambda file: None,
    "one page": lambda file: zero_a_page(file, "sqlite_sequence"),
    "ruined": lambda file: file.write_text("ruined"),
    "lost": lambda file: file.unlink(),
}


def on_a_full_disk(*arguments):
    """No file can grow past 64 kB."""
    resource = pytest.importorskip("resource")
    return run(*arguments, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2**16, 2**16)))


def test_restore_refuses_while_the_server_runs(data):
    with made_up_clinic(data) as client:
        client.screen("BOB")
        with pytest.raises(StoreError, match="Stop the server"):
            restore(data)
        assert len(client.listed()) == 2


@pytest.mark.parametrize("damage", DAMAGES)
def test_no_number_is_used_again_after_a_restore(data, damage):
    with made_up_clinic(data) as client:
        on_screen = client.screen("CAROL")
    DAMAGES[damage](data / FILE)
    assert ("before-restore" in restore(data)) == (damage != "lost")
    with made_up_clinic(data) as client:
        bob = client.screen("BOB", left=PROLIFERATIVE)
        assert (
            bob["patient"]["number"] > 2
            and bob["photos"][0]["id"] > 4
            and bob["revision"] > on_screen["revision"]
        )
        client.sign(on_screen, left={"grade": 0}, status=404)
        assert client.decisions() == [("ANN", "routine"), ("BOB", "urgent")]


def test_what_a_restore_replaced_can_be_restored(data):
    with made_up_clinic(data) as client:
        client.screen("BOB")
    invoke("restore", restore(data).splitlines()[0].partition(" is in ")[2], "--data", data)
    with made_up_clinic(data) as client:
        assert len(client.listed()) == 2


def test_a_restore_on_a_full_disk_changes_nothing(data):
    with made_up_clinic(data) as client:
        client.screen("BOB")
    before = sorted(data.iterdir())
    outcome = on_a_full_disk("restore", data.parent / "backup", "--data", data)
    assert (outcome.returncode, outcome.stderr.count("\n"), outcome.stdout) == (3, 1, "")
    assert sorted(data.iterdir()) == before
    with made_up_clinic(data) as client:
        assert len(client.listed()) == 2


@pytest.mark.parametrize("content", [b"", b"no database", "cut", "zeroed"])
def test_a_damaged_backup_is_refused(data, content):
    backup = data.parent / "backup"
    if content == "zeroed":
        zero_a_page(backup, "photos")
    else:
        backup.write_bytes(backup.read_bytes()[:50000] if content == "cut" else content)
    with pytest.raises(StoreError, match="backup is damaged, or is no backup"):
        restore(data)
    assert not list(data.glob("before-restore*"))


def test_sign_in_stays_on_after_a_restore_and_its_absence_is_said(data):
    assert "nobody signs in" in restore(data)
    assert run("account", "Zoë", "--data", data, input=f"{PASSWORD}\n").returncode == 0
    assert "nobody signs in" not in restore(data)
    with made_up_clinic(data) as client:
        client.read("/exams", status=401)
        client.auth = ("Zoë", PASSWORD)
        assert len(client.listed()) == 1


@pytest.mark.parametrize("damage", DAMAGES)
def test_an_erased_patient_stays_erased_after_a_restore(data, damage):
    assert "Erased, with 1 exam." in invoke("erase", "ann", "--data", data)
    DAMAGES[damage](data / FILE)
    assert "stay erased (1)" in restore(data)
    assert b"ANN" not in (data / FILE).read_bytes()


def test_a_patient_who_comes_back_after_an_erasure_is_restored(data):
    invoke("erase", "ANN", "--data", data)
    with made_up_clinic(data) as client:
        client.screen("ANN", left=PROLIFERATIVE)
    invoke("backup", data.parent / "later", "--data", data)
    invoke("restore", data.parent / "later", "--data", data)
    with made_up_clinic(data) as client:
        assert client.decisions() == [("ANN", "urgent")]


def test_an_erased_photo_does_not_come_back_under_the_patient_that_it_had_left(data):
    with made_up_clinic(data) as client:
        client.call("PUT", "/photos/1/owner", {"patient": "BOB"})
        client.call("DELETE", "/patients?patient=BOB")
    restore(data)
    with made_up_clinic(data) as client:
        exams.keep_up(client.clinic)
        client.read("/photos/1/picture", status=404)
        assert client.decisions() == [("ANN", "refer")]


def test_erasing_leaves_no_trace_while_the_server_runs(data):
    with made_up_clinic(data) as client:
        photo = fundus(tags=tagged(name="Secret^Name"))
        exam = client.upload("secret17_left.jpg", photo)["exam"]
        client.upload("secret17_left.jpg", path=f"camera/{days_ago(400)}/secret17_left.jpg")
        client.upload("Copy of secret17 macula.jpg")
        client.sign(exam, note="secret note")
        client.act(exam, "reopen", note="secret reason")
        assert "with 3 exams" in run("erase", "SECRET17", "--data", data).stdout
        assert client.decisions() == [("ANN", "routine")]
        client.upload("18_left.jpg", photo, status=409)
        assert not any(b"secret" in file.read_bytes().lower() for file in data.iterdir())


def test_erasing_spares_others_with_the_same_id_and_asks_which_of_two_people(data):
    with made_up_clinic(data) as client:
        client.upload("x.jpg", patient="ANN", issuer="east")
        client.upload("ANN_left.jpg", patient="BOB")
        client.upload("17_left.jpg", name="Jo")
        client.upload("17_left.jpg", name="Al")
    said = invoke("erase", "ANN", "--data", data)
    assert "not erased: east/ANN" in said and "were kept (1)" in said
    with pytest.raises(StoreError, match=r"number 3 is 17.*number 4 is 17"):
        invoke("erase", "17", "--data", data)
    assert "with 1 exam." in invoke("erase", "4", "--number", "--data", data)


@pytest.mark.parametrize("table", ["photos", "originals", "exams_to_review"])
def test_a_backup_of_a_damaged_database_says_so(data, table):
    zero_a_page(data / FILE, table)
    with pytest.raises(StoreError, match="is damaged, so no backup"):
        invoke("backup", data.parent / "new", "--data", data)
    assert not list(data.parent.glob("*new*"))


def test_a_backup_names_a_photo_whose_bytes_have_changed(data):
    with closing(sqlite3.connect(data / FILE)) as db, db:
        db.execute("UPDATE originals SET content = zeroblob(length(content)) WHERE photo_id = 2")
    with pytest.raises(FunduscopeError, match="damaged: photos 2 "):
        invoke("backup", data.parent / "new", "--data", data)


def test_a_backup_names_an_exam_whose_signed_report_has_lost_its_end(tmp_path):
    with made_up_clinic(tmp_path / "clinic") as client:
        client.sign(client.screen("17"))
    with closing(sqlite3.connect(tmp_path / "clinic" / FILE)) as db, db:
        db.execute(
            "REPLACE INTO reports SELECT exam_id, version, language, substr(content, 1, 99) FROM reports"
        )
    with pytest.raises(FunduscopeError, match="damaged: exams 1 "):
        invoke("backup", tmp_path / "new", "--data", tmp_path / "clinic")


@pytest.mark.parametrize("command", [("backup", "drive/new"), ("export", "-o", "drive"), ("erase", "ANN")])
def test_a_full_disk_gives_one_sentence_and_leaves_no_part(data, command, monkeypatch):
    monkeypatch.chdir(data.parent)
    (data.parent / "drive").mkdir()
    outcome = on_a_full_disk(*command, "--data", data)
    assert (outcome.returncode, outcome.stderr.count("\n"), outcome.stdout) == (3, 1, "")
    assert "disk is full" in outcome.stderr and {file.suffix for file in data.parent.glob("drive/*")} <= {
        ".csv"
    }


@pytest.mark.parametrize("command", [("erase", "ANN"), ("export", "-o", "out"), ("backup", "new")])
def test_a_read_only_disk_gives_one_sentence(data, command, monkeypatch):
    monkeypatch.chdir(data.parent)
    monkeypatch.setattr(database, "_SETTINGS", "PRAGMA query_only = ON")
    with pytest.raises(StorageError, match=r"Nothing was changed .* it cannot be written"):
        invoke(*command, "--data", data)


def test_the_server_says_when_its_disk_is_full_and_goes_on_after(data, monkeypatch):
    with made_up_clinic(data) as client:
        large = fundus() + bytes(100_000)
        with monkeypatch.context() as full:
            connection = database.connect(data / FILE)
            connection.execute("PRAGMA max_page_count = 1")
            full.setattr(Database, "connection", connection)
            assert "disk is full" in client.upload("17_left.jpg", large, status=503)["detail"]
        client.upload("17_left.jpg", large, status=201)


@pytest.mark.parametrize(("signal", "left"), [("SIGTERM", 0), ("SIGKILL", 1)])
def test_a_killed_backup_leaves_no_hidden_part_and_the_next_clears_up(data, signal, left):
    drive = data.parent / "drive"
    script = (
        "import os, signal; from funduscope.cli import main; from funduscope.clinic.store import backups;"
        f"backups._is_whole = lambda _: os.kill(os.getpid(), signal.{signal}); main()"
    )
    subprocess.run([sys.executable, "-c", script, "backup", drive / "new", "--data", data], check=False)
    assert [file.name[:4] + file.suffix for file in drive.iterdir()] == ["new..incomplete"] * left
    invoke("backup", drive / "new", "--data", data)
    assert [file.name for file in drive.iterdir()] == ["new"]


def test_a_backup_says_when_it_lands_on_the_databases_own_disk(data):
    assert "own disk" in invoke("backup", data.parent / "unplugged/monday", "--data", data)


@pytest.mark.skipif(not os.path.ismount("/dev/shm"), reason="there is no second file system")
def test_a_backup_on_another_disk_gets_no_such_warning(data):
    with TemporaryDirectory(dir="/dev/shm") as drive:
        assert "own disk" not in invoke("backup", f"{drive}/monday", "--data", data)


def test_a_backup_is_of_one_moment_while_photos_come_in(data, monkeypatch):
    monkeypatch.setattr(backups, "_PAGES_A_STEP", 20)
    with made_up_clinic(data) as client:
        monkeypatch.setattr(backups, "_between_steps", lambda *_: client.upload("BOB_left.jpg"))
        invoke("backup", data.parent / "new", "--data", data)
        assert len(client.read("/exams/2")["photos"]) > 1
    with closing(sqlite3.connect(data.parent / "new")) as db:
        assert db.execute("SELECT count(*) FROM photos").fetchone() == (2,)


def test_an_export_can_go_1100_folders_deep(data):
    deep = data.parent.joinpath(*"a" * 1100)
    try:
        invoke("export", "-o", deep, "--data", data)
        assert "ANN" in (deep / "exams.csv").read_text()
        with pytest.raises(StorageError, match="cannot be opened"):
            invoke("backup", deep / "backup", "--data", data)
    finally:
        for file in deep.iterdir():
            file.unlink()
        os.removedirs(deep)  # pytest's own clearing up would recurse


def test_a_name_stays_text_in_an_export(data):
    with made_up_clinic(data) as client:
        client.upload("17_left.jpg", name="=cmd()")
        assert b"'=cmd()" in client.read("/export/exams.csv") and b"'=cmd()" in client.read(
            "/export/patients.csv"
        )


def test_a_write_is_flushed_through_the_drives_cache_and_nothing_spills(data):
    with closing(Database(data)) as opened:
        settings = [
            opened.connection.execute(f"PRAGMA {name}").fetchone()[0]
            for name in ("synchronous", "fullfsync", "temp_store")
        ]
    assert settings == [2, 1, 2]


def test_another_process_cannot_write_or_checkpoint_during_a_commit(data):
    with closing(Database(data)) as opened, closing(FileLock(data / "writing.lock", 0)) as other:
        with opened.transaction(), pytest.raises(sqlite3.OperationalError, match="locked"), other.alone():
            pass
        with other.alone():
            pass


def test_on_windows_a_private_file_gets_an_access_list_of_its_own(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "sys", Mock(platform="win32"))
    monkeypatch.setattr(subprocess, "run", Mock())
    files.write_file(tmp_path / "backup", b"", private=True)
    assert subprocess.run.call_args.args[0][::2] == [
        "icacls",
        "/inheritance:r",
        f"{files.getpass.getuser()}:F",
    ]

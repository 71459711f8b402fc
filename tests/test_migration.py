"""What release 0.1.0 stored opens whole. `released/make_database.py` had that release write it."""

import datetime
import json
import sqlite3
import subprocess
import sys
import tarfile
from contextlib import closing, contextmanager
from pathlib import Path
from unittest.mock import Mock

import pytest
from clinic_helpers import MadeUpPool, flags_of, fundus, made_up_clinic
from helpers import invoke
from made_up import PROLIFERATIVE, tagged

from funduscope.clinic.roles import LOCAL_USER
from funduscope.clinic.store import documents, migrations, photos
from funduscope.clinic.store.database import FILE, Database, StorageError
from funduscope.clinic.worded import WordedAssessment
from funduscope.domain.assessment import Assessment
from funduscope.domain.exam import EarlierExam
from funduscope.domain.history import History
from funduscope.domain.photo import FiledPhoto
from funduscope.domain.statements import Reading
from funduscope.errors import StoreError
from funduscope.inference.networks import Examined

RELEASED = Path(__file__).parent / "released"
AMENDED, SIGNED, PLACEHOLDER, TWO_FRAMES, IN_A_DATED_FOLDER = 1, 2, 7, 8, 9


@pytest.fixture
def released(tmp_path):
    with tarfile.open(RELEASED / "clinic.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


@contextmanager
def serving(data, pool=None):
    """Without the slow check of a password."""

    async def identify(request):
        return LOCAL_USER

    with made_up_clinic(data, pool) as client:
        client.app.state.sign_in.identify = identify
        yield client


def rows(file, table):
    with closing(sqlite3.connect(file)) as db:
        return db.execute(f"SELECT * FROM {table}").fetchall()


def cut_down(new, old):
    """`new`, with only the keys that `old` has."""
    if isinstance(old, dict):
        return {key: cut_down(new[key], value) for key, value in old.items()}
    if isinstance(old, list) and len(old) == len(new):
        return [cut_down(*pair) for pair in zip(new, old, strict=True)]
    return new


def assert_whole(data, released):
    said = json.loads((released / "replies.json").read_text())
    with serving(data) as client:
        for exam in said["exams"]:
            if exam["id"] != PLACEHOLDER:
                assert cut_down(client.again(exam), exam) == exam
        assert [line["id"] for line in client.listed()] == [line["id"] for line in said["worklist"]["exams"]]
        assert cut_down(client.read("/agreement"), said["agreement"]) == said["agreement"]
    assert rows(data / FILE, "originals") == rows(released / "backup", "originals")
    trail = rows(released / "backup", "audit")
    assert rows(data / FILE, "audit")[: len(trail)] == trail
    assert rows(data / FILE, "pragma_foreign_key_check") == []


def test_the_database_opens_whole_and_its_account_keeps_its_rights(released):
    assert_whole(released / "data", released)
    with made_up_clinic(released / "data") as client:
        client.read("/exams", status=401)
        client.auth = ("Grader A", "a long password")
        assert client.read("/status")["role"] == "administrator"


def test_the_backup_is_restored_whole_and_stays_as_it_was(released):
    before = (released / "backup").read_bytes()
    invoke("restore", released / "backup", "--data", released / "new")
    assert_whole(released / "new", released)
    assert (released / "backup").read_bytes() == before


def test_a_migration_that_is_killed_midway_leaves_the_old_version(released):
    script = """
import os, signal, sys, pathlib
from funduscope.clinic.store import database, readings
database._SETTINGS += "PRAGMA cache_size = 1"  # so that changed pages reach the disk
readings.add = lambda db, exam, *_, **__: exam == 2 and os.kill(os.getpid(), signal.SIGKILL)
database.Database(pathlib.Path(sys.argv[1]))
"""
    assert subprocess.run([sys.executable, "-c", script, released / "data"], check=False).returncode == -9
    assert (released / "data" / f"{FILE}-wal").stat().st_size > 0
    assert rows(released / "data" / FILE, "pragma_user_version") == [(1,)]
    assert_whole(released / "data", released)


def test_nothing_is_migrated_under_an_older_server(released):
    with closing(sqlite3.connect(released / "data" / FILE)) as older_server:
        older_server.execute("SELECT * FROM exams").fetchall()
        with pytest.raises(StorageError, match="another program"):
            Database(released / "data")


def test_a_broken_document_is_called_damage_and_a_backup_can_replace_it(released):
    data = released / "data"
    with closing(sqlite3.connect(data / FILE)) as db, db:
        db.execute("UPDATE assessments SET content = substr(content, 1, 99)")
    with pytest.raises(StorageError, match="it is damaged"):
        Database(data)
    invoke("restore", released / "backup", "--data", data)
    assert_whole(data, released)


def test_a_newer_database_is_refused(tmp_path):
    Database(tmp_path).close()
    with closing(sqlite3.connect(tmp_path / FILE)) as db:
        db.execute(f"PRAGMA user_version = {len(migrations.STEPS) + 1}")
    with pytest.raises(StoreError, match="newer"):
        Database(tmp_path)


def test_old_signatures_have_reports_and_can_be_amended(released):
    with serving(released / "data") as client:
        first = client.read(f"/exams/{AMENDED}/report", version=1).decode()
        assert all(words in first for words in ("Grader A", "First note", "Test Seventeen", "uperseded"))
        assert client.read(f"/exams/{AMENDED}/report", version=1).decode() == first
        for kind in ("fhir", "dicom"):
            client.read(f"/exams/{SIGNED}/report", format=kind, language="es")
        amended = client.act({"id": AMENDED}, "amend", grader="C", note="Only a note")["assessment"]
        assert (amended["grade"], amended["edema"], amended["decision"]) == (4, 2, "urgent")


def test_an_old_signed_grade_carries_forward_and_no_number_is_used_again(released):
    with serving(released / "data") as client:
        signed = client.read(f"/exams/{AMENDED}")["assessment"]["date"]
        client.clinic.today = lambda: datetime.date.fromisoformat(signed) + datetime.timedelta(365)
        exam = client.screen("17")
        assert client.call("POST", "/patients", {"id": "new"})["number"] > 11
    assert flags_of(exam) >= {"follows_severe", "follows_laser"} and (
        exam["id"],
        exam["patient"]["number"],
    ) == (12, 1)


def test_ids_that_now_mean_one_patient_are_one_record(released):
    with serving(released / "data") as client:
        assert {line["id"] for line in client.listed(patient="17")} == {AMENDED, IN_A_DATED_FOLDER}
        assert [len(client.listed(patient=one)) for one in ("AB12", "east/17")] == [2, 1]
        assert client.call("DELETE", "/patients?patient=17") == {
            "exams": 2,
            "others": ["east/17"],
            "unassigned": 0,
        }


def test_an_exam_that_a_placeholder_had_cleared_goes_to_review_and_cannot_be_signed_routine(released):
    with serving(released / "data") as client:
        assert PLACEHOLDER in [line["id"] for line in client.listed("review")]
        assert client.act({"id": PLACEHOLDER}, "preview")["decision"] == "refer"


def test_a_dicom_photo_gets_its_identity_and_its_graded_frame(released):
    second_frame = Mock(size=1, examine=lambda *_: Examined(PROLIFERATIVE.replace(frame=1)))
    with serving(released / "data", second_frame) as client:
        client.clinic.pool = MadeUpPool()
        (photo,) = client.read(f"/exams/{TWO_FRAMES}")["photos"]
        stored = photos.get(client.clinic.database.connection, photo["id"]).photo
        assert (stored.findings.frame, stored.tags.dicom.study_uid) == (1, "2.25.2")
        later = client.upload("a.dcm", fundus(tags=tagged("D1", "North", "right", name="TEST^ONE")))["exam"]
        assert later["patient"]["number"] == client.read(f"/exams/{TWO_FRAMES}")["patient"]["number"]


def test_a_patient_whom_the_release_erased_stays_erased_when_an_older_backup_is_restored(released):
    with closing(sqlite3.connect(released / "data" / FILE)) as db, db:
        db.execute("PRAGMA foreign_keys = ON")
        db.execute("DELETE FROM patients WHERE label = '18'")
        db.execute(
            "INSERT INTO audit VALUES (NULL, '2027-01-02T00:00:00+00:00', 'x', 'erase', ?, '')", (SIGNED,)
        )
    assert "stay erased (1)" in invoke("restore", released / "backup", "--data", released / "data")
    with serving(released / "data") as client:
        assert client.listed(patient="18") == [] and len(client.listed()) == 9


@pytest.mark.parametrize("kind", [FiledPhoto, History, Reading, EarlierExam, Assessment])
def test_documents_of_format_2_can_still_be_read(kind):
    sample = json.loads((RELEASED / "format_2.json").read_text())[kind.__name__]
    again = json.loads(documents.dump(documents.load(kind, json.dumps(sample))))
    assert cut_down(again, sample) == sample


def test_a_signed_assessment_of_format_2_can_still_be_read():
    sample = json.loads((RELEASED / "format_2.json").read_text())["WordedAssessment"]
    assert cut_down(WordedAssessment.model_validate(sample).model_dump(mode="json"), sample) == sample


def test_every_patient_of_the_release_comes_onto_a_follow_up_list(released):
    with serving(released / "data") as client:
        client.clinic.today = lambda: datetime.date(2099, 1, 1)
        exams = [line for line in client.listed() if line["patient"]]
        overdue, recall = client.listed("overdue"), client.listed("recall")
        assert {one["id"] for one in overdue} == {
            one["id"] for one in exams if one["decision"] in ("refer", "urgent")
        }
        assert {one["patient_number"] for one in overdue + recall} == {one["patient_number"] for one in exams}
        assert overdue and recall

"""The camera's folder, and the patient at the camera."""

import os
import shutil
import time

import clinic_helpers
import pytest
from clinic_helpers import days_ago, fundus
from made_up import BLURRED, PROLIFERATIVE, tagged

from funduscope.clinic import stations
from funduscope.server import watched_folder
from funduscope.server.watched_folder import WatchedFolder

client = clinic_helpers.client


class Camera:
    """Its folder is scanned when the test says so."""

    def __init__(self, client, folder):
        self.client, self.folder, state = client, folder, client.app.state
        self.watched = state.watched_folder = WatchedFolder(
            client.clinic, folder, state.stations, state.arrivals
        )

    def write(self, name, content=None):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_bytes(fundus() if content is None else content)

    def settle(self):
        """Gives the arrivals, the newest first."""
        for _ in range(3):
            self.watched.scan()
        return self.client.read("/arrivals")["photos"]

    def shoot(self, name="IMG_0001.jpg", content=None):
        self.write(name, content)
        return self.settle()[0]

    def seat(self, patient, station="one", **more):
        number = patient and self.client.call("POST", "/patients", {"id": patient})["number"]
        return self.client.call("PUT", f"/stations/{station}", {"patient": number, **more})["warning"]


@pytest.fixture
def camera(client, tmp_path):
    return Camera(client, tmp_path / "camera")


def test_a_folder_that_is_missing_gives_a_warning_until_it_comes(client, camera):
    camera.settle()
    assert "missing" in client.read("/arrivals")["warning"]
    assert camera.shoot("17_left.jpg")["patient"] == "17"
    assert client.read("/arrivals")["warning"] is None


def test_each_try_gets_an_answer_even_under_one_name(camera):
    answers = [camera.shoot("17_left.jpg", fundus(BLURRED)) for _ in range(2)]
    assert [(one["photo"], one["retake"], "blurred" in one["sentence"]) for one in answers] == [
        (1, True, True),
        (2, True, True),
    ]


def test_a_half_copied_file_is_waited_for_and_a_broken_one_is_answered_and_kept(client, camera, monkeypatch):
    whole = fundus()
    camera.write("17_left.jpg", whole[:-200])
    assert camera.settle() == []
    assert camera.shoot("17_left.jpg", whole)["photo"] == 1
    monkeypatch.setattr(watched_folder, "RETRY", 0)
    assert (camera.shoot("18_left.jpg", b"")["photo"], len(client.listed())) == (None, 1)
    monkeypatch.setattr(watched_folder, "PATIENCE", 0)
    camera.write("19_left.jpg", b"")
    camera.settle()
    assert client.again(client.listed(patient="19")[0])["photos"][0]["result"]["status"] == "unreadable"


def test_clutter_makes_no_patient(client, camera, monkeypatch):
    monkeypatch.setattr(watched_folder, "RETRY", 0)
    for name, content in (
        ("._17_left.jpg", b"\0\x05\x16\x07"),
        ("17_left.xml", b"<a/>"),
        ("17_left.pdf", b"%PDF-"),
    ):
        camera.write(name, content)
    assert [(one["file"], one["photo"]) for one in camera.settle()] == [("17_left.pdf", None)]
    assert client.listed() == []


def test_dated_folders_give_days_and_others_issuers(client, camera):
    for name in ("2020-03-04/17_left.jpg", "2021-03-04/17_right.jpg", "east/17_left.jpg"):
        camera.shoot(name)
    assert [line["date"] for line in client.read("/patients/1")["exams"]] == ["2021-03-04", "2020-03-04"]
    assert client.read("/patients/2")["issuer"] == "east"


def test_nothing_happens_when_the_cameras_files_are_moved(client, camera):
    for name in ("17_left.jpg", "erased_left.jpg", "removed_left.jpg", "refiled_left.jpg", "IMG_0001.jpg"):
        camera.shoot(name)
    camera.shoot("17_right.jpg", fundus(PROLIFERATIVE))
    client.call("DELETE", "/patients?patient=erased")
    client.call("DELETE", "/photos/3")
    client.call("PUT", "/photos/4/owner", {"patient": "18"})
    client.call("DELETE", "/photos/6")
    camera.seat("19")
    before = client.listed()
    shutil.copytree(camera.folder, camera.folder / "old", copy_function=shutil.copy)
    assert "erased_left" not in str(camera.settle())
    assert client.listed() == before


def test_a_restart_reads_no_file_again(client, camera):
    camera.shoot("17_left.jpg")
    assert len(Camera(client, camera.folder).settle()) == 1


def test_a_nameless_photo_goes_to_the_patient_and_eye_on_the_screen(client, camera):
    for eye in ("left", "right"):
        camera.seat("17", eye=eye)
        camera.shoot(f"IMG_000{len(eye)}.jpg")
    assert client.decisions() == [("17", "routine")]


def test_a_file_that_names_a_patient_or_an_eye_is_believed(camera):
    camera.seat("17", eye="left")
    answers = camera.shoot("18_left.jpg"), camera.shoot("IMG_1.dcm", fundus(tags=tagged(eye="right")))
    assert [(one["patient"], one["eye"]) for one in answers] == [("18", "left"), ("17", "right")]


def test_a_photo_belongs_to_whoever_sat_there_when_it_appeared(camera):
    camera.seat("17")
    camera.write("IMG_0001.jpg")
    camera.watched.scan()
    camera.seat("18")
    assert camera.settle()[0]["patient"] == "17"


def test_a_photo_saved_before_the_patient_was_chosen_is_not_theirs(camera):
    camera.write("IMG_0001.jpg")
    os.utime(camera.folder / "IMG_0001.jpg", (time.time() - 2,) * 2)
    camera.seat("17")
    assert "before the patient" in camera.settle()[0]["unassigned"]


def test_two_stations_with_two_patients_file_nothing_and_neither_is_cleared(client, camera):
    camera.seat("17")
    assert "Another screen" in camera.seat("18", "two")
    assert "two screens" in camera.shoot(content=fundus(PROLIFERATIVE))["unassigned"]
    assert client.screen("17")["assessment"]["decision"] == "urgent"
    camera.seat(None, "one")
    assert camera.shoot("IMG_0002.jpg")["patient"] == "18"


@pytest.mark.parametrize(("limit", "reason"), [("SILENCE", "no patient was chosen"), ("IDLE", "too long")])
def test_a_closed_or_forgotten_page_files_nothing(camera, monkeypatch, limit, reason):
    camera.seat("17")
    monkeypatch.setattr(stations, limit, 0)
    assert reason in camera.shoot()["unassigned"]


def test_a_page_whose_exam_was_finished_elsewhere_files_nothing(client, camera):
    camera.seat("17")
    client.screen("17")
    assert "finished" in camera.shoot()["unassigned"]


def test_a_card_that_is_copied_in_is_not_the_sitters(camera):
    camera.seat("17")
    for number in range(9):
        camera.write(f"IMG_{number}.jpg")
    assert {one["patient"] for one in camera.settle()} == {None}


def test_a_name_that_may_be_another_patients_is_not_the_sitters(client, camera):
    client.screen("18")
    camera.seat("17")
    assert "another patient" in camera.shoot("18 macula.jpg")["unassigned"]


def test_another_days_photo_is_the_sitters_only_if_the_clock_is_said_to_be_wrong(client, camera):
    camera.seat("17")
    assert "another day" in camera.shoot(content=fundus(tags=tagged(day=days_ago(900))))["unassigned"]
    camera.seat("17", today=True)
    camera.shoot(content=fundus(tags=tagged(day=days_ago(900))))
    assert [line["date"] for line in client.listed(patient="17")] == [str(days_ago(0))]

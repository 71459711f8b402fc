"""Previews, signatures, amendments, and the reports that they freeze."""

import io
import json
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor

import clinic_helpers
import numpy as np
import pydicom
import pytest
from clinic_helpers import MadeUpPool, days_ago, fundus, made_up_clinic
from helpers import dicom, saved
from made_up import BLURRED, BORDERLINE, HEALTHY, MODERATE, PROLIFERATIVE, seen
from PIL import Image

from funduscope.clinic import letters
from funduscope.imaging.read import read_photo

client = clinic_helpers.client
EDEMA = seen(2, "referable", edema=2, chance=0.9)
SUSPECTED_URGENT = seen(3, "urgent", chance=0.99)


def amend(client, exam, status=None, **body):
    return client.act(exam, "amend", status=status, **{"grader": "Grader B", "note": "Looked again"} | body)


def report(client, exam, **parameters):
    return client.read(f"/exams/{exam['id']}/report", **parameters)


def test_edema_that_is_left_out_stays(client):
    signed = client.sign(client.screen("17", left=EDEMA), left={"grade": 1})["assessment"]
    assert (signed["grade"], signed["edema"], signed["decision"]) == (1, 2, "refer")


def test_the_models_own_grade_keeps_its_decision(client):
    exam = client.screen("17", left=SUSPECTED_URGENT)
    signed = client.sign(exam, left={"grade": 3})["assessment"]
    assert (signed["decision"], signed["due"]) == ("urgent", exam["assessment"]["due"])


@pytest.mark.parametrize(
    ("findings", "draft", "decision"),
    [
        (BORDERLINE, {"left": {"grade": 0}}, "routine"),
        (HEALTHY, {"left": {"grade": None}}, "refer"),
        (HEALTHY, {"left": {"edema": 2}}, "refer"),
        (HEALTHY, {"outcome": "refer"}, "refer"),
        (HEALTHY, {"outcome": "refer_today"}, "urgent"),
        (BLURRED, {"outcome": "photograph_again"}, "retake"),
        (MODERATE, {"outcome": "treated_stable"}, "routine"),
    ],
)
def test_what_is_signed_is_what_was_previewed(client, findings, draft, decision):
    exam = client.screen("17", left=findings)
    preview = client.act(exam, "preview", **draft)
    assert preview["decision"] == decision and client.again(exam) == exam
    assert client.sign(exam, **draft)["assessment"] == preview


@pytest.mark.parametrize(
    "stale", [{"revision": 0}, {"uuid": "another"}, {"expect": {"decision": "routine", "due": None}}]
)
def test_nothing_is_signed_from_a_stale_screen(client, stale):
    exam = client.screen("17", left=MODERATE)
    client.sign(exam, status=409, **stale)
    assert client.again(exam) == exam


def test_a_photo_that_arrives_during_signing_stops_it(client, monkeypatch):
    exam, compose = client.screen("17"), letters.compose_report

    def compose_slowly(*arguments):
        client.upload("17_left.jpg", fundus(PROLIFERATIVE))
        return compose(*arguments)

    monkeypatch.setattr(letters, "compose_report", compose_slowly)
    client.sign(exam, status=409)
    assert client.decisions() == [("17", "urgent")]


def test_a_decision_that_another_policy_moves_is_seen_before_it_is_signed(tmp_path):
    with made_up_clinic(tmp_path) as client:
        exam = client.screen("17", left=PROLIFERATIVE)
    with made_up_clinic(tmp_path, policy="england") as client:
        client.sign(exam, status=409)
        assert client.again(exam)["assessment"]["days"] == client.sign(exam)["assessment"]["days"] == 14


def test_signing_again_after_a_lost_reply_adds_nothing(client):
    exam = client.screen("17")
    assert client.sign(exam, revision=exam["revision"]) == client.sign(exam, revision=exam["revision"])
    assert amend(client, exam) == amend(client, exam)
    assert client.audit()[-2:] == ["sign", "amend"]


def test_of_two_graders_at_once_one_signs(client):
    exam = client.screen("17")
    with ThreadPoolExecutor(2) as pool:
        replies = pool.map(lambda name: client.post("/api/exams/1/sign", json={"grader": name}), "AB")
    assert sorted(reply.status_code for reply in replies) == [200, 409]
    assert len(client.again(exam)["signatures"]) == 1


def test_signing_needs_a_grader_a_patient_and_a_photo_for_each_grade(client):
    exam = client.upload("17_left.jpg")["exam"]
    client.act(exam, "sign", status=422)
    client.sign(exam, right={"grade": 0}, status=422)
    client.sign(client.upload("x.jpg")["exam"], status=409)


def test_a_photo_of_no_stated_eye_can_be_graded(client):
    exam = client.screen("17")
    client.upload("x.jpg", patient="17")
    assert client.sign(exam, unknown={"grade": 4})["assessment"]["decision"] == "urgent"


def test_an_amendment_needs_a_note_starts_from_the_last_version_and_keeps_it(client):
    exam = client.screen("17", left=MODERATE)
    amend(client, exam, status=409)
    first = client.sign(exam, left={"grade": 1})
    amend(client, exam, note=" ", status=422)
    assert amend(client, exam)["assessment"]["grade"] == 1
    versions = amend(client, exam, left={"grade": 3})["signatures"]
    assert versions[0] == first["signatures"][0]
    assert [version["assessment"]["decision"] for version in versions] == ["routine", "routine", "refer"]


@pytest.mark.parametrize(
    "change",
    [
        "readings SET grader = ''",
        "eye_grades SET grade = 0",
        "signatures SET note = ''",
        "reports SET content = ''",
    ],
)
def test_the_database_refuses_to_change_what_a_grader_said(client, change):
    client.sign(client.screen("17"))
    with (
        pytest.raises(sqlite3.IntegrityError, match="never changes"),
        client.clinic.database.transaction() as db,
    ):
        db.execute(f"UPDATE {change}")


def test_a_signed_report_outlasts_another_model_policy_letterhead_and_name(tmp_path):
    kinds = ("html", "fhir", "pdf")
    with made_up_clinic(tmp_path / "data") as client:
        exam = client.sign(client.screen("17", left=PROLIFERATIVE, name="Ann"))
        before = [report(client, exam, format=kind) for kind in kinds], report(client, exam, language="es")
    other_model = MadeUpPool()
    other_model.overlay = lambda *_: fundus()
    (tmp_path / "settings.toml").write_text('[clinic]\nname = "Another clinic"')
    settings = {"policy": "ada", "settings_file": tmp_path / "settings.toml"}
    with made_up_clinic(tmp_path / "data", other_model, **settings) as client:
        client.call("PATCH", "/patients/1", {"name": "Anne"})
        assert (
            [report(client, exam, format=kind) for kind in kinds],
            report(client, exam, language="es"),
        ) == before
        assert client.again(exam)["assessment"] == exam["assessment"]


def test_only_the_model_that_graded_outlines_a_reports_photos(client):
    client.clinic.pool.label = "an earlier model"
    client.clinic.pool.overlay = lambda *_: pytest.fail("another model drew on the photo")
    assert b"an earlier model" in report(client, client.sign(client.screen("17", left=PROLIFERATIVE)))


def test_a_superseded_report_says_so(client):
    exam = client.sign(client.screen("17"))
    assert b"superseded" not in report(client, exam, version=1).lower().partition(b"</style>")[2]
    amend(client, exam)
    assert b"superseded" in report(client, exam, version=1).lower().partition(b"</style>")[2]
    assert b"superseded" not in report(client, exam).lower().partition(b"</style>")[2]
    report(client, exam, version=3, status=404)


def test_the_letter_is_in_the_patients_language_unless_another_is_asked_for(client):
    client.call("POST", "/patients", {"id": "17", "language": "es"})
    exam = client.screen("17")
    for _ in ("unsigned", "signed"):
        assert b'lang="es"' in report(client, exam, letter="patient")
        assert b'lang="hi"' in report(client, exam, letter="patient", language="hi")
        report(client, exam, language="tlh", status=422)
        client.sign(exam, revision=exam["revision"])


def test_the_history_is_on_review_and_on_the_report(client):
    exam = client.screen("17", left=seen(3, "referable"))
    history = {"left": {"acuity": "6/60"}, "laser": True, "symptoms": True, "pregnant": True}
    grounds = client.call("PATCH", "/exams/1/history", history)["assessment"]["grounds"]
    assert {ground["code"] for ground in grounds} == {"grade", "poor_acuity", "laser", "symptoms", "pregnant"}
    assert all(word in report(client, exam) for word in (b"6/60", b"laser", b"symptoms", b"pregnant"))


def test_reading_a_report_or_an_export_is_in_the_audit_trail(client):
    report(client, client.screen("17"))
    client.read("/export/exams.csv")
    assert client.audit()[-2:] == ["read report", "export"]


@pytest.mark.parametrize("owner", ["17", "18"])
def test_a_dicom_report_joins_the_photos_study_unless_the_photo_was_refiled(client, photo, owner):
    own = {
        "PatientID": "17",
        "PatientName": "TEST^ONE",
        "StudyInstanceUID": "2.25.17",
        "AccessionNumber": "A1",
    }
    client.upload("left.dcm", fundus(tags=read_photo(saved(dicom(photo, **own))).tags))
    exam = client.sign(client.call("PUT", "/photos/1/owner", {"patient": owner}))
    written = pydicom.dcmread(io.BytesIO(report(client, exam, format="dicom")))
    assert written.PatientID == owner
    assert {written.get(keyword) == value for keyword, value in own.items()} == {owner == "17"}


def test_a_photo_after_signing_goes_to_review_and_reopening_makes_one_exam(client):
    exam = client.sign(client.screen("17"), left={"grade": 0})
    first_report = report(client, exam)
    late = client.upload("17_left.jpg", fundus(PROLIFERATIVE))["exam"]
    assert [(line["id"], line["decision"]) for line in client.listed("review")] == [(late["id"], "urgent")]
    client.act(exam, "reopen", status=422)
    reopened = client.act(exam, "reopen", note="A late photo")
    assert (len(reopened["photos"]), client.decisions()) == (3, [("17", "urgent")])
    assert report(client, exam) == first_report
    assert [one["assessment"]["decision"] for one in amend(client, exam)["signatures"]] == [
        "routine",
        "urgent",
    ]


def test_healthy_photos_after_a_signed_referral_do_not_clear_the_patient(client):
    client.sign(client.screen("17", left=PROLIFERATIVE))
    assert client.screen("17")["assessment"]["decision"] == "urgent"


def test_a_second_exam_of_the_day_follows_the_grade_that_was_signed(client):
    client.sign(client.screen("17"), left={"grade": 4})
    assert client.screen("17")["assessment"]["decision"] == "refer"


@pytest.mark.parametrize(
    ("grade", "added", "decision"),
    [
        (4, HEALTHY, "urgent"),
        (2, PROLIFERATIVE, "urgent"),
        (0, MODERATE, "refer"),
        (None, HEALTHY, "routine"),
    ],
)
def test_a_graders_referral_outlasts_a_better_photo_and_no_grade_hides_a_worse(
    client, grade, added, decision
):
    exam = client.sign(client.screen("17"), left={"grade": grade})
    client.act(exam, "reopen", note="Another photo")
    assert client.upload("17_left.jpg", fundus(added))["exam"]["assessment"]["decision"] == decision


def test_a_grade_that_was_amended_does_not_come_back_with_a_new_photo(client):
    exam = client.sign(client.screen("17"), left={"grade": 4})
    amend(client, exam, left={"grade": 0})
    client.act(exam, "reopen", note="Another photo")
    assert client.upload("17_left.jpg")["exam"]["assessment"]["decision"] == "routine"


def test_a_grade_leaves_with_the_photo_that_it_was_given_for(client):
    exam = client.sign(client.screen("17"), left={"grade": 4})
    client.act(exam, "reopen", note="A stranger's photo")
    client.call("PUT", "/photos/1/owner", {"patient": "18"})
    client.upload("17_left.jpg")
    assert client.again(exam)["assessment"]["decision"] == "routine"


def test_a_photo_signed_under_a_similar_id_refers_nobody_else_in_later_years(client):
    last_year = client.screen("17A", left=PROLIFERATIVE, date=days_ago(365))
    exam = client.screen("17")
    assert exam["assessment"]["decision"] == "urgent"
    client.sign(last_year)
    assert not client.again(exam)["to_review"]


def test_a_reopened_exam_keeps_its_place_until_it_is_signed_again(client):
    client.screen("18", left=MODERATE)
    exam = client.sign(client.screen("17"), left={"grade": 4})
    client.act(exam, "reopen", note="Another photo")
    client.upload("17_left.jpg")
    assert [line["patient"] for line in client.listed("review")] == ["17", "18"]
    assert "Refer urgently" in client.again(exam)["alerts"][0]


def test_the_frame_that_was_graded_is_the_one_shown(client):
    red, green = (Image.new("RGB", (64, 64), colour) for colour in ("red", "green"))
    said = Image.open(io.BytesIO(fundus(MODERATE.replace(frame=1)))).info["comment"]
    two_frames = io.BytesIO()
    red.save(two_frames, "MPO", save_all=True, append_images=[green], comment=said)
    assert (
        json.loads(said)[0]["frame"]
        == client.upload("17_left.jpg", two_frames.getvalue())["photo"]["result"]["frame"]
    )
    shown = np.asarray(Image.open(io.BytesIO(client.read("/photos/1/picture", size=32))))
    assert shown.shape == (32, 32, 3) and shown.mean((0, 1)).argmax() == 1


def test_opening_an_exam_for_review_draws_the_next_ones_ahead(client):
    for patient in ("17", "18", "19", "20"):
        client.screen(patient, left=MODERATE)
    client.read("/exams/1")
    drawn, deadline = client.clinic.pool.drawn, time.monotonic() + 30
    while len(drawn) < 6 and time.monotonic() < deadline:
        time.sleep(0.01)
    client.read("/photos/5/layers/overlay.jpg")
    assert len(drawn) == 6
    client.read("/photos/7/layers/overlay.jpg")
    assert len(drawn) == 7

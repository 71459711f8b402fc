"""Blind grading, agreement, and the labels that come of them."""

import csv
import io
import zipfile

import numpy as np
import pytest
from clinic_helpers import days_ago, fundus, made_up_clinic
from helpers import dicom, encoded, saved
from made_up import BLURRED, MILD, MODERATE, PROLIFERATIVE, seen
from PIL import ExifTags, Image

from funduscope.clinic.bare_photo import bare_photo
from funduscope.clinic.roles import User
from funduscope.clinic.store import blind
from funduscope.datasets.load import load_dataset
from funduscope.imaging.read import read_photo


@pytest.fixture
def client(tmp_path):
    """Every exam is drawn. `client.user` is who is signed in."""
    with made_up_clinic(tmp_path / "data", blind=1) as client:

        async def identify(request):
            return client.user

        client.user, client.app.state.sign_in.identify = User("Operator", "operator"), identify
        yield client


def as_grader(client, name):
    client.user = User(name, "administrator")
    return client


def take(client, name):
    return as_grader(client, name).call("POST", "/blind/next")["task"]


def answer(client, task, left=0, right=0, status=None):
    body = {"left": {"grade": left}, "right": {"grade": right}}
    return client.call("POST", f"/blind/{task['task']}", body, status=status)


def labels(client, name="labels.zip"):
    archive = zipfile.ZipFile(io.BytesIO(as_grader(client, "Admin").read(f"/export/{name}")))
    return {row["eye"]: row for row in csv.DictReader(io.StringIO(archive.read("labels.csv").decode()))}


def test_a_routine_exam_is_read_once_if_the_reading_agrees(client):
    client.screen("17")
    task = take(client, "A")
    assert task == {
        "task": task["task"],
        "third": False,
        "photos": [{"number": 1, "eye": "right"}, {"number": 2, "eye": "left"}],
    }
    assert take(client, "A") == task and take(client, "B") is None
    assert client.read(f"/blind/{task['task']}/photos/2").startswith(b"\xff\xd8")
    answer(client, task, status=409)
    assert (
        answer(as_grader(client, "A"), task)
        == answer(client, task)
        == {"share": 1, "waiting": 0, "task": None}
    )
    answer(client, task, left=1, status=409)
    assert take(client, "B") is None


def test_no_reply_shows_an_answer_to_the_grader_who_holds_the_task(client):
    exam = client.screen("17", left=MODERATE)
    as_grader(client, "Signer").sign(exam)
    take(client, "A")
    assert client.listed() == client.listed("signed") == client.read("/patients/1")["exams"] == []
    for path in ("/exams/1", "/exams/1/report", "/photos/1/layers/overlay.jpg", "/export/photos.csv"):
        client.read(path, status=409)
    for action in ("preview", "amend", "close", "reopen"):
        assert "blind task" in client.act(exam, action, status=409)["detail"]
    client.call("PATCH", "/exams/1/history", {}, status=409)
    assert as_grader(client, "B").again(exam)["assessment"]["grade"] == 2


def test_whoever_has_seen_or_signed_an_exam_is_not_given_it(client):
    exam = client.screen("17")
    as_grader(client, "Looked").again(exam)
    as_grader(client, "Signer").sign(exam)
    assert [bool(take(client, name)) for name in ("Looked", "Signer", "Fresh")] == [False, False, True]


def test_a_task_ends_if_its_grader_sees_the_exam_by_another_way(client):
    client.screen("17")
    task = take(client, "A")
    client.call("POST", "/patients/1/exam")
    answer(client, task, status=409)


def test_a_task_that_is_given_back_or_lapses_goes_to_another(client, monkeypatch):
    client.screen("17")
    client.call("DELETE", f"/blind/{take(client, 'A')['task']}")
    lapsed = take(client, "B")
    monkeypatch.setattr(blind, "TASK_SECONDS", -1)
    take(client, "C")
    answer(as_grader(client, "B"), lapsed, status=404)


def test_an_urgent_exam_is_signed_first_and_read_blind_after(client):
    exam = client.screen("17", left=PROLIFERATIVE)
    assert take(client, "A") is None and len(client.listed("review")) == 1
    client.sign(exam)
    assert take(client, "B")


def test_an_exam_that_turns_urgent_is_no_longer_withheld(client):
    exam = client.screen("17")
    task = take(client, "A")
    as_grader(client, "B").upload("17_left.jpg", fundus(PROLIFERATIVE))
    assert as_grader(client, "A").decisions() == [("17", "urgent")]
    client.sign(exam)
    answer(client, task, status=409)


def test_each_eye_with_a_photo_needs_an_answer(client):
    client.screen("17")
    client.call("POST", f"/blind/{take(client, 'A')['task']}", {"left": {"grade": 0}}, status=422)


def test_a_disagreement_goes_to_a_third_person_whose_reading_is_the_label(client):
    as_grader(client, "Signer").sign(client.screen("17", left=MILD))
    answer(client, take(client, "A"), left=0)
    assert take(client, "A") is None and take(client, "Signer") is None
    third = take(client, "B")
    answer(client, third, left=1)
    assert third["third"] and take(client, "C") is None
    assert (labels(client)["left"]["grade"], labels(client)["left"]["source"]) == ("1", "blind grader")
    assert labels(client, "blind-labels.zip")["left"]["grade"] == "0"
    figures = client.read("/agreement")["blind"]
    assert (figures["same_grade"], figures["third_readings"], figures["exams_read"]["count"]) == (0.5, 1, 1)


def test_a_disagreement_that_waits_for_a_third_reading_stays_among_the_labels(client):
    client.screen("17")
    answer(client, take(client, "A"), left=2)
    assert [labels(client, name)["left"]["grade"] for name in ("labels.zip", "blind-labels.zip")] == [
        "2",
        "2",
    ]


def test_a_later_signature_that_disagrees_calls_for_a_third_reading(client):
    exam = client.screen("17")
    answer(client, take(client, "A"))
    as_grader(client, "Signer").sign(exam, left={"grade": 2})
    assert take(client, "B")["third"]


@pytest.mark.parametrize("signed", [False, True])
def test_disease_found_blind_puts_a_routine_exam_at_the_top_of_review(client, signed):
    exam = client.screen("17")
    if signed:
        as_grader(client, "Signer").sign(exam)
    as_grader(client, "A").screen("18", left=MODERATE)
    answer(client, take(client, "A"), left=4)
    assert [(line["patient"], line["disputed"]) for line in client.listed("review")] == [
        ("17", True),
        ("18", False),
    ]
    assert client.again(exam)["blind_readings"][0]["reading"]["left"]["grade"] == 4
    client.act(exam, "amend" if signed else "sign", left={"grade": 4}, note="Missed")
    assert [line["patient"] for line in client.listed("review")] == ["18"]


def test_agreement_counts_the_eyes_that_either_side_could_not_grade(client):
    as_grader(client, "A").sign(client.screen("17", left=BLURRED), left={"grade": 2}, right={"grade": None})
    client.sign(client.screen("18"))
    figures = client.read("/agreement")
    assert (figures["eyes"], figures["ungradable"], figures["same_grade"]) == (4, 2, 0.5)
    assert figures["table"][2][5] == figures["table"][5][0] == figures["model_routine_but_ungradable"] == 1
    assert figures["same_grade_interval"] == pytest.approx([0.15, 0.85], abs=0.001)


def test_changed_edema_is_the_graders_label_and_the_set_can_be_read(client, tmp_path):
    as_grader(client, "A").sign(client.screen("17", left=seen(1, "low", edema=0)), left={"edema": 2})
    assert {eye: row["source"] for eye, row in labels(client).items()} == {
        "left": "grader",
        "right": "model-labelled, signed by a grader",
    }
    (tmp_path / "labels.zip").write_bytes(client.read("/export/labels.zip"))
    examples = load_dataset(tmp_path / "labels.zip").examples
    assert [(one.eye, one.grade, one.edema) for one in examples] == [("left", 1, 2), ("right", 0, 0)]


@pytest.mark.parametrize("kind", ["dicom", "jpeg", "turned jpeg", "tiff"])
def test_an_exported_photo_has_its_pixels_and_no_name(photo, kind):
    exif = Image.Exif()
    exif[ExifTags.Base.ImageDescription] = "SECRET"
    exif[ExifTags.Base.Orientation] = 6 if kind == "turned jpeg" else 1
    if kind == "dicom":
        content = saved(dicom(np.stack([0 * photo, photo]), PatientName="SECRET", PatientID="SECRET"))
    else:
        content = encoded(photo, kind.split()[-1], exif=exif, comment="SECRET") + b"SECRET"
    frame = int(kind == "dicom")
    extension, bare = bare_photo(content, frame)
    assert b"SECRET" not in bare and extension == (".jpg" if kind == "jpeg" else ".png")
    assert np.array_equal(read_photo(bare).pixels, read_photo(content, frame=frame).pixels)


def test_an_operator_cannot_sign_reopen_a_signed_exam_or_delete_disease(client):
    exam, urgent = client.screen("17"), client.upload("x.jpg", fundus(PROLIFERATIVE))["photo"]
    client.sign(exam, status=403)
    client.call("DELETE", f"/photos/{urgent['id']}", status=409)
    assert as_grader(client, "A").sign(exam, grader="Someone else")["signatures"][0]["grader"] == "A"
    client.user = User("Operator", "operator")
    client.act(exam, "reopen", note="Why not", status=409)


def test_an_operator_cannot_empty_an_exam_that_a_blind_reading_refers(client):
    left = fundus()
    client.upload("17_left.jpg", left)
    exam = client.act(client.upload("17_right.jpg")["exam"], "close")
    answer(client, take(client, "A"), left=4)
    client.user, photo = User("Operator", "operator"), exam["photos"][0]["id"]
    client.call("DELETE", f"/photos/{photo}", status=409)
    client.call("PUT", f"/photos/{photo}/owner", {"patient": "18"}, status=409)
    client.upload("17_left.jpg", left, date=days_ago(1))
    assert len(client.again(exam)["photos"]) == 2


def test_a_photo_in_which_only_a_grader_saw_disease_is_kept_when_taken_out(client):
    exam = as_grader(client, "A").sign(client.screen("17"), left={"grade": 3})
    client.act(exam, "reopen", note="Another patient's photos.")
    client.user = User("Operator", "operator")
    left, right = (f"/photos/{photo['id']}" for photo in exam["photos"])
    assert client.call("DELETE", left)["kept"] and not client.call("DELETE", right)["kept"]
    client.call("DELETE", left, status=409)


def test_missed_eyes_are_a_share_of_the_referable_ones_and_kappa_has_an_interval(client):
    as_grader(client, "A").sign(client.screen("17", left=MODERATE), right={"grade": 2})
    client.sign(client.screen("18", left=PROLIFERATIVE))
    client.sign(client.screen("19", left=MODERATE))
    figures = client.read("/agreement")
    missed, (low, high) = figures["missed"], figures["qwk_interval"]
    assert (missed["count"], missed["of"]) == (1, 4)
    assert missed["interval"] == pytest.approx([0.046, 0.699], abs=0.001)
    assert low < figures["qwk"] < high


def test_an_operator_who_becomes_a_grader_is_not_given_the_exams_that_they_saw(client):
    client.screen("17")
    assert take(client, "Operator") is None and take(client, "A")


def test_a_letter_that_a_blind_reading_disputes_is_not_printed_until_a_grader_has_looked(client):
    exam = as_grader(client, "A").sign(client.screen("17"))
    answer(client, take(client, "B"), left=4)
    counted = client.read("/letters")
    assert (counted["letters"], counted["disputed"], counted["reopened"]) == (0, 1, 0)
    client.act(exam, "amend", left={"grade": 4}, note="New vessels.")
    assert client.read("/letters")["letters"] == 1


def test_a_referrals_letter_is_printed_though_a_blind_reading_calls_it_urgent(client):
    as_grader(client, "A").sign(client.screen("17", left=MODERATE))
    answer(client, take(client, "B"), left=4)
    assert client.listed("review")[0]["disputed"] and client.read("/letters")["letters"] == 1

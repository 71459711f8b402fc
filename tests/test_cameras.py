"""Naming cameras, checking them against blind grades, their own calibrations, and trying a new model."""

import hashlib
import io
import shutil
import threading
import time
import zipfile
from unittest.mock import AsyncMock

import pytest
from clinic_helpers import bundled_model, fundus, made_up_clinic
from made_up import BLURRED, HEALTHY, MODERATE
from PIL import Image
from programme_helpers import (
    CARD,
    ScoringPool,
    days_ago,
    read_blind,
    scoring,
    screen_with_a_dim_camera,
    use_scoring,
)

from funduscope.clinic import regrading
from funduscope.clinic.roles import User
from funduscope.clinic.validation import BlindGraded, accuracy
from funduscope.domain.tags import Camera, Tags
from funduscope.inference.model_file import BUNDLED, GATE, GRADER, ModelFile, photo_key
from funduscope.inference.networks import Networks

DIM_DISEASE = scoring(0.15)


@pytest.fixture(scope="module")
def graded_blind(tmp_path_factory):
    """One reader has graded all, and every disagreement still waits for a third."""
    folder = tmp_path_factory.mktemp("dim")
    with made_up_clinic(folder, blind=1) as client:
        use_scoring(client.clinic)
        screen_with_a_dim_camera(client, referable=30, others=30)
    return folder


@pytest.fixture
def dim(graded_blind, tmp_path):
    with made_up_clinic(shutil.copytree(graded_blind, tmp_path / "data")) as client:
        use_scoring(client.clinic)
        yield client


@pytest.fixture
def client(tmp_path):
    with made_up_clinic(tmp_path, blind=1) as client:
        use_scoring(client.clinic)
        yield client


def finished(client):
    while (preview := client.read("/cameras/preview"))["state"] == "working":
        time.sleep(0.05)
    return preview


def check(client, camera="Dim"):
    client.call("POST", "/cameras/preview", {"camera": camera})
    return finished(client)


def accept(client, preview, calibration="fitted", status=None):
    return client.call(
        "POST", f"/cameras/preview/{preview['id']}/accept", {"calibration": calibration}, status=status
    )


def origins(client):
    return [(one["site"], one["camera"], one["exams"]) for one in client.read("/cameras")["cameras"]]


def test_a_computers_camera_names_only_files_that_name_none(client):
    client.upload("17_left.jpg", site="North", fallback_camera="Handheld")
    client.upload("18_left.jpg", fundus(tags=Tags(camera=Camera(make="Acme"))), fallback_camera="Handheld")
    assert origins(client) == [(None, "Acme", 1), ("North", "Handheld", 1)]


def test_stored_photos_can_be_named_by_their_days(client):
    client.screen("17", date=days_ago(9), site="North")
    client.screen("18", date=days_ago(2), site="North")
    client.screen("19", date=days_ago(2))
    naming = {"site": "North", "new_camera": "Desk", "first": days_ago(5)}
    client.call("POST", "/cameras/names", naming)
    assert origins(client) == [(None, None, 1), ("North", None, 1), ("North", "Desk", 1)]
    client.call("POST", "/cameras/names", naming, status=404)
    assert client.audit().count("name camera") == 1


def test_an_exam_says_that_its_camera_is_not_validated(client):
    assert client.screen("17", camera="Desk")["alerts"] == ["The camera Desk has not been validated."]
    assert "unnamed" in client.screen("18")["alerts"][0]


def test_a_preview_shows_whose_decision_would_change_and_changes_nothing(dim):
    before, trail = dim.listed(), dim.audit()
    result = check(dim)["result"]
    assert {change["patient"]["id"] for change in result["changes"]} == {f"P{number}" for number in range(30)}
    assert {(one["before"], one["after"], one["blind_referable"]) for one in result["changes"]} == {
        ("routine", "refer", True)
    }
    assert [result[side]["referable"]["routine"]["count"] for side in ("own", "proposed")] == [30, 0]
    assert [result[side]["validated"] for side in ("own", "proposed")] == [False, True]
    assert (dim.listed(), dim.audit()) == (before, [*trail, "export"])


def test_no_patient_is_measured_by_a_calibration_fitted_to_them(dim, monkeypatch):
    def remembering(card, logits, examples, sensitivity=0.95):
        """Refers everything if it has seen the first patient, and else changes nothing."""
        has_seen = any(example.patient == "1" for example in examples)
        return card.replace(thresholds=card.thresholds.replace(refer=0)) if has_seen else card

    for module in ("refit", "held_out"):
        monkeypatch.setattr(f"funduscope.training.export.{module}.refit", remembering)
    assert check(dim)["result"]["proposed"]["referable"]["routine"]["count"] == 6


def test_a_calibration_grades_its_own_cameras_photos_and_results_name_it(dim):
    preview = check(dim)
    for _ in range(2):
        (camera,) = accept(dim, preview)["cameras"]
    assert camera["validated"] and dim.audit().count("apply calibration") == 1
    own, other = (dim.screen(name, left=DIM_DISEASE, camera=name) for name in ("Dim", "Bright"))
    label = f"{CARD.label} with camera calibration 1"
    assert (own["assessment"]["decision"], own["assessment"]["model"], own["alerts"]) == ("refer", label, [])
    assert (other["assessment"]["decision"], other["assessment"]["model"]) == ("routine", CARD.label)
    assert label in dim.read(f"/exams/{dim.sign(own)['id']}/report").decode()


def test_applying_raises_unsigned_exams_and_leaves_signed_ones(dim):
    unsigned, signed = (dim.screen(name, left=DIM_DISEASE, camera="Dim") for name in ("17", "18"))
    preview = check(dim)
    signed = dim.sign(signed)
    report = dim.read(f"/exams/{signed['id']}/report")
    accept(dim, preview)
    raised = dim.again(unsigned)["assessment"]
    assert raised["decision"] == "refer" and "camera calibration 1" in raised["model"]
    assert (dim.again(signed), dim.read(f"/exams/{signed['id']}/report")) == (signed, report)


def test_applying_cancels_no_referral_and_a_laxer_calibration_is_warned_of(dim, monkeypatch):
    zone = CARD.thresholds.borderline.replace(start=0.9)
    lax = CARD.replace(thresholds=CARD.thresholds.replace(refer=0.95, borderline=zone))
    monkeypatch.setattr(regrading, "_fit", lambda card, regraded: (lax, {}))
    dim.clinic.blind = 1
    referred = dim.screen("17", left=scoring(0.6), camera="Dim")
    read_blind(dim, 2)
    preview = check(dim)
    assert [(one["before"], one["after"]) for one in preview["result"]["changes"]] == [("refer", "routine")]
    assert preview["result"]["notes"] == ["More referable patients would be called routine: 31, up from 30."]
    accept(dim, preview)
    assert dim.again(referred)["assessment"] == referred["assessment"]


def test_a_calibration_ends_when_it_is_removed_and_so_does_a_preview_against_it(dim):
    accept(dim, check(dim))
    second = check(dim)
    assert (second["result"]["changes"], second["result"]["choices"]) == ([], ["fitted"])
    assert not dim.call("DELETE", "/cameras/checks/1")["cameras"][0]["validated"]
    accept(dim, second, status=409)
    assert dim.screen("17", left=DIM_DISEASE, camera="Dim")["assessment"]["model"] == CARD.label
    assert "remove camera check" in dim.audit()


def test_a_calibration_lapses_with_another_model(dim):
    accept(dim, check(dim))
    use_scoring(dim.clinic, CARD.replace(version="next"))
    exam = dim.screen("17", left=DIM_DISEASE, camera="Dim")
    assert exam["assessment"]["model"] == f"{CARD.name} next" and exam["alerts"]
    assert "has lapsed" in dim.read("/cameras")["cameras"][0]["standing"]


def test_too_few_blind_grades_give_no_calibration_and_validate_nothing(client):
    screen_with_a_dim_camera(client, referable=2, others=2)
    preview = check(client)
    accept(client, preview, status=409)
    (camera,) = accept(client, preview, "model")["cameras"]
    assert not camera["validated"] and "there are 2 and 2" in camera["standing"]
    assert check(client, "Unknown")["state"] == "failed"


def test_photos_that_the_model_was_trained_on_are_left_out_of_the_figures(client):
    picture = Image.new("RGB", (96, 72), (90, 40, 20))
    exam = client.upload("17_left.jpg", fundus(picture=picture), camera="Dim", date=days_ago(1))["exam"]
    task = client.call("POST", "/blind/next", {"grader": "A"})["task"]["task"]
    client.call("POST", f"/blind/{task}", {"grader": "A", "left": {"grade": 0}})
    assert check(client)["result"]["own"]["others"]["routine"]["of"] == 1
    exported = zipfile.ZipFile(io.BytesIO(client.read("/export/blind-labels.zip")))
    file = exported.read(f"photos/{exam['photos'][0]['id']}.jpg")
    client.clinic.fitted_to = frozenset({photo_key(hashlib.sha256(file).hexdigest())})
    assert check(client)["result"]["own"]["others"]["routine"]["of"] == 0


def test_an_erased_patient_leaves_the_preview(dim):
    preview = check(dim)
    dim.call("DELETE", "/patients/1")
    assert len(finished(dim)["result"]["changes"]) == 29
    accept(dim, preview)


def test_one_preview_runs_at_a_time_and_can_be_stopped(client, monkeypatch):
    client.screen("17", camera="Dim")
    go_on, examine = threading.Event(), client.clinic.pool.examine
    monkeypatch.setattr(client.clinic.pool, "examine", lambda photo: go_on.wait() and examine(photo))
    first = client.call("POST", "/cameras/preview", {"camera": "Dim"})
    client.call("POST", "/cameras/preview", {"camera": "Dim"}, status=409)
    accept(client, first, "model", status=409)
    client.call("DELETE", f"/cameras/preview/{first['id']}")
    go_on.set()
    assert client.read("/cameras/preview") is None


def test_a_new_model_gets_the_same_preview(dim, tmp_path, monkeypatch):
    keener = CARD.replace(version="next", maps=None, thresholds=CARD.thresholds.replace(refer=0.05))
    ModelFile(keener, {GRADER: b"", GATE: b""}).save(tmp_path / "next.zip")
    monkeypatch.setattr(regrading, "Processes", lambda model, workers: ScoringPool(model.card))
    dim.call("POST", "/cameras/preview/model", files={"model": (tmp_path / "next.zip").read_bytes()})
    preview = finished(dim)
    result = preview["result"]
    assert (result["model"], len(result["changes"])) == (keener.label, 30)
    assert result["proposed"]["referable"]["referred"]["count"] == 30
    accept(dim, preview, status=409)


def test_a_file_that_is_no_model_is_refused_by_its_own_name(client):
    reply = client.call("POST", "/cameras/preview/model", files={"model": ("notes.zip", b"text")}, status=422)
    assert reply["detail"].startswith("The model file notes.zip is damaged")


@pytest.mark.parametrize(
    ("method", "path"),
    [
        ("POST", "/cameras/names"),
        ("GET", "/cameras/preview"),
        ("POST", "/cameras/preview"),
        ("POST", "/cameras/preview/model"),
        ("POST", "/cameras/preview/1/accept"),
        ("DELETE", "/cameras/checks/1"),
    ],
)
def test_only_an_administrator_names_checks_and_calibrates(client, method, path):
    client.app.state.sign_in.identify = AsyncMock(return_value=User("gita", "grader"))
    client.call(method, path, status=403)


def patients(count, findings, referable, start):
    return [BlindGraded(start + one, start + one, "left", referable, findings) for one in range(count)]


@pytest.mark.parametrize(
    ("caught", "missed", "cleared", "refused", "validated"),
    [(29, 1, 30, 0, True), (28, 2, 30, 0, False), (29, 0, 30, 0, False), (30, 0, 28, 2, False)],
)
def test_validation_takes_enough_patients_and_a_sure_share_on_both_sides(
    caught, missed, cleared, refused, validated
):
    referable = patients(caught, MODERATE, True, 0) + patients(missed, HEALTHY, True, 100)
    others = patients(cleared, HEALTHY, False, 200) + patients(refused, BLURRED, False, 300)
    assert accuracy(referable + others).validated == validated


def test_a_patient_counts_by_their_last_exam_and_an_eye_by_its_best_photo():
    earlier = BlindGraded(1, 1, "left", True, MODERATE)
    last = [BlindGraded(1, 2, "left", True, findings) for findings in (BLURRED, HEALTHY)]
    missed = accuracy([earlier, *last]).referable.routine
    assert (missed.count, missed.of) == (1, 1)


def test_the_real_networks_findings_follow_from_their_logits_and_a_card():
    model = bundled_model(None)
    examined = Networks(model).examine(BUNDLED / "demo.jpg")
    assert examined.findings_by(model.card) == examined.findings
    duller = model.card.replace(calibration=model.card.calibration.replace(intercept=-30))
    assert examined.findings_by(duller).p_referable < examined.findings.p_referable

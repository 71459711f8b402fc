"""Calibration, thresholds, and how far a clinic's photos may move them."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from helpers import invoke
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.stats import binomtest

from funduscope.datasets.dataset import Example
from funduscope.datasets.load import load_dataset
from funduscope.domain.findings import Quality
from funduscope.domain.scales import OTHER_FINDINGS
from funduscope.inference.grader import chances_of, interpret, predict, risk_of, sigmoid
from funduscope.inference.model_file import ModelFile
from funduscope.training.export.calibration import rows_of
from funduscope.training.export.recalibration import recalibrate
from funduscope.training.export.refit import refit
from funduscope.training.export.relaxing import supported_threshold
from funduscope.training.export.signs import fit_signs
from funduscope.training.export.thresholds import calibrate


def clinic(counts, sureness=6.0, seed=0):
    """Logits and examples with this many patients of each grade. The grader is nearly always right."""
    grades = np.repeat(np.arange(5), counts)
    logits = sureness * np.eye(5)[grades] + np.random.default_rng(seed).normal(0, 0.7, (len(grades), 5))
    examples = [Example(Path(f"{row}.jpg"), "clinic", int(grade)) for row, grade in enumerate(grades)]
    return {"grade_logits": logits}, examples


def risks(card, logits):
    card = card.model_copy(update={"other_findings": {}})
    return np.array([interpret({"grade_logits": row}, Quality(status="graded"), card).risk for row in logits])


@pytest.mark.parametrize("cuts", [False, True])
def test_without_cuts_the_grade_is_the_networks_own_however_rare_it_is_on_val(cuts):
    logits, examples = clinic([200, 10, 20, 10, 12], sureness=0.5)
    calibration, thresholds = calibrate(logits, examples, 0.95, cuts=cuts, borderline=False)
    rows = logits["grade_logits"]
    grades = [predict(chances_of({"grade_logits": row}, calibration), thresholds).grade for row in rows]
    assert (grades == rows.argmax(1).tolist()) != cuts
    assert any(calibration.bias) == cuts


def test_twelve_easy_proliferative_eyes_do_not_relax_urgent(screener):
    after = refit(screener.card, *clinic([60, 10, 20, 10, 12]))
    assert after.thresholds.urgent <= screener.card.thresholds.urgent
    assert after.thresholds.borderline.start <= screener.card.thresholds.borderline.start


def test_another_clinics_hard_proliferative_eyes_stay_caught(screener):
    after = refit(screener.card, *clinic([60, 10, 20, 10, 12]))
    hard = np.array([[0, 0, 0, 0, lead] for lead in np.linspace(1.5, 4, 20)])
    assert "low" not in risks(screener.card, hard)
    assert "low" not in risks(after, hard)


def test_many_patients_may_relax_a_threshold(screener):
    after = refit(screener.card, *clinic([300, 50, 200, 80, 80]))
    assert after.thresholds.borderline.start > screener.card.thresholds.borderline.start
    assert after.thresholds.urgent > screener.card.thresholds.urgent


def test_few_patients_may_tighten_a_threshold(screener):
    logits, examples = clinic([200, 0, 20, 0, 0])
    logits["grade_logits"][-4:] = logits["grade_logits"][:4] + np.array([0, 0, 2, 0, 0])
    assert "low" in risks(screener.card, logits["grade_logits"][-4:])
    after = refit(screener.card, logits, examples)
    assert after.thresholds.borderline.start < screener.card.thresholds.borderline.start


def test_a_clinic_without_proliferative_eyes_does_not_blind_the_model_to_them(screener):
    after = refit(screener.card, *clinic([300, 50, 60, 0, 0]))
    proliferative = clinic([0, 0, 0, 0, 50], sureness=2, seed=1)[0]["grade_logits"]
    before, now = ((risks(card, proliferative) == "urgent").sum() for card in (screener.card, after))
    assert now >= before > 20


def answers(card, logits):
    """For each eye: its zone, the same near the gate's limit, and its grade. Higher is more cautious."""
    zones, thresholds = ["low", "borderline", "referable", "urgent"], card.thresholds
    eyes = [chances_of(rows_of(logits, row), card.calibration) for row in range(len(logits["grade_logits"]))]
    found = [[zones.index(risk_of(eye, thresholds, near)) for eye in eyes] for near in (False, True)]
    return np.array([*found, [predict(eye, thresholds).grade for eye in eyes]])


@pytest.mark.parametrize("counts", [[60, 10, 10, 10, 12], [200, 20, 30, 0, 0]])
@pytest.mark.parametrize("changes", [{}, {"borderline": None, "refer": 0.17}, {"grade_cuts": None}])
def test_a_small_clinic_gives_no_eye_anywhere_a_laxer_answer(screener, counts, changes):
    card = screener.card.replace(thresholds=screener.card.thresholds.replace(**changes))
    random = np.random.default_rng(0)
    elsewhere = {
        "grade_logits": random.normal([2, 0, 0, -1, -2], 3, (300, 5)),
        "edema_logits": random.normal([4, 0, 0], 2, (300, 3)),
    }
    after = refit(card, *clinic(counts))
    assert after.calibration.slope != card.calibration.slope
    assert (answers(after, elsewhere) >= answers(card, elsewhere)).all()


def test_copies_are_no_evidence_and_what_goes_unused_is_said(drawn_set, screener):
    dataset = load_dataset(drawn_set)
    some = dataset.examples[::2]
    copies = [replace(one, patient=f"copy {one.patient}") for one in some[:5]]
    held_back = replace(dataset.examples[1], split="test")
    done = recalibrate(screener.model, replace(dataset, examples=(*some, *copies, held_back)))
    assert done.before["n"] == 30
    assert "5 photos are copies of others, and were not used." in done.notes
    assert any(note.startswith("1 photos are of another split") for note in done.notes)


def test_a_file_of_two_frames_calibrates_by_the_one_that_decides(drawn_set, screener, tmp_path, monkeypatch):
    monkeypatch.setenv("FUNDUSCOPE_CACHE", str(tmp_path / "cache"))
    lenient = screener.card.gate.replace(not_fundus=1, ungradable=1)
    model = replace(screener.model, card=screener.card.replace(gate=lenient))
    dataset, done = load_dataset(drawn_set), []
    for order in (1, -1):
        examples = []
        for pair in zip(dataset.examples[::2], dataset.examples[1::2], strict=True):
            first, second = (Image.open(one.path) for one in pair[::order])
            path = tmp_path / f"frames{order}x{len(examples)}.tif"
            first.save(path, save_all=True, append_images=[second])
            examples.append(replace(pair[0], path=path))
        done.append(recalibrate(model, replace(dataset, examples=tuple(examples))))
    assert done[0].model.card.calibration == done[1].model.card.calibration != model.card.calibration
    assert done[0].after == done[1].after
    assert not (tmp_path / "cache").exists()


def test_photos_without_edema_labels_keep_the_edemas_calibration(screener):
    after = refit(screener.card, *clinic([60, 10, 20, 10, 12]))
    assert after.calibration.edema == screener.card.calibration.edema is not None


def test_a_model_with_two_zones_keeps_them(screener):
    two = screener.card.thresholds.model_copy(update={"borderline": None, "refer": 0.17})
    after = refit(screener.card.model_copy(update={"thresholds": two}), *clinic([60, 10, 20, 10, 12]))
    assert after.thresholds.borderline is None and after.thresholds.refer <= 0.17


@given(st.integers(0, 400), st.sampled_from([0.9, 0.95]))
def test_a_supported_threshold_is_the_highest_whose_lower_bound_holds(count, sensitivity):
    scores = np.arange(1, count + 1) / 500
    threshold = supported_threshold(scores, sensitivity)
    caught = int((scores >= threshold).sum()) if threshold else count + 1

    def lower_bound(hits):
        return binomtest(hits, count).proportion_ci().low if count else 0

    assert not threshold or lower_bound(caught) >= sensitivity
    assert lower_bound(caught - 1) < sensitivity


@pytest.fixture(scope="module")
def signs_and_normal_eyes():
    """Each finding is in 30 eyes, but myopia in 5. The grader cannot see drusen."""
    random = np.random.default_rng(0)
    present = np.zeros((900, 8), bool)
    for column, name in enumerate(OTHER_FINDINGS):
        present[30 * column : 30 * column + (5 if name == "myopia" else 30), column] = True
    logits = random.normal(-3, 1.5, present.shape) + 5 * present * (np.array(OTHER_FINDINGS) != "drusen")
    examples = [
        Example(Path(f"{row}.jpg"), "set", 0, other=dict(zip(OTHER_FINDINGS, one.tolist(), strict=True)))
        for row, one in enumerate(present)
    ]
    return fit_signs(logits, examples), logits[~present.any(1)]


def test_signs_that_the_photos_do_not_support_are_left_out(signs_and_normal_eyes):
    assert set(OTHER_FINDINGS) - signs_and_normal_eyes[0].keys() == {"drusen", "myopia"}


def test_a_camera_without_labels_keeps_a_sign_from_flagging_its_healthy_eyes():
    random, glaucoma = np.random.default_rng(0), np.arange(500) < 50
    labelled = [Example(Path("a"), "labelled", 0, other={"glaucoma": bool(one)}) for one in glaucoma]
    logits = random.normal(-4, 1, (600, 8))
    logits[:50, 0] += 8
    logits[500:, 0] += 4
    sign = fit_signs(logits, labelled + [Example(Path("b"), "other camera", 0)] * 100)["glaucoma"]
    assert (sigmoid(sign.slope * logits[500:, 0] + sign.intercept) >= sign.threshold).mean() <= 0.1


def test_all_signs_together_flag_at_most_a_tenth_of_normal_eyes(signs_and_normal_eyes):
    signs, normal = signs_and_normal_eyes
    flags = [
        sigmoid(sign.slope * normal[:, OTHER_FINDINGS.index(name)] + sign.intercept) >= sign.threshold
        for name, sign in signs.items()
    ]
    assert 0.05 < np.any(flags, axis=0).mean() <= 0.1


def test_the_command_prints_every_threshold_and_all_three_shares_before_and_after(drawn_set, tmp_path):
    shown = invoke("calibrate", drawn_set, "-o", tmp_path / "model.zip")
    rows = {tuple(line.split()[:3]): line for line in shown.splitlines()}
    model = ModelFile.open(tmp_path)
    assert ("urgent", "0.05", f"{model.card.thresholds.urgent:.3g}") in rows
    assert {"refer", "clear", "borderline.start", "borderline.severe"} < {row[0] for row in rows if row}
    for decision in ("routine", "borderline", "referred"):
        assert rows["Referable", "18", decision].count(" to ") == 2
    assert "held-out folds" in shown
    assert len(model.calibrated_on() - ModelFile.open().calibrated_on()) == 60


def test_the_version_names_the_bundled_model(screener):
    assert screener.card.label in invoke("--version")

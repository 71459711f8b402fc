import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from helpers import encoded, invoke, rows_of, variant
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn import metrics as sk

from funduscope.evaluation import metrics
from funduscope.evaluation.figures import summarise
from funduscope.evaluation.intervals import exact_interval, resamples
from funduscope.inference.model_file import TRAINED_ON, photo_key

pytestmark = pytest.mark.filterwarnings("ignore")
LABELS = list(range(5))
# Drawing the classes first makes absent ones common.
PAIRS = st.sets(st.integers(0, 4), min_size=1).flatmap(
    lambda some: st.lists(st.tuples(*[st.sampled_from(sorted(some))] * 2), min_size=1, max_size=30)
)


@given(PAIRS)
def test_grading_metrics_equal_scikit_learns(pairs):
    truth, guess = np.array(pairs).T
    matrix = metrics.confusion(truth, guess, 5)
    assert (matrix == sk.confusion_matrix(truth, guess, labels=LABELS)).all()
    assert metrics.accuracy(matrix) == pytest.approx(sk.accuracy_score(truth, guess))
    assert metrics.qwk(matrix) == pytest.approx(
        sk.cohen_kappa_score(truth, guess, labels=LABELS, weights="quadratic"), nan_ok=True
    )
    assert metrics.kappa(matrix) == pytest.approx(
        sk.cohen_kappa_score(truth, guess, labels=LABELS), nan_ok=True
    )
    expected = sk.precision_recall_fscore_support(truth, guess, labels=LABELS, zero_division=np.nan)
    for grade in LABELS:
        found = metrics.class_figures(matrix, grade)
        assert [found["precision"], found["recall"], found["f1"]] == pytest.approx(
            [one[grade] for one in expected[:3]], nan_ok=True
        )
        assert found["specificity"] == pytest.approx(
            sk.recall_score(truth != grade, guess != grade, zero_division=np.nan), nan_ok=True
        )


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 6)), min_size=1, max_size=30))
def test_auc_equals_scikit_learns_with_ties(pairs):
    truth, score = np.array(pairs).T
    assert metrics.auc(truth == 1, score) == pytest.approx(sk.roc_auc_score(truth, score), nan_ok=True)


@given(st.integers(1, 200), st.floats(0, 1))
def test_exact_intervals_equal_scipys(n, share):
    assert exact_interval(round(share * n), n) == pytest.approx(
        tuple(binomtest(round(share * n), n).proportion_ci()), abs=1e-6
    )


def test_calibration_error_and_predictive_values():
    assert metrics.calibration_error(
        np.array([1, 0, 0, 0]), np.array([0.95, 0.95, 0.05, 0.05])
    ) == pytest.approx(0.25)
    assert metrics.predictive_values(0.9, 0.8, 0.1) == pytest.approx((0.09 / 0.27, 0.72 / 0.73))


def test_resamples_keep_a_patients_photos_together():
    counts = np.array([np.bincount(rows, minlength=4) for rows in resamples(["a", "b", "a", "c"], 50)])
    assert (counts[:, 0] == counts[:, 2]).all() and (counts[:, 0] != counts[:, 1]).any()


def test_the_three_ways_to_count_refusals():
    rows = [(1, "graded", "refer")] * 6 + [
        (1, "graded", "routine"),
        (1, "ungradable", "retake"),
        (1, "ungradable", "retake"),
        (1, "ungradable", "refer"),
    ]
    rows += [(0, "graded", "routine")] * 3 + [(0, "unreadable", "retake")]
    table = pd.DataFrame(rows, columns=["true_referable", "status", "decision"])
    table = table.assign(
        group=table.index.astype(str),
        referred=table["decision"] == "refer",
        true_grade=3 * table["true_referable"],
        model_p_referable=0.5,
    )
    summary = summarise(
        table.assign(**dict.fromkeys(("true_edema", "model_edema", "model_grade", "model_severity"), np.nan)),
        (),
        prevalence=0.1,
    )
    found = {
        view: (figures["sensitivity"]["value"], figures["specificity"]["value"])
        for view, figures in summary["decisions"].items()
    }
    assert found == {
        "gradable_only": (0.857143, 1),
        "refusals_as_referrals": (0.9, 0.75),
        "worst_case": (0.7, 0.75),
    }
    assert summary["decisions"]["gradable_only"]["specificity"]["low"] == pytest.approx(0.292, abs=1e-3)
    assert summary["decisions"]["refusals_as_referrals"]["ppv"]["value"] == pytest.approx(
        0.09 / (0.09 + 0.225), abs=1e-5
    )
    assert summary["referable"]["severe_called_routine"]["value"] == 0.1


@pytest.fixture
def table(tmp_path, photo):
    for name, data in {
        "1_left": variant(photo, 1),
        "1_right": encoded(photo[..., 1]),
        "2_left": variant(photo, 2),
        "2_left_2": b"",
        "3_left": variant(photo, 3),
    }.items():
        (tmp_path / f"{name}.jpg").write_bytes(data)
    (tmp_path / "labels.csv").write_text(
        "image,grade,edema,Site\n1_left,4,2,<b>\n1_right,0,0,<b>\n2_left,4,2,x\n2_left_2,4,2,x\n3_left,1,0,x"
    )
    return tmp_path / "labels.csv"


def test_evaluate_reports_what_grade_gives(table, tmp_path):
    invoke("evaluate", table, "--by", "site", "-o", tmp_path / "out", status=1)
    invoke("grade", tmp_path, "-o", tmp_path / "graded.csv", status=1)
    predictions, summary = (
        rows_of(tmp_path / "out/predictions.csv"),
        json.loads((tmp_path / "out/metrics.json").read_text()),
    )
    keys = ("path", "status", "grade", "p_referable", "decision")
    assert [[row[key] for key in keys] for row in predictions] == [
        [row[key] for key in keys] for row in rows_of(tmp_path / "graded.csv")
    ]
    truth, guess = np.array(
        [(int(row["true_grade"]), int(row["model_grade"])) for row in predictions if row["model_grade"]]
    ).T
    assert summary["qwk"]["value"] == pytest.approx(
        sk.cohen_kappa_score(truth, guess, labels=LABELS, weights="quadratic"), abs=1e-5
    )
    assert (summary["n"], summary["qwk"]["n"], summary["by"]["site"]["x"]["n"]) == (5, 4, 3)
    assert summary["classes"]["moderate"]["recall"]["value"] is None
    page = (tmp_path / "out/report.html").read_text()
    assert "&lt;b&gt;" in page and page.count("data:image/png") == 3


@pytest.mark.parametrize(("per", "n"), [("eye", 4), ("patient", 3)])
def test_evaluate_per_eye_and_patient(table, tmp_path, per, n):
    invoke("evaluate", table, "--per", per, "-o", tmp_path / "out", status=1)
    rows = rows_of(tmp_path / "out/predictions.csv")
    assert len(rows) == n
    assert (rows[0]["true_grade"], rows[0]["decision"]) == ("4", "urgent")


def test_namesakes_in_two_folders_are_two_patients(tmp_path, photo):
    for site in "ab":
        (tmp_path / site).mkdir()
        (tmp_path / site / "17_left.jpg").write_bytes(variant(photo, site))
    (tmp_path / "labels.csv").write_text("image,grade\na/17_left.jpg,4\nb/17_left.jpg,0")
    assert "2 patients have one eye" in invoke(
        "evaluate", tmp_path, "--per", "patient", "-o", tmp_path / "out"
    )


def test_photos_that_the_model_was_trained_on_do_not_count(table, tmp_path, screener):
    key = photo_key(screener.grade(tmp_path / "1_left.jpg").sha256)
    replace(screener.model, members={**screener.model.members, TRAINED_ON: key}).save(tmp_path / "model.zip")
    assert "trained on 1 of" in invoke(
        "evaluate", table, "--model", tmp_path, "-o", tmp_path / "out", status=1
    )
    assert json.loads((tmp_path / "out/metrics.json").read_text())["n"] == 4

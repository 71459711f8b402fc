import hashlib
import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from helpers import encoded, invoke, rows_of, variant
from PIL import Image
from sklearn import metrics as sk

from funduscope import Screener
from funduscope.datasets.load import load_dataset
from funduscope.domain.findings import Findings, Prediction, Quality
from funduscope.domain.tags import Tags
from funduscope.errors import DatasetError
from funduscope.evaluation import predictions
from funduscope.evaluation.api import evaluate
from funduscope.evaluation.evaluate import evaluation_of
from funduscope.inference.card import Sign
from funduscope.inference.model_file import CALIBRATED_ON, TRAINED_ON, photo_key


def found(risk="low", grade=0, edema=0, status="graded", limits=(), other=None):
    probabilities = tuple(float(one == grade) for one in range(5))
    prediction = Prediction(
        probabilities=probabilities, severity=grade, grade=grade, edema=edema, p_referable=grade / 4
    )
    quality = Quality(status=status, limits=limits)
    return Findings(model="test", quality=quality, prediction=prediction, risk=risk, other=other)


ROUTINE, BORDERLINE = found(), found("borderline", 1)
REFER, URGENT = found("referable", 2), found("urgent", 4)
REFUSED, THUMBNAIL = found("unknown", status="ungradable"), found(limits=("thumbnail",))


@pytest.fixture
def labelled(tmp_path, monkeypatch):
    """A set from rows of a name, its findings and its labels. The networks never run."""

    def make(rows, columns=("grade",)):
        said = {tmp_path / f"{name}.jpg": findings for name, findings, *_ in rows}
        for path in said:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(str(path))

        def examine_all(networks, paths, workers):
            for path in paths:
                digest = hashlib.sha256(path.read_bytes()).hexdigest()
                yield SimpleNamespace(findings=said[path], tags=Tags(), sha256=digest)

        monkeypatch.setattr(predictions, "examine_all", examine_all)
        return pd.DataFrame([row[2:] for row in rows], columns=columns).assign(image=list(said))

    return make


def numbered(*kinds):
    """Rows from counts of findings with a grade."""
    rows = [(findings, grade) for count, findings, grade in kinds for _ in range(count)]
    return [(f"photo{number}", *row) for number, row in enumerate(rows)]


def values(figures, *names):
    return [figures[name]["value"] for name in names]


MIXED = numbered(
    *[(4, REFER, 2), (1, URGENT, 4), (1, REFER, 4), (2, BORDERLINE, 3), (1, ROUTINE, 3), (1, REFUSED, 2)],
    *[(5, ROUTINE, 0), (2, BORDERLINE, 1), (1, REFER, 1), (1, REFUSED, 0), (1, THUMBNAIL, 0)],
)
SHARES = ("routine", "borderline", "referred", "for_findings", "retake", "refused")


def test_all_three_shares_with_retakes_and_refusals_as_referrals_and_apart(labelled):
    evaluation = evaluate(labelled(MIXED))
    assert values(evaluation.metrics["zones"]["referable"], *SHARES) == [0.1, 0.2, 0.7, 0.6, 0, 0.1]
    assert values(evaluation.metrics["zones"]["others"], *SHARES) == [0.5, 0.2, 0.3, 0.1, 0.1, 0.1]
    for shown in (str(evaluation), evaluation._repr_html_()):
        assert all(text in shown for text in ("Borderline", "50.0%", "20.0%", "30.0%", "70.0%"))


def test_borderline_counts_alike_for_sensitivity_and_specificity(labelled):
    metrics = evaluate(labelled(MIXED)).metrics
    for key, pair in (("decisions", [0.7, 0.7]), ("decisions_with_borderline", [0.9, 0.5])):
        assert values(metrics[key]["refusals_as_referrals"], "sensitivity", "specificity") == pair


def test_sensitivity_for_urgent_and_sight_threatening_disease(labelled):
    metrics = evaluate(labelled(MIXED)).metrics
    assert values(metrics["sensitivity"], "urgent", "sight_threatening") == [0.5, 0.4]
    assert metrics["referable"]["severe_called_routine"]["value"] == 0.2


def test_the_three_ways_to_count_refusals(labelled):
    clear_disease = found("referable", 3, status="ungradable")
    sick = (6, REFER, 3), (1, ROUTINE, 3), (2, REFUSED, 3), (1, clear_disease, 3)
    rows = numbered(*sick, (3, ROUTINE, 0), (1, Findings.unreadable("Empty.", "test"), 0))
    decisions = evaluate(labelled(rows), prevalence=0.1).metrics["decisions"]
    assert {view: values(one, "sensitivity", "specificity") for view, one in decisions.items()} == {
        "gradable_only": [0.857143, 1],
        "refusals_as_referrals": [0.9, 0.75],
        "worst_case": [0.7, 0.75],
    }
    assert decisions["gradable_only"]["specificity"]["low"] == pytest.approx(0.292, abs=1e-3)
    assert decisions["refusals_as_referrals"]["ppv"]["value"] == pytest.approx(0.09 / 0.315, abs=1e-5)


def test_a_sensitivity_that_rests_on_refusals_is_marked(labelled):
    assert "2 of 3 photos were refused" in str(evaluate(labelled(numbered((2, REFUSED, 2), (1, ROUTINE, 0)))))


def test_thumbnails_clear_no_eye_unless_asked_and_either_is_said(labelled):
    small = found("referable", 2, limits=("thumbnail",))
    table = labelled(numbered((1, THUMBNAIL, 0), (1, THUMBNAIL, 2), (1, small, 2)))
    strict, lenient = evaluate(table), evaluate(table, clear_thumbnails=True)
    assert list(strict.predictions["decision"]) == ["retake", "retake", "refer"]
    assert strict.metrics["decisions"]["gradable_only"]["sensitivity"]["n"] == 0
    assert list(lenient.predictions["decision"]) == ["routine", "routine", "refer"]
    assert "--clear-thumbnails" in str(strict) and "clears no eye is off" in str(lenient)


def test_a_run_on_thumbnails_measures_the_grader_and_says_so(labelled, screener):
    examples = load_dataset(labelled(numbered((2, THUMBNAIL, 0), (1, REFER, 2)))).examples
    heading = {"model": "run", "dataset": "set", "split": "test"}
    evaluation = evaluation_of(predictions.predict(examples, screener), "icdr", heading)
    assert evaluation.metrics["zones"]["others"]["routine"]["value"] == 1
    assert evaluation.metrics["thumbnails_cleared"] and "is off" in str(evaluation)


@pytest.mark.parametrize("per", ["photo", "eye", "patient"])
def test_the_policy_decides(labelled, tmp_path, per):
    table = labelled([("1_left", found("referable", 1, edema=1), 2)])
    decisions = [
        evaluate(table, per=per, policy=name).predictions["decision"][0] for name in ("ada", "england")
    ]
    assert decisions == ["refer", "routine"]


def test_an_eye_and_a_patient_take_their_worst_label_and_finding(labelled):
    table = labelled([("1_left", ROUTINE, 0), ("1_left_2", REFER, 1), ("1_right", BORDERLINE, 3)])
    rows = [evaluate(table, per=per).predictions[["true_grade", "decision"]] for per in ("eye", "patient")]
    assert [one.to_numpy().tolist() for one in rows] == [[[3, "borderline"], [1, "refer"]], [[3, "refer"]]]


def test_an_ungradable_eye_is_referred_as_in_a_batch_and_counts_as_a_refusal(labelled):
    evaluation = evaluate(labelled([("1_left", ROUTINE, 2), ("1_right", REFUSED, 0)]), per="patient")
    assert list(evaluation.predictions["decision"]) == ["refer"]
    assert values(evaluation.metrics["zones"]["referable"], "for_findings", "refused") == [0, 1]
    assert evaluation.metrics["outcomes"] == {"retake": 1}


def test_a_patient_with_an_unlabelled_eye_is_not_known_to_be_healthy(labelled):
    rows = [
        ("1_left", ROUTINE, 0),
        ("1_right", ROUTINE, None),
        ("2_left", REFER, 2),
        ("2_right", REFER, None),
    ]
    zones = evaluate(labelled(rows), per="patient").metrics["zones"]
    assert (zones["others"]["routine"]["n"], zones["referable"]["routine"]["n"]) == (0, 1)


def test_two_visits_are_two_exams(labelled):
    rows = [("a", ROUTINE, 0, 17, "left", "2025-03-04"), ("b", REFUSED, 2, 17, "left", "2026-03-04")]
    table = labelled(rows, ("grade", "patient", "eye", "date"))
    assert list(evaluate(table, per="patient").predictions["decision"]) == ["routine", "refer"]


def test_namesakes_in_two_folders_are_two_patients_judged_on_one_eye(labelled):
    evaluation = evaluate(labelled([("a/17_left", REFER, 4), ("b/17_right", ROUTINE, 0)]), per="patient")
    assert list(evaluation.predictions["decision"]) == ["refer", "routine"]
    assert "2 patients have one eye" in str(evaluation)


def test_a_patients_eyes_in_two_class_folders_are_one_patient(labelled, tmp_path):
    labelled([("0/17_left", ROUTINE, 0), ("3/17_right", REFER, 3)])
    assert list(evaluate(tmp_path, per="patient").predictions["eyes"]) == [2]


def test_photos_of_no_stated_eye_are_each_an_eye(labelled):
    rows = [("a", ROUTINE, 0, 1), ("b", ROUTINE, 0, 1), ("c", ROUTINE, 2, 2), ("d", REFUSED, 2, 2)]
    evaluation = evaluate(labelled(rows, ("grade", "patient")), per="patient")
    assert list(evaluation.predictions["decision"]) == ["routine", "refer"]


def test_a_set_without_patients_cannot_be_evaluated_per_patient(labelled):
    with pytest.raises(DatasetError, match="names no patients"):
        evaluate(labelled(numbered((1, REFER, 2))), per="patient")


def test_a_range_counts_for_referral_where_it_settles_that(labelled):
    metrics = evaluate(labelled(numbered((1, REFER, "2-4"), (1, REFER, "1-3"), (1, ROUTINE, 0)))).metrics
    assert (metrics["qwk"]["n"], metrics["referable"]["auc"]["n"]) == (1, 2)


def test_other_findings_are_measured_where_labelled_and_named(labelled, screener, tmp_path):
    signs = {"laser": Sign(slope=1, intercept=0, threshold=0.5)}
    model = Screener(replace(screener.model, card=screener.card.replace(other_findings=signs)))
    rows = [("a", found(other=("laser",)), 1, 1), ("b", found(other=()), 1, 0), ("c", REFUSED, 1, 0)]
    evaluation = evaluate(labelled(rows, ("laser", "glaucoma")), model, tmp_path / "out")
    assert list(evaluation.metrics["other_findings"]) == ["laser"]
    assert evaluation.table.loc["other_findings.laser.sensitivity", ["value", "n"]].tolist() == [0.5, 2]
    assert "Other findings" in (tmp_path / "out/report.html").read_text()


def test_a_model_is_measured_on_binary_labels_by_referral_alone(labelled):
    metrics = evaluate(labelled(numbered((2, REFER, 1), (1, ROUTINE, 0)), ["referable"])).metrics
    assert "qwk" not in metrics and metrics["zones"]["referable"]["referred"]["n"] == 2


@pytest.mark.parametrize(("member", "verb"), [(TRAINED_ON, "trained"), (CALIBRATED_ON, "calibrated")])
@pytest.mark.parametrize(
    ("met", "split", "n", "said"),
    [(1, None, 2, "No figure"), (1, "all", 3, "flatter"), (3, None, 3, "flatter")],
)
def test_photos_that_the_model_has_met_are_left_out_or_marked(
    labelled, screener, member, verb, met, split, n, said
):
    table = labelled(numbered((3, REFER, 2)))
    keys = b"".join(photo_key(hashlib.sha256(path.read_bytes()).hexdigest()) for path in table["image"][:met])
    model = Screener(replace(screener.model, members={**screener.model.members, member: keys}))
    metrics = evaluate(table, model, split=split).metrics
    assert (
        metrics["n"] == n and f"{verb} on {met} of" in metrics["notes"][-1] and said in metrics["notes"][-1]
    )


def test_evaluate_reports_what_grade_gives(tmp_path, photo):
    photos = {"1_left": variant(photo, 1), "1_right": encoded(photo[..., 1]), "2_left": variant(photo, 2)}
    for name, data in (photos | {"2_left_2": b"", "3_left": variant(photo, 3)}).items():
        (tmp_path / f"{name}.jpg").write_bytes(data)
    (tmp_path / "labels.csv").write_text(
        "image,grade,edema,Site\n1_left,4,2,<b>\n1_right,0,0,<b>\n2_left,4,2,x\n2_left_2,4,2,x\n3_left,1,0,x"
    )
    out = tmp_path / "out"
    invoke("grade", tmp_path, "-o", tmp_path / "graded.csv", status=1)
    assert "Borderline" in invoke("evaluate", tmp_path, "--by", "site", "-o", out, status=1)
    rows, summary = rows_of(out / "predictions.csv"), json.loads((out / "metrics.json").read_text())
    keys = ("path", "status", "grade", "p_referable", "decision")
    assert [[row[key] for key in keys] for row in rows] == [
        [row[key] for key in keys] for row in rows_of(tmp_path / "graded.csv")
    ]
    truth, guess = np.array(
        [(row["true_grade"], row["model_grade"]) for row in rows if row["model_grade"]], int
    ).T
    expected = sk.cohen_kappa_score(truth, guess, labels=range(5), weights="quadratic")
    assert summary["qwk"]["value"] == pytest.approx(expected, abs=1e-5)
    assert (summary["n"], summary["qwk"]["n"], summary["by"]["site"]["x"]["n"]) == (5, 4, 3)
    assert summary["classes"]["moderate"]["recall"]["value"] is None
    assert [row["class"] for row in rows_of(out / "classes.csv")][5:7] == ["macro", "weighted"]
    page = (out / "report.html").read_text()
    assert "&lt;b&gt;" in page and page.count("data:image/png") == len(list(out.glob("plots/*.pdf"))) == 5
    assert Image.open(out / "plots/roc.png").info["dpi"] == pytest.approx((300, 300), abs=0.1)


@pytest.mark.parametrize(("better", "worse"), [("0", "2-4"), ("2", "3-4")])
def test_a_patient_whose_worse_eye_has_only_a_range_has_no_grade(labelled, better, worse):
    labels = labelled([("1_left", ROUTINE, better), ("1_right", REFER, worse)])
    (patient,) = evaluate(labels, per="patient").predictions.itertuples()
    assert patient.true_referable == 1 and pd.isna(patient.true_grade)

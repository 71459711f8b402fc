"""Other tools' answers, and comparisons."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from helpers import invoke, rows_of
from sklearn import metrics as sk

from funduscope.errors import DatasetError, UsageError
from funduscope.evaluation.api import evaluate
from funduscope.evaluation.compare import compare
from funduscope.evaluation.costs import costs_of
from funduscope.evaluation.report import Evaluation
from funduscope.inference.model_file import GRADER

LABELS = pd.DataFrame(
    {"image": f"{patient}_{eye}.jpg", "grade": patient % 5}
    for patient in range(20)
    for eye in ("left", "right")
)
SICK = LABELS["grade"] >= 2


def answers(seed, noise=0.8):
    severity = (LABELS["grade"] + np.random.default_rng(seed).normal(0, noise, len(LABELS))).clip(0, 4)
    return LABELS.assign(grade=severity.round().astype(int), p_referable=(severity / 4).round(4))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Two evaluations per patient, from tables alone."""
    folder = tmp_path_factory.mktemp("answers")
    LABELS.to_csv(folder / "labels.csv", index=False)
    for seed, name in enumerate("ab"):
        answers(seed).to_csv(folder / f"{name}.csv", index=False)
        options = "--predictions", folder / f"{name}.csv", "--per", "patient", "-o", folder / name
        invoke("evaluate", folder / "labels.csv", *options)
    return folder


def test_another_tools_answers_are_scored_without_the_photos():
    said = answers(0)
    table = evaluate(LABELS, predictions=said.sample(frac=1, random_state=0)).table["value"]
    expected = {
        "qwk": sk.cohen_kappa_score(LABELS["grade"], said["grade"], weights="quadratic"),
        "macro.f1": sk.f1_score(LABELS["grade"], said["grade"], average="macro"),
        "referable.auc": sk.roc_auc_score(SICK, said["p_referable"]),
        "referable.auprc": sk.average_precision_score(SICK, said["p_referable"]),
        "decisions.refusals_as_referrals.sensitivity": sk.recall_score(SICK, said["grade"] >= 2),
        "decisions.refusals_as_referrals.f1": sk.f1_score(SICK, said["grade"] >= 2),
    }
    assert table[list(expected)].to_dict() == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("column", "cells"),
    [("p_referable", ["20%", "0,9"]), ("referable", ["no", "1"]), ("decision", ["routine", "refer"])],
)
def test_answers_without_grades_measure_referral(column, cells):
    said = LABELS[["image"]].assign(**{column: [cells[sick] for sick in SICK]})
    metrics = evaluate(LABELS, predictions=said).metrics
    assert "qwk" not in metrics and metrics["decisions"]["worst_case"]["f1"]["value"] == 1


def test_a_photo_without_an_answer_is_a_refusal_and_is_named():
    said = pd.concat([answers(0)[1:], pd.DataFrame({"image": ["stray.jpg"], "grade": [2]})])
    evaluation = evaluate(LABELS, predictions=said)
    assert evaluation.metrics["zones"]["others"]["refused"]["value"] == 1 / 16
    assert "refusals: 0_left.jpg" in str(evaluation) and "stray.jpg" in str(evaluation)


def test_an_answer_without_a_score_is_named():
    said = answers(0).assign(p_referable=[None, *answers(0)["p_referable"][1:]])
    assert "no p_referable, so figures on it omit them: 0_left.jpg" in str(evaluate(LABELS, predictions=said))


@pytest.mark.parametrize(
    ("said", "message"),
    [
        (LABELS.assign(grade=SICK.astype(int)), "only the answers 0 and 1"),
        (LABELS.assign(prediction=2, model_grade=3), "could be the tool's grade"),
        (LABELS.assign(p_referable=93), "row 2: '93' is no valid p_referable"),
        (pd.concat([answers(0), answers(1)]), "another answer"),
        (LABELS.assign(image="other.jpg"), "No row"),
    ],
)
def test_ambiguous_answers_are_refused(said, message):
    with pytest.raises(DatasetError, match=message):
        evaluate(LABELS, predictions=said)


def test_a_table_that_holds_the_labels_too_is_scored_by_its_predictions():
    said = LABELS.rename(columns={"grade": "label"}).assign(prediction=2)
    assert evaluate(LABELS, predictions=said).metrics["accuracy"]["value"] == 0.2


def test_a_name_that_two_splits_share_means_the_evaluated_photo():
    labels = pd.DataFrame(
        {"image": ["train/a.jpg", "test/a.jpg"], "grade": [0, 3], "split": ["train", "test"]}
    )
    for said in (pd.DataFrame({"image": ["a"], "grade": [3]}), labels):
        assert evaluate(labels, predictions=said).metrics["accuracy"]["value"] == 1


def test_a_scale_of_ones_own_goes_through_evaluation_and_comparison():
    scale = "A, B, C, D | E"
    evaluation = evaluate(LABELS, predictions=LABELS, scale=scale)
    assert list(evaluation.metrics["classes"]) == list("ABCDE")
    assert evaluation.metrics["outcomes"] == {"routine": 32, "refer": 8}
    assert compare([evaluation, LABELS]).table["specificity"].tolist() == [1, 1]


def test_a_figure_has_one_interval_in_its_report_and_in_a_comparison():
    first, second = (
        evaluate(LABELS, predictions=answers(0)),
        evaluate(LABELS[::-1], predictions=answers(1, 0.3)),
    )
    row = compare({"a": first, "b": second}).table.loc["b"]
    for name, key in {"accuracy": "accuracy", "qwk": "qwk", "referable_auc": "referable.auc"}.items():
        reported = second.table.loc[key, ["value", "low", "high"]].tolist()
        assert row[[name, f"{name}_low", f"{name}_high"]].tolist() == pytest.approx(reported, abs=1e-6)


def test_p_values_tell_a_better_model_from_an_equal_one():
    table = compare({"poor": answers(0, 3), "same": answers(0, 3), "right": LABELS}, labels=LABELS).table
    assert table.loc["same", ["qwk_p", "accuracy_p"]].tolist() == [1, 1]
    assert table.loc["right", "qwk_difference_low"] > 0 and table.loc["right", "accuracy_p"] < 0.01


def test_four_disagreements_prove_nothing():
    worse = LABELS.assign(grade=LABELS["grade"].mask(LABELS.index.isin([0, 2, 4, 6]), 4))
    assert compare([worse, LABELS], labels=LABELS).table["accuracy_p"].iloc[1] == pytest.approx(0.125)


def test_a_grade_counts_only_where_every_model_gave_one():
    wrong_once = LABELS.assign(grade=[4, *LABELS["grade"][1:]])
    assert compare([wrong_once, LABELS[1:]], labels=LABELS).table["accuracy"].tolist() == [1, 1]


def test_mean_and_deviation_over_seeds():
    runs = {f"mine-seed{seed}": answers(seed) for seed in range(3)}
    comparison = compare(runs | {"theirs": answers(9)}, labels=LABELS)
    each = [sk.accuracy_score(LABELS["grade"], one["grade"]) for one in runs.values()]
    assert list(comparison.repeats.index) == ["mine"]
    found = comparison.repeats.loc["mine", ["n", "accuracy_mean", "accuracy_deviation"]].tolist()
    assert found == pytest.approx([3, np.mean(each), np.std(each, ddof=1)], abs=1e-6)


def test_mean_and_deviation_over_folds():
    said = answers(0).assign(fold=LABELS.index // 10)
    each = (said["grade"] == LABELS["grade"]).groupby(said["fold"]).mean()
    evaluation = evaluate(LABELS, predictions=said)
    expected = pytest.approx({"mean": each.mean(), "deviation": each.std(), "n": 4}, abs=1e-6)
    assert evaluation.metrics["folds"]["accuracy"] == expected
    assert "4 folds" in compare([evaluation])._repr_html_()


def test_runs_that_differ_only_in_their_seed_are_repeats(folder, tmp_path):
    for name, source, seed, rate in (("x", "a", 0, 1), ("y", "b", 1, 1), ("z", "b", 2, 5)):
        shutil.copytree(folder / source, tmp_path / name)
        record = {"seed": seed, "recipe": {"seed": seed, "learning_rate": rate}, "data": {}}
        (tmp_path / name / "run.json").write_text(json.dumps(record))
    assert list(compare([tmp_path / name for name in "xyz"]).repeats.index) == ["x, y"]


def test_evaluations_per_patient_are_compared_per_patient(folder, tmp_path):
    shown = invoke("compare", folder / "a", folder / "b", "-o", tmp_path)
    assert "n = 20 patients" in shown and "AUPRC" in shown
    reported = Evaluation.open(folder / "b").metrics["qwk"]["value"]
    assert float(rows_of(tmp_path / "comparison.csv")[1]["qwk"]) == pytest.approx(reported, abs=1e-6)
    assert {path.stem for path in tmp_path.glob("*.pdf")} == {"comparison", "bars", "roc", "precision-recall"}


def test_a_table_of_answers_takes_the_labels_of_an_evaluation_beside_it(folder):
    table = compare({"folder": folder / "a", "table": folder / "a.csv"}).table
    assert table.loc["table", ["n", "qwk_difference", "sensitivity_difference"]].tolist() == [40, 0, 0]


def test_copies_of_one_photo_are_paired_by_their_names(tmp_path):
    labels = LABELS[:8].assign(image=[tmp_path / name for name in LABELS["image"][:8]])
    for path in labels["image"]:
        path.write_bytes(b"the same")
    table = compare([evaluate(rows, predictions=rows) for rows in (labels, labels[3:])]).table
    assert table[["n", "left_out", "accuracy"]].to_numpy().tolist() == [[5, 3, 1], [5, 0, 1]]


def test_a_users_own_table_in_the_output_folder_is_kept(tmp_path):
    (tmp_path / "photos.csv").write_text("mine")
    with pytest.raises(UsageError, match="would be overwritten"):
        evaluate(LABELS, output=tmp_path, predictions=LABELS)


def test_an_evaluation_beside_the_labels_is_not_taken_for_labels(folder, tmp_path):
    shutil.copytree(folder / "a", tmp_path, dirs_exist_ok=True)
    shutil.copy(folder / "labels.csv", tmp_path)
    assert evaluate(tmp_path, predictions=LABELS).metrics["accuracy"]["value"] == 1


def test_tables_alone_need_labels(folder):
    with pytest.raises(UsageError, match="--labels"):
        compare([folder / "a.csv", folder / "b.csv"])


def test_other_labels_for_the_same_photos_are_refused():
    with pytest.raises(UsageError, match="different labels"):
        compare([evaluate(labels, predictions=LABELS) for labels in (LABELS, answers(0)[["image", "grade"]])])


def test_names_stay_text_in_every_format():
    comparison = compare({"<b>a_1|$": LABELS}, labels=LABELS)
    assert r"\<b>a_1\|$" in comparison.markdown() and r"a\_1\textbar{}\$" in comparison.latex()
    assert "<b>" not in comparison._repr_html_()


def test_a_folder_of_format_1_still_compares(tmp_path):
    classes = dict.fromkeys(("none", "mild", "moderate", "severe", "proliferative"), {})  # noqa: RUF024
    metrics = {"format": 1, "model": "old", "notes": [], "per": "photo", "qwk": {}, "classes": classes}
    (tmp_path / "metrics.json").write_text(json.dumps(metrics))
    (tmp_path / "predictions.csv").write_text(
        "path,status,true_grade,true_referable,decision,sha256,group,referred,model_grade,model_p_referable\n"
        "a.jpg,graded,0,0,routine,aa,set/a,False,0,0.1\n"
        "b.jpg,graded,3,1,refer,bb,set/b,True,2,0.9\n"
        "c.jpg,unreadable,2,1,retake,,set/c,False,,\n"
    )
    table = compare([tmp_path, pd.DataFrame({"image": list("abc"), "grade": [0, 3, 0]})]).table
    assert table[["accuracy", "sensitivity"]].to_numpy().tolist() == [[0.5, 1], [1, 0.5]]


def test_a_runs_cost_counts_its_frozen_backbone_and_its_grader_alone(tmp_path, screener):
    screener.model.save(tmp_path / "model.zip")
    (tmp_path / "history.csv").write_text("epoch,seconds,trunk_seconds\n1,0.25,53.5\n2,0.25,\n")
    costs = costs_of(tmp_path).figures
    assert (costs["training_minutes"], costs["size_mb"]) == (0.9, len(screener.model.members[GRADER]) / 1e6)


def test_a_frozen_run_that_did_not_record_its_backbones_time_shows_none(tmp_path):
    (tmp_path / "history.csv").write_text("epoch,seconds\n1,0.5\n")
    (tmp_path / "run.json").write_text('{"recipe": {"frozen_stages": 5}}')
    assert np.isnan(costs_of(tmp_path).figures["training_minutes"])


def test_a_table_cannot_skip_its_hard_photos_in_a_comparison():
    first = evaluate(LABELS, predictions=answers(0))
    comparison = compare({"first": first, "choosy": answers(1)[10:]})
    assert comparison.table["n"].tolist() == [40, 40]
    assert any(note.startswith("choosy: 10 photos have no answer") for note in comparison.notes)
    assert any(note.startswith("Figures on grades rest on the 30 of 40") for note in comparison.notes)


def test_a_comparison_says_how_many_photos_each_run_loses():
    whole, part = (evaluate(rows, predictions=answers(0)) for rows in (LABELS, LABELS[10:]))
    assert "are left out: 10 of whole." in compare({"whole": whole, "part": part}).markdown()


def test_four_patients_prove_nothing_of_qwk_either():
    worse = LABELS.assign(grade=LABELS["grade"].mask(LABELS.index < 8, 4))
    assert compare([LABELS, worse], labels=LABELS).table["qwk_p"].iloc[1] == 0.125

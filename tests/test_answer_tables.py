"""Which columns and rows of another tool's table are read, and that its labels never score it."""

import numpy as np
import pandas as pd
import pytest
from helpers import encoded, invoke
from sklearn import metrics as sk

from funduscope.errors import DatasetError, UsageError
from funduscope.evaluation.api import evaluate
from funduscope.evaluation.compare import compare

TRUTH = np.arange(40) % 5
SEVERITY = TRUTH + np.random.default_rng(0).normal(0, 1, 40)
SAID = SEVERITY.round().clip(0, 4).astype(int)
SCORE = 1 / (1 + np.exp(1.5 - SEVERITY))
LIKELIHOODS = np.exp(-((np.arange(5) - SEVERITY[:, None]) ** 2))
CHANCES = {f"p{grade}": LIKELIHOODS[:, grade] / LIKELIHOODS.sum(axis=1) for grade in range(5)}
IMAGES = pd.DataFrame({"image": [f"photo{number}.jpg" for number in range(40)]})
LABELS, BINARY = IMAGES.assign(grade=TRUTH), IMAGES.assign(referable=(TRUTH > 1) * 1)
ACCURACY, SENSITIVITY = (TRUTH == SAID).mean(), sk.recall_score(TRUTH > 1, SAID > 1)
REFERRED = "decisions.refusals_as_referrals.sensitivity"
COPY = "equals the labels on every row"


def scored(labels=LABELS, **columns):
    return evaluate(labels, predictions=IMAGES.assign(**columns))


def figure(evaluation, name):
    return pytest.approx(evaluation.table.loc[name, "value"], abs=1e-5)


def in_folder(folder, table):
    return table.assign(image=folder + table["image"])


@pytest.mark.parametrize(
    ("truth", "said"),
    [
        ("grade", "predicted_class"),
        ("label", "pred_label"),
        ("label", "preds"),
        ("diagnosis", "Predicted class"),
        ("grade", "model_grade"),
        ("grade (true)", "grade (predicted)"),
        ("y_true", "y_hat"),
    ],
)
def test_a_column_headed_as_a_prediction_is_read_and_the_labels_are_named_as_ignored(truth, said):
    evaluation = scored(**{truth: TRUTH, said: SAID})
    assert figure(evaluation, "accuracy") == ACCURACY
    assert evaluation.cautions == [f"Columns read: {said!r} as grade. Ignored: {truth!r}."]


def test_labels_of_referral_and_edema_do_not_override_a_prediction():
    edema = (np.arange(40) % 4 == 0) * 2
    assert figure(scored(referable=TRUTH > 1, prediction=SAID, p_referable=SCORE), REFERRED) == SENSITIVITY
    evaluation = scored(LABELS.assign(edema=edema), edema=edema, prediction=SAID)
    assert figure(evaluation, REFERRED) == sk.recall_score((TRUTH > 1) | (edema == 2), SAID > 1)
    assert "head it 'predicted_edema'" in str(evaluation)


def test_a_tools_own_threshold_decides_when_it_is_headed_like_its_grade():
    for columns in (("grade", "referable"), ("prediction", "predicted_referable")):
        evaluation = scored(**dict(zip(columns, (SAID, SEVERITY > 3), strict=True)))
        assert figure(evaluation, REFERRED) == sk.recall_score(TRUTH > 1, SEVERITY > 3)


@pytest.mark.parametrize(
    ("labels", "columns"),
    [
        (LABELS, {"label": TRUTH, "p_referable": SCORE}),
        (LABELS, {"grade": TRUTH, "resnet": SAID}),
        (LABELS, {"grade": TRUTH, "model_p_referable": SCORE}),
        (LABELS, {"p_referable": (TRUTH > 1) * 1, "score": SCORE}),
        (LABELS, {"grade": TRUTH, "label": SAID}),
        (LABELS, {"grade": TRUTH, "out": SEVERITY}),
        (LABELS, {"grade": TRUTH, "logits": "[0.2, 1.4]"}),
        (LABELS, {"grade": TRUTH, **CHANCES}),
        (LABELS, {"grade": TRUTH, "referable": SAID > 1}),
        (LABELS, {"grade": SAID, "referable": TRUTH > 1}),
        (LABELS, {"grade": [1, *TRUTH[1:]], "resnet": SAID}),
        (LABELS, {"prediction": TRUTH, "grade": SAID}),
        (BINARY, {"referable": TRUTH > 1, "p_referable": SCORE}),
        (BINARY, {"grade": TRUTH, "resnet": SAID}),
    ],
)
def test_a_copy_of_the_labels_beside_what_may_be_the_answer_is_refused(labels, columns):
    with pytest.raises(DatasetError, match="may be the real answer"):
        scored(labels, **columns)


def test_a_table_beside_an_evaluation_is_checked_too():
    with pytest.raises(DatasetError, match=COPY):
        compare([scored(grade=SAID), LABELS.assign(resnet=SAID)])


@pytest.mark.parametrize("more", [{}, {"p_referable": SCORE}, {"patient": 1, "y_true": TRUTH, "camera": "A"}])
def test_a_tool_that_is_always_right_is_scored_with_a_caution(more):
    evaluation = scored(grade=TRUTH, **more)
    assert figure(evaluation, "accuracy") == 1 and COPY in str(evaluation)


@pytest.mark.parametrize("grades", [SAID, TRUTH])
def test_our_own_predictions_score_as_they_did(tmp_path, grades):
    first = scored(grade=grades, p_referable=SCORE)
    first.predictions.to_csv(tmp_path / "ours.csv", index=False)
    again = evaluate(LABELS, predictions=tmp_path / "ours.csv")
    pd.testing.assert_frame_equal(again.table, first.table)
    assert "taken for a label" not in str(again)


def test_the_output_of_grade_is_scored_even_if_it_is_right(tmp_path, photo, screener):
    (tmp_path / "a.jpg").write_bytes(encoded(photo))
    invoke("grade", tmp_path / "a.jpg", "-o", tmp_path / "ours.csv")
    labels = pd.DataFrame({"image": [tmp_path / "a.jpg"], "icdr": [screener.grade(tmp_path / "a.jpg").grade]})
    assert figure(evaluate(labels, predictions=tmp_path / "ours.csv"), "accuracy") == 1


def test_probabilities_of_the_grades_give_the_grade_and_the_score():
    auc = sk.roc_auc_score(TRUTH > 1, CHANCES["p2"] + CHANCES["p3"] + CHANCES["p4"])
    alone, beside = scored(**CHANCES), scored(grade=2, **CHANCES)
    assert (figure(alone, "accuracy"), figure(alone, "referable.auc")) == (ACCURACY, auc)
    assert (figure(beside, "accuracy"), figure(beside, "referable.auc")) == (0.2, auc)


def test_probabilities_that_are_not_those_of_the_grades_are_not_taken_for_them():
    from_one = {f"p{grade + 1}": CHANCES[f"p{grade}"] for grade in range(5)}
    assert "Ignored: 'p1', 'p2'" in str(scored(grade=SAID, **from_one))
    with pytest.raises(DatasetError, match="p0, p1, p2, p3, p4"):
        scored(**from_one)
    with pytest.raises(DatasetError, match=r"add up to 2\.50"):
        scored(**dict.fromkeys(CHANCES, 0.5))


def test_a_probability_of_who_knows_what_is_named():
    assert "If 'probability' is the probability of referable" in str(scored(grade=SAID, probability=SCORE))


def test_a_header_may_say_that_scores_are_percentages():
    evaluation = scored(**{"p_referable (%)": 100 * SCORE})
    assert evaluation.predictions["p_referable"].tolist() == pytest.approx(SCORE)


@pytest.mark.parametrize("columns", [{"grade": SAID}, CHANCES])
def test_five_grades_are_measured_on_binary_labels_by_referral_alone(columns):
    evaluation = scored(BINARY, **columns)
    assert "qwk" not in evaluation.metrics and figure(evaluation, REFERRED) == SENSITIVITY
    table = compare([scored(BINARY, referable=SAID > 1), IMAGES.assign(**columns)]).table
    assert table["sensitivity"].tolist() == pytest.approx([SENSITIVITY] * 2)


def test_one_fold_alone_is_refused_and_refusals_with_rows_are_not():
    said = IMAGES.assign(grade=SAID)
    with pytest.raises(DatasetError, match=r"no row for 20 of the 40 .* column 'fold'"):
        compare([said[:20], said[20:]], labels=LABELS)
    assert figure(scored(grade=said["grade"][:20]), "referable.not_graded") == 0.5


def test_a_series_must_name_its_photos():
    assert (
        figure(evaluate(LABELS, predictions=pd.Series(SAID, IMAGES["image"].tolist())), "accuracy")
        == ACCURACY
    )
    scores = pd.Series(SCORE, IMAGES["image"], name="p_referable")
    assert compare([scores], labels=LABELS).table["referable_auc"].item() == pytest.approx(
        sk.roc_auc_score(TRUTH > 1, SCORE)
    )
    for nameless in (pd.Series(SAID), SAID, list(SAID)):
        with pytest.raises(UsageError, match="which photo"):
            evaluate(LABELS, predictions=nameless)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [("test/", "train/"), ("b. Testing Set/", "a. Training Set/"), ("test/images/", "train/images/")],
)
def test_namesakes_in_another_split_are_other_photos(ours, theirs):
    said = IMAGES.assign(grade=SAID)
    with pytest.raises(DatasetError, match="another split"):
        evaluate(in_folder(ours, LABELS), predictions=in_folder(theirs, said))
    with pytest.raises(UsageError, match="different splits"):
        compare([evaluate(in_folder(folder, LABELS), predictions=said) for folder in (ours, theirs)])


@pytest.mark.parametrize(
    ("ours", "theirs", "is_noted"),
    [
        ("", "/kaggle/input/x/train_images/", False),
        ("test/", "C:\\Users\\me\\test\\", False),
        ("test/", "/kaggle/input/x/train_images/", True),
        ("photos/", "resized/", True),
    ],
)
def test_paths_from_elsewhere_match_with_a_note_if_the_folders_differ(ours, theirs, is_noted):
    evaluation = evaluate(in_folder(ours, LABELS), predictions=in_folder(theirs, IMAGES.assign(grade=SAID)))
    assert figure(evaluation, "accuracy") == ACCURACY and ("file name alone" in str(evaluation)) == is_noted


def test_a_comparison_says_when_only_names_pair_the_photos():
    said = IMAGES.assign(grade=SAID)
    comparison = compare([evaluate(in_folder(site, LABELS), predictions=said) for site in ("a/", "b/")])
    assert "paired by file name alone" in comparison.markdown()

"""Each figure against scikit-learn's or SciPy's."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn import metrics as sk

from funduscope.evaluation import metrics
from funduscope.evaluation.intervals import exact_interval, resample_weights, resamples
from funduscope.evaluation.paired import bootstrap_p, mcnemar

pytestmark = pytest.mark.filterwarnings("ignore")
LABELS = list(range(5))
# Drawing the classes first makes absent ones common.
PAIRS = st.sets(st.integers(0, 4), min_size=1).flatmap(
    lambda some: st.lists(st.tuples(*[st.sampled_from(sorted(some))] * 2), min_size=1, max_size=30)
)
SCORED = st.lists(st.tuples(st.booleans(), st.integers(0, 6)), min_size=1, max_size=30)


@given(PAIRS)
def test_grading_metrics_equal_scikit_learns(pairs):
    truth, guess = np.array(pairs).T
    matrix = metrics.confusion(truth, guess, 5)
    assert (matrix == sk.confusion_matrix(truth, guess, labels=LABELS)).all()
    assert metrics.accuracy(matrix) == pytest.approx(sk.accuracy_score(truth, guess))
    for ours, weights in ((metrics.qwk, "quadratic"), (metrics.kappa, None)):
        expected = sk.cohen_kappa_score(truth, guess, labels=LABELS, weights=weights)
        assert ours(matrix) == pytest.approx(expected, nan_ok=True)


@given(PAIRS, st.sampled_from(LABELS))
def test_a_classs_figures_equal_scikit_learns(pairs, grade):
    truth, guess = np.array(pairs).T
    found = metrics.class_figures(metrics.confusion(truth, guess, 5), grade)
    expected = sk.precision_recall_fscore_support(
        truth == grade, guess == grade, labels=[True, False], zero_division=np.nan
    )
    assert [found["precision"], found["recall"], found["f1"], found["specificity"]] == pytest.approx(
        [expected[0][0], expected[1][0], expected[2][0], expected[1][1]], nan_ok=True
    )
    assert found["accuracy"] == pytest.approx(sk.accuracy_score(truth == grade, guess == grade))


@given(PAIRS, st.sampled_from(["macro", "weighted"]))
def test_macro_and_weighted_means_equal_scikit_learns(pairs, average):
    truth, guess = np.array(pairs).T
    found = metrics.averages(metrics.confusion(truth, guess, 5), weighted=average == "weighted")
    expected = sk.precision_recall_fscore_support(truth, guess, average=average, zero_division=0)
    assert [found["precision"], found["recall"], found["f1"]] == pytest.approx(expected[:3])


@given(SCORED)
def test_areas_equal_scikit_learns_with_ties(pairs):
    truth, score = np.array(pairs).T
    assert metrics.auc(truth == 1, score) == pytest.approx(sk.roc_auc_score(truth, score), nan_ok=True)
    expected = sk.average_precision_score(truth, score) if truth.any() else np.nan
    assert metrics.auprc(truth == 1, score) == pytest.approx(expected, nan_ok=True)


@given(SCORED)
def test_a_resample_as_weights_equals_the_same_rows_repeated(pairs):
    truth, score = np.array(pairs).T
    truth, chance, groups = truth == 1, score / 6, np.arange(len(pairs)) // 2
    (weights,) = resample_weights(groups, 3)
    for figure in (metrics.auc, metrics.auprc, metrics.calibration_error):
        expected = [figure(truth[rows], chance[rows]) for rows in resamples(groups, 3)]
        assert figure(truth, chance, weights) == pytest.approx(expected, nan_ok=True)
    expected = [metrics.qwk(metrics.confusion(truth[rows], score[rows], 7)) for rows in resamples(groups, 3)]
    assert metrics.qwk(metrics.confusion(truth, score, 7, weights)) == pytest.approx(expected, nan_ok=True)


@given(st.integers(1, 200), st.floats(0, 1))
def test_exact_intervals_equal_scipys(n, share):
    hits = round(share * n)
    assert exact_interval(hits, n) == pytest.approx(tuple(binomtest(hits, n).proportion_ci()), abs=1e-6)


@given(st.integers(0, 30), st.integers(1, 30), st.integers(0, 30))
def test_mcnemars_test_equals_scipys_on_the_disagreements(wins, losses, ties):
    first, second = np.repeat([[True, False], [False, True], [True, True]], [wins, losses, ties], 0).T
    assert mcnemar(first, second) == pytest.approx(binomtest(wins, wins + losses).pvalue)


@pytest.mark.parametrize(("below", "p"), [(0, 0.002), (24, 0.05), (500, 1)])
def test_the_bootstraps_p_is_twice_the_rarer_tail(below, p):
    assert bootstrap_p(np.repeat([-1.0, 1.0], [below, 999 - below])) == pytest.approx(p)


def test_calibration_error_and_predictive_values():
    truth, chance = np.array([1, 0, 0, 0]), np.array([0.95, 0.95, 0.05, 0.05])
    assert metrics.calibration_error(truth, chance) == pytest.approx(0.25)
    assert metrics.predictive_values(0.9, 0.8, 0.1) == pytest.approx((0.09 / 0.27, 0.72 / 0.73))


def test_resamples_keep_a_patients_photos_together():
    counts = np.array([np.bincount(rows, minlength=4) for rows in resamples(["a", "b", "a", "c"], 50)])
    assert (counts[:, 0] == counts[:, 2]).all() and (counts[:, 0] != counts[:, 1]).any()

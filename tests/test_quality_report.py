"""The quality report: its figures, their intervals, and its files."""

import csv
import io

import numpy as np
import pytest
from clinic_helpers import made_up_clinic
from made_up import BLURRED, BORDERLINE, MODERATE
from programme_helpers import days_ago, read_blind, record
from scipy.stats import binomtest, quantile_test
from sklearn.metrics import cohen_kappa_score

from funduscope.clinic import estimates


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    north, south = {"site": "North", "camera": "Desk"}, {"site": "<South>", "camera": "=Hand"}
    with made_up_clinic(tmp_path_factory.mktemp("clinic"), blind=1) as client:
        client.screen("1", date=days_ago(500), **north)
        read_blind(client, 0)
        client.sign(client.screen("1", date=days_ago(20), **north), grader="Ana")
        read_blind(client, 2)
        seen = client.sign(client.screen("2", left=MODERATE, date=days_ago(100), **north), grader="Ana")
        read_blind(client, 2)
        record(client, seen, "attended", date=days_ago(60))
        record(client, seen, "outcome", outcome="treated")
        client.screen("3", left=BLURRED, date=days_ago(100), **south)
        read_blind(client, None)
        client.clinic.blind = 0
        client.sign(
            client.screen("4", left=BORDERLINE, date=days_ago(4), **south), grader="Ben", left={"grade": 0}
        )
        client.screen("5", left=MODERATE, date=days_ago(2))
        client.upload("6_left.jpg")
        client.upload("IMG_0001.jpg", date=days_ago(2))
        yield client


def figures(client, name, **period):
    (measure,) = (one for one in client.read("/quality", **period)["measures"] if one["name"] == name)
    field = "count" if measure["kind"] == "share" else "value"
    return {(one["by"], one["group"]): (one[field], one["n"]) for one in measure["figures"]}


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("people", (5, 6)),
        ("ungradable", (1, 6)),
        ("borderline_at_first", (1, 6)),
        ("borderline", (0, 6)),
        ("referred", (3, 6)),
        ("days_to_result", (20, 3)),
        ("unsigned", (2, 5)),
        ("days_to_consultation", (40, 1)),
        ("seen", (1, 3)),
        ("seen_in_time", (1, 2)),
        ("overdue", (1, 2)),
        ("same_as_model", (3, 4)),
        ("missed", (1, 2)),
        ("overcalled", (0, 1)),
        ("same_as_signed", (1, 2)),
    ],
)
def test_each_figure_of_the_whole_programme(client, name, expected):
    assert figures(client, name)["all", "All"] == expected


def test_figures_by_site_camera_and_grader(client):
    assert figures(client, "people") == {
        ("all", "All"): (5, 6),
        ("site", "North"): (2, 3),
        ("site", "<South>"): (2, 2),
        ("site", "(not named)"): (1, 1),
        ("camera", "Desk"): (2, 3),
        ("camera", "=Hand"): (2, 2),
        ("camera", "(not named)"): (1, 1),
        ("grader", "Ana"): (2, 2),
        ("grader", "Ben"): (1, 1),
        ("grader", "(not signed)"): (3, 3),
    }
    assert figures(client, "same_as_model")["grader", "Reader"] == (3, 4)


def test_an_exam_from_two_cameras_counts_under_each_and_once_in_all(tmp_path):
    with made_up_clinic(tmp_path) as client:
        client.upload("17_left.jpg", camera="Desk", date=days_ago(1))
        client.screen("17", camera="Hand", date=days_ago(1))
        people = figures(client, "people")
    assert people["all", "All"] == people["camera", "Desk"] == people["camera", "Hand"] == (1, 1)


def test_a_period_takes_in_both_its_ends(client):
    period = {"first": days_ago(100), "last": days_ago(20)}
    assert figures(client, "people", **period)["all", "All"] == (3, 3)
    assert figures(client, "same_as_model", **period)["all", "All"] == (2, 3)
    client.read("/quality", first=days_ago(1), last=days_ago(2), status=422)


def test_an_empty_period_has_no_made_up_figure(client):
    report = client.read("/quality", last="2001-01-01")
    assert [measure["figures"][0]["value"] for measure in report["measures"]] == [0] + [None] * 15
    assert "none in this period" in client.read("/quality.html", last="2001-01-01").decode()


def test_the_csv_has_each_figure_with_its_n_and_interval(client):
    rows = csv.DictReader(io.StringIO(client.read("/quality.csv").decode()))
    (row,) = (row for row in rows if (row["measure"], row["group"]) == ("ungradable", "'=Hand"))
    wilson = binomtest(1, 2).proportion_ci(method="wilson")
    assert [float(row[name]) for name in ("value", "low", "high", "n")] == pytest.approx([0.5, *wilson, 2])


def test_the_page_has_plots_and_keeps_names_as_text(client):
    page = client.read("/quality.html").decode()
    assert "&lt;South&gt;" in page and "<South>" not in page
    assert '<circle class="value" cx="50.00%"' in page and "http" not in page


@pytest.mark.parametrize("n", [6, 7, 20, 101, 5000])
def test_a_medians_interval_is_scipys(n):
    values = np.random.default_rng(n).exponential(30, n)
    found = estimates.median(values)
    assert (found.low, found.high) == tuple(quantile_test(values).confidence_interval(0.95))


def test_too_few_values_give_no_interval():
    assert estimates.median(np.arange(5.0)).low is None
    assert estimates.kappa(np.arange(5.0), np.arange(5.0)).low is None


def test_kappa_is_scikit_learns():
    random = np.random.default_rng(0)
    grades = random.integers(5, size=300)
    others = (grades + random.integers(-1, 2, size=300)).clip(0, 4)
    found = estimates.kappa(grades, others)
    assert found.value == pytest.approx(cohen_kappa_score(grades, others, weights="quadratic"))
    assert found.value - 0.05 < found.low < found.value < found.high < found.value + 0.05

"""From a grader's chances to a zone and the grade that is shown."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from funduscope.domain.findings import Quality
from funduscope.errors import ModelError
from funduscope.inference.card import Borderline, Sign, Thresholds
from funduscope.inference.grader import Chances, chances_of, interpret, predict, risk_of

TWO = Thresholds(grade_cuts=(0.5, 1.1, 2.2, 3.3), refer=0.15, urgent=0.05, clear=0.8)
ZONE = Borderline(start=0.15, start_near_limit=0.06, severe=0.15, with_edema=0.3)
THREE = TWO.model_copy(update={"refer": 0.5, "borderline": ZONE})
NO_EDEMA, FAR, NEAR = np.eye(3)
GRADED = Quality(status="graded")
LOGITS = st.lists(st.floats(-12, 12), min_size=8, max_size=8)


def chances(*grades, edema=NO_EDEMA):
    return Chances(np.array(grades), edema, sum(grades[2:]))


def outputs(logits, other=-9.0):
    return {
        "grade_logits": np.array(logits[:5]),
        "edema_logits": np.array(logits[5:]),
        "other_logits": np.zeros(8) + other,
    }


@pytest.mark.parametrize(
    ("given_chances", "risk"),
    [
        (chances(0.9, 0, 0.1, 0, 0), "low"),
        (chances(0.85, 0, 0.15, 0, 0), "borderline"),
        (chances(0.51, 0, 0.49, 0, 0), "borderline"),
        (chances(0.5, 0, 0.5, 0, 0), "referable"),
        (chances(0.85, 0, 0, 0.15, 0), "referable"),
        (chances(0.7, 0, 0.3, 0, 0, edema=NEAR), "referable"),
        (chances(0.9, 0, 0.1, 0, 0, edema=NEAR), "borderline"),
        (chances(0.6, 0, 0.4, 0, 0, edema=FAR), "borderline"),
        (chances(0.94, 0, 0, 0, 0.06), "borderline"),
        (chances(0.4, 0, 0.54, 0, 0.06), "urgent"),
    ],
)
def test_each_zone_begins_at_its_threshold(given_chances, risk):
    assert risk_of(given_chances, THREE) == risk


def test_a_cut_between_grades_causes_no_referral():
    mild = chances(0, 0.86, 0.14, 0, 0)
    assert (risk_of(mild, TWO), predict(mild, TWO).grade) == ("referable", 2)
    assert (risk_of(mild, THREE), predict(mild, THREE).grade) == ("low", 1)


def test_borderline_comes_sooner_near_the_gates_limit():
    assert risk_of(chances(0.9, 0, 0.1, 0, 0), THREE, near_limit=True) == "borderline"


@given(LOGITS)
def test_an_older_model_keeps_two_zones(logits):
    assert risk_of(chances_of(outputs(logits), None), TWO, near_limit=True) != "borderline"


@given(LOGITS)
def test_the_grade_shown_never_contradicts_the_zone(screener, logits):
    found = interpret(outputs(logits), GRADED, screener.card)
    referred = found.risk in ("referable", "urgent")
    assert (found.grade >= 2) == referred
    assert referred or not found.edema
    assert found.grade < 4 or found.risk == "urgent"


@given(LOGITS, st.sampled_from(["ungradable", "not_fundus"]))
def test_a_refused_picture_can_refer_but_has_no_grade(screener, logits, status):
    found = interpret(outputs(logits), Quality(status=status), screener.card)
    clear = status == "ungradable" and found.p_referable >= screener.card.thresholds.clear
    assert found.risk in (("referable", "urgent") if clear else ("unknown",))
    assert (found.grade, found.edema, found.other) == (None, None, None)


@given(LOGITS)
def test_other_findings_never_touch_the_grade(screener, logits):
    without, with_all = (interpret(outputs(logits, other), GRADED, screener.card) for other in (-20, 20))
    assert (without.other, set(with_all.other)) == ((), set(screener.card.other_findings))
    assert (without.prediction, without.risk) == (with_all.prediction, with_all.risk)


def test_faint_signs_of_laser_count_only_where_they_cause_the_referral(screener):
    card = screener.card.replace(other_findings={"laser": Sign(slope=1, intercept=0, threshold=0.1)})
    healthy, diseased = [9, 0, 0, 0, 0, 9, 0, 0], [0, 0, 9, 0, 0, 9, 0, 0]
    assert interpret(outputs(healthy, -1), GRADED, card).other == ("laser",)
    assert interpret(outputs(diseased, -1), GRADED, card).other == ()
    assert interpret(outputs(diseased, 1), GRADED, card).other == ("laser",)


def test_a_model_without_other_findings_does_not_assess_them(screener):
    card = screener.card.model_copy(update={"other_findings": {}})
    assert interpret(outputs([0] * 8, 20), GRADED, card).other is None


def test_outputs_that_are_no_numbers_are_an_error():
    with pytest.raises(ModelError):
        chances_of({"grade_logits": np.full(5, np.nan)}, None)

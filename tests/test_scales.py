"""Models that are binary, or on a scale of the user's own."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from funduscope.datasets.dataset import Example
from funduscope.domain.findings import Quality
from funduscope.domain.scales import first_referable, grade_names
from funduscope.errors import ModelError
from funduscope.inference.card import Borderline, Thresholds
from funduscope.inference.grader import chances_of, interpret
from funduscope.training.export.calibration import fit_calibration

SCALES = ["binary", "A, B, C, D | E", "a | b, c, d, e, f, g"]
THREE_ZONES = Borderline(start=0.1, start_near_limit=0.05, severe=0.15, with_edema=0.3)


def card_on(scale, screener, borderline=None):
    thresholds = Thresholds(grade_cuts=None, refer=0.5, urgent=0.1, clear=0.8, borderline=borderline)
    return screener.card.replace(scale=scale, calibration=None, thresholds=thresholds, other_findings={})


@pytest.mark.parametrize("borderline", [None, THREE_ZONES])
@pytest.mark.parametrize("scale", SCALES)
def test_a_model_refers_from_its_scales_bar_and_is_never_urgent(screener, scale, borderline):
    card = card_on(scale, screener, borderline)
    for grade, logits in enumerate(20 * np.eye(card.grades)):
        findings = interpret({"grade_logits": logits}, Quality(status="graded"), card)
        assert findings.grade == grade
        assert findings.risk == ("referable" if grade >= first_referable(scale) else "low")


@pytest.mark.parametrize("scale", SCALES)
def test_calibration_follows_the_scale(scale):
    random, count = np.random.default_rng(0), len(grade_names(scale))
    grades = np.arange(300) % count
    logits = 6 * np.eye(count)[grades] + random.normal(0, 3, (300, count))
    examples = [Example(Path("a.jpg"), "set", int(grade), scale=scale) for grade in grades]
    calibration = fit_calibration({"grade_logits": logits}, examples, with_bias=True)
    chances = np.array([chances_of({"grade_logits": row}, calibration, scale).referable for row in logits])
    sick = grades >= first_referable(scale)
    assert chances.mean() == pytest.approx(sick.mean(), abs=0.02)
    assert chances[sick].mean() > chances[~sick].mean() + 0.3


@pytest.mark.parametrize("scale", SCALES)
def test_such_a_model_is_refused_for_the_clinic(screener, scale):
    with pytest.raises(ModelError, match="ICDR"):
        replace(screener.model, card=card_on(scale, screener)).require_icdr()

"""Referrals' steps, blind grades, and a made-up grader that gives logits."""

import datetime
from dataclasses import replace

import numpy as np
from clinic_helpers import MadeUpPool, bundled_model
from made_up import HEALTHY, seen

from funduscope.inference.card import Borderline, Calibration, Thresholds
from funduscope.inference.networks import RawFrame

CARD = bundled_model(None).card.replace(
    calibration=Calibration(temperature=1, bias=(0,) * 5, slope=1, intercept=0),
    thresholds=Thresholds(
        grade_cuts=None,
        refer=0.5,
        urgent=0.5,
        clear=0.8,
        borderline=Borderline(start=0.2, start_near_limit=0.1, severe=0.5, with_edema=0.5),
    ),
    other_findings={},
)


def scoring(chance):
    """For `ScoringPool`: a photo of grade 2 with this chance, and otherwise of grade 0."""
    return seen(0, "low", chance=chance)


class ScoringPool(MadeUpPool):
    """It takes only `p_referable` and the quality from a photo, and reads them by its card."""

    def __init__(self, card=CARD):
        super().__init__()
        self.card = card

    def examine(self, source, maps=False):
        examined = super().examine(source, maps)
        if not examined.findings.prediction:
            return examined
        chance = examined.findings.prediction.p_referable
        logits = {"grade_logits": np.log([1 - chance, 1e-6, chance, 1e-6, 1e-6])}
        examined = replace(examined, frames=(RawFrame(examined.findings.quality, logits),))
        return replace(examined, findings=examined.findings_by(self.card))


def use_scoring(clinic, card=CARD):
    clinic.card, clinic.pool = card, ScoringPool(card)


def days_ago(days):
    return str(datetime.date.today() - datetime.timedelta(days))


def record(client, exam, step, /, status=None, **body):
    return client.act(exam, "referral", status=status, step=step, **body)


def read_blind(client, left, right=0):
    """Grades the one exam that waits for a first reading."""
    grader = "Reader"
    task = client.call("POST", "/blind/next", {"grader": grader})["task"]["task"]
    client.call(
        "POST", f"/blind/{task}", {"grader": grader, "left": {"grade": left}, "right": {"grade": right}}
    )


def screen_with_a_dim_camera(client, referable, others):
    """Referable eyes score 0.10 to 0.18, which `CARD` calls routine, and others about 0.01."""
    for number in range(referable + others):
        is_referable = number < referable
        left = scoring(0.10 + number % 9 / 100 if is_referable else 0.005 + number % 9 / 1000)
        client.screen(f"P{number}", left=left, right=HEALTHY, camera="Dim", site="North", date=days_ago(10))
        read_blind(client, 2 if is_referable else 0)

"""Headline figures of several models on the same photos, resampled together."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import bdtr

from funduscope.domain.scales import GRADE_NAMES
from funduscope.evaluation.figures import HEADLINE, Estimate, estimate
from funduscope.evaluation.intervals import percentile_interval
from funduscope.evaluation.measures import Key
from funduscope.evaluation.metrics import Array

MEASURES = {"qwk": "QWK", "accuracy": "Accuracy", "referable_auc": "Referable AUC"}
"""The three that short tables show."""
_ANSWER_BEHIND = {"referable": "model_p_referable", "decisions": "decision", "zones": "decision"}
_ENDINGS = ("", "_low", "_high", "_difference", "_difference_low", "_difference_high", "_p")


def mcnemar(first: Array, second: Array) -> float:
    """The exact two-sided p-value, from the rows that only one of two models gets right."""
    wins, losses = int((first & ~second).sum()), int((second & ~first).sum())
    return min(1, 2 * float(bdtr(min(wins, losses), wins + losses, 0.5)))


def bootstrap_p(differences: Array) -> float:
    """Twice the share of resamples on the rarer side of 0. One is added, since no p-value is 0."""
    defined = differences[~np.isnan(differences)]
    if 2 * len(defined) <= len(differences):
        return np.nan
    rarer = min((defined <= 1e-12).sum(), (defined >= -1e-12).sum())
    return min(1, 2 * float(rarer + 1) / (len(defined) + 1))


def _least_p(one: pd.DataFrame, first: pd.DataFrame, key: Key) -> float:
    """Where k patients get different answers, chance puts all on one side once in 2^(k-1) times."""
    answer = _ANSWER_BEHIND.get(key[0], "model_grade")
    mine, theirs = (table[answer].reset_index(drop=True) for table in (one, first))
    differs = ((mine != theirs) & mine.notna() & theirs.notna()).to_numpy(bool)
    return min(1, 2 * 0.5 ** int(first["group"][differs].nunique()))


def _against(one: Estimate, first: Estimate, least_p: float) -> tuple[float, float, float, float]:
    """The difference, its interval and its p-value."""
    differences = one.resampled - first.resampled
    p = float(np.maximum(bootstrap_p(differences), least_p))
    if one.whole.hits is not None and first.whole.hits is not None:
        # Resampling is too sure of a handful of disagreements, and the exact test of two eyes of one patient.
        p = float(np.maximum(p, mcnemar(one.whole.hits, first.whole.hits)))
    return one.value - first.value, *percentile_interval(differences), p


def paired_figures(
    tables: Sequence[pd.DataFrame], grade_names: Sequence[str] = GRADE_NAMES["icdr"]
) -> list[dict[str, float]]:
    """For each table: each headline figure, its `_difference` from the first table's, and its `_p`.

    Figures and differences have a `_low` and a `_high`. A figure's interval is the one that the table's
    own report gives. The tables hold the same photos in the same order.
    """
    groups = tables[0]["group"].to_numpy(str)
    together = [estimate(table, grade_names, groups=groups) for table in tables]
    rows = []
    for table, joint in zip(tables, together, strict=True):
        own = joint if (table["group"].to_numpy(str) == groups).all() else estimate(table, grade_names)
        row: dict[str, float] = {}
        for name, key in HEADLINE.items():
            values: Sequence[float] = [np.nan] * len(_ENDINGS)
            if key in own:
                difference = _against(joint[key], together[0][key], _least_p(table, tables[0], key))
                values = own[key].value, *own[key].interval, *difference
            row |= {name + ending: value for ending, value in zip(_ENDINGS, values, strict=True)}
        rows.append(row)
    return rows

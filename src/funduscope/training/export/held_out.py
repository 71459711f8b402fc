"""Calibrations that are fitted without the patients whom they are measured on."""

from collections.abc import Sequence

from funduscope.datasets.dataset import Example
from funduscope.datasets.splits import deal, families
from funduscope.inference.card import Card
from funduscope.training.export.calibration import Logits, rows_of
from funduscope.training.export.refit import refit

FOLDS = 5


def held_out_cards(
    card: Card, logits: Logits, examples: Sequence[Example], sensitivity: float = 0.95
) -> list[Card]:
    """For each photo, the card that `refit` gives on the other folds' patients."""
    fold_of = deal(examples, families(examples, []), [1 / FOLDS] * FOLDS, seed=0)
    cards = []
    for fold in range(FOLDS):
        rest = [row for row in range(len(examples)) if fold_of[row] != fold]
        cards.append(refit(card, rows_of(logits, rest), [examples[row] for row in rest], sensitivity))
    return [cards[fold_of[row]] for row in range(len(examples))]

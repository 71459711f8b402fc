"""The other findings of a fine-tuned grader, whose own photos seldom have labels for them."""

from collections.abc import Sequence

import numpy as np

from funduscope.datasets.dataset import Example
from funduscope.domain.scales import OTHER_FINDINGS, OtherFinding
from funduscope.evaluation.metrics import Array
from funduscope.inference.card import Sign
from funduscope.inference.model_file import GRADER, ModelFile
from funduscope.training.data.cache import fill_cache
from funduscope.training.export.calibration import raw_outputs


def inherited_signs(
    parent: ModelFile, logits: Array, examples: Sequence[Example]
) -> dict[OtherFinding, Sign]:
    """The parent's other findings, each moved by as much as training has moved its output.

    Args:
        parent: The model that training started from.
        logits: The new grader's `other_logits` for `examples`.
        examples: Photos that it was not trained on. They need no labels of these findings.
    """
    photos = fill_cache(examples, parent.card.preprocessing)
    before = raw_outputs(parent.members[GRADER], (photo.inputs() for photo in photos))["other_logits"]
    drift = dict(zip(OTHER_FINDINGS, np.median(logits - before, axis=0).tolist(), strict=True))
    return {
        name: sign.replace(intercept=sign.intercept - sign.slope * drift[name])
        for name, sign in parent.card.other_findings.items()
    }

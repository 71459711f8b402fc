"""Ids that name nobody in a clinic, though a research set may number its patients so."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from funduscope.datasets.dataset import Example
from funduscope.datasets.names import beside_the_eye
from funduscope.domain.patient import fold, is_nobody

MOST_PHOTOS = 20
"""An id on more photos than this stands for "unknown"."""


def with_doubtful_ids(examples: Sequence[Example]) -> tuple[Example, ...]:
    """Keeping strangers in one split does no harm, while parting a patient's eyes is a leak."""
    ids = [_doubtful_id(example) for example in examples]
    photos = Counter(map(fold, ids))
    return tuple(
        replace(example, doubtful_id=written) if written and photos[fold(written)] <= MOST_PHOTOS else example
        for example, written in zip(examples, ids, strict=True)
    )


def notes_on_doubtful_ids(examples: Sequence[Example]) -> Iterator[str]:
    if ids := list(filter(None, map(_doubtful_id, examples))):
        yield (
            f"{len(ids)} photos count as no patient's, since an id such as {ids[0]!r} looks like a date or a "
            f"placeholder. Up to {MOST_PHOTOS} photos with one such id stay in one split. If these are real "
            "ids, put a letter before each."
        )


def _doubtful_id(example: Example) -> str:
    if example.patient:
        return ""
    written = example.columns.get("patient", ""), beside_the_eye(example.path)
    return next((one for one in written if re.search(r"\d", one) and is_nobody(one)), "")

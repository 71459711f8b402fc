"""What is in a data set, and what is wrong with it."""

from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from funduscope.datasets.dataset import Dataset, Example
from funduscope.datasets.splits import find_leaks
from funduscope.datasets.survey import copies_among, survey
from funduscope.progress import SILENT, Progress


def _label(example: Example) -> str:
    if example.grade_range:
        return "{}-{}".format(*example.grade_range)
    return "none" if example.grade is None else str(example.grade)


def _contradict(one: Example, other: Example) -> bool:
    """Whether no grade fits both labels."""
    first, second = one.possible_grades, other.possible_grades
    return bool(first and second and (first[1] < second[0] or second[1] < first[0]))


def _histogram(values: NDArray[Any], digits: int) -> dict[str, int]:
    distinct, counts = np.unique(values.round(digits), return_counts=True)
    if len(distinct) <= 8:
        return {f"{value:g}": int(count) for value, count in zip(distinct, counts, strict=True)}
    counts, edges = np.histogram(values, 8)
    return {
        f"{low:.{digits}f}-{high:.{digits}f}": int(count)
        for low, high, count in zip(edges, edges[1:], counts, strict=False)
    }


def audit(dataset: Dataset, progress: Progress = SILENT) -> dict[str, Any]:
    """`counts` and `histograms`, then under `problems` a full list for each kind."""
    seen, unreadable = survey(dataset.examples, progress)
    duplicates = copies_among(seen)
    pairs = [(seen[one], seen[other]) for one, other in duplicates]
    counts: dict[str, Counter[str]] = {}
    for example in dataset.examples:
        counts.setdefault(example.split or "all", Counter())[_label(example)] += 1
    sizes = Counter(one.size for one in seen)
    widths, heights = np.array([one.size for one in seen], float).reshape(-1, 2).T
    return {
        "dataset": dataset.name,
        "scale": dataset.scale,
        "photos": len(dataset.examples),
        "patients": len({example.patient for example in dataset.examples} - {None}),
        "counts": counts,
        "sizes": [{"width": width, "height": height, "photos": n} for (width, height), n in sizes.items()],
        "histograms": {
            "width": _histogram(widths, 0),
            "height": _histogram(heights, 0),
            "aspect": _histogram(widths / heights, 2),
        },
        "problems": {
            "rows_without_file": list(dataset.rows_without_file),
            "files_without_row": list(map(str, dataset.files_without_row)),
            "unreadable": unreadable,
            "exact_duplicates": [
                f"{a.example.path} and {b.example.path}" for a, b in pairs if a.digest == b.digest
            ],
            "near_duplicates": [
                f"{a.example.path} and {b.example.path}" for a, b in pairs if a.digest != b.digest
            ],
            "conflicting_labels": [
                f"{a.example.path} (grade {_label(a.example)}) "
                f"and {b.example.path} (grade {_label(b.example)})"
                for a, b in pairs
                if _contradict(a.example, b.example)
            ],
            "leaks": list(map(str, find_leaks([one.example for one in seen], duplicates))),
        },
    }

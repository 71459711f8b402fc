"""One-way analysis of variance, as the full table that a paper prints."""

from collections.abc import Sequence

import numpy as np
from scipy.stats import f as f_distribution

from funduscope.evaluation.metrics import Array

COLUMNS = ("source", "sum_of_squares", "df", "mean_square", "f", "p")


def anova_table(groups: Sequence[Array]) -> list[dict[str, str | float]]:
    """The rows `between`, `within` and `total`. There are none for one group, or without spread within."""
    if len(groups) < 2 or not any(np.ptp(group) for group in groups):
        return []
    values = np.concatenate(groups)
    between = float(sum(len(group) * (group.mean() - values.mean()) ** 2 for group in groups))
    within = float(sum(np.square(group - group.mean()).sum() for group in groups))
    df_between, df_within = len(groups) - 1, len(values) - len(groups)
    f = (between / df_between) / (within / df_within)
    return [
        {
            "source": "between",
            "sum_of_squares": between,
            "df": df_between,
            "mean_square": between / df_between,
            "f": f,
            "p": float(f_distribution.sf(f, df_between, df_within)),
        },
        {"source": "within", "sum_of_squares": within, "df": df_within, "mean_square": within / df_within},
        {"source": "total", "sum_of_squares": between + within, "df": len(values) - 1},
    ]

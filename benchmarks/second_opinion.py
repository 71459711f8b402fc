"""Do the maps settle borderline photos? python benchmarks/second_opinion.py DATA

It runs on `val`, since its answer is a choice.
"""

import sys
from contextlib import closing
from pathlib import Path

import numpy as np
from accuracy import SETS
from common import ranged, share, table

from funduscope import Screener
from funduscope.datasets.load import load_dataset
from funduscope.evaluation.intervals import resamples
from funduscope.evaluation.metrics import auc
from funduscope.evaluation.predictions import predict
from funduscope.screening.batch import in_order
from funduscope.screening.pool import Processes


def main(data: Path) -> None:
    screener = Screener()
    examples = (one for name in SETS for one in load_dataset(data / name).examples)
    photos = predict([one for one in examples if one.split == "val" and one.grade is not None], screener)
    photos = photos[(photos["decision"] == "borderline") & ~photos["trained_on"]]
    with closing(Processes(screener.model)) as pool:
        examined = in_order(lambda path: pool.examine(path, 64), photos["path"], pool.size)
        counts = np.array([sum(one.marks.lesions.values()) for one in examined])
    sick, marked = (photos["true_referable"] == 1).to_numpy(), counts > 0
    draws = [slice(None), *resamples(photos["group"])]
    scores = {"the count of marks": counts, "`p_referable`": photos["p_referable"].to_numpy()}
    table(
        [f"Borderline photos (n = {len(photos)})", "Figure"],
        [
            ["Referable, of those with marks", share(sick[marked].sum(), marked.sum())],
            ["Referable, of those without", share(sick[~marked].sum(), (~marked).sum())],
            *(
                [f"AUC of {name}", ranged([auc(sick[rows], score[rows]) for rows in draws])]
                for name, score in scores.items()
            ),
        ],
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))

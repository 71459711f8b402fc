"""The photos, eyes or patients that several evaluations share."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from funduscope.errors import UsageError
from funduscope.evaluation.entries import Entry
from funduscope.evaluation.matching import lie_in_two_folders, lie_in_two_splits
from funduscope.evaluation.report import Evaluation


def shared_rows(
    tables: Sequence[pd.DataFrame], evaluations: Sequence[Evaluation], label: str
) -> list[pd.DataFrame]:
    """The rows that all tables share, in one order, with a grade or score only where all have one."""
    keyed = list(_keyed(tables))
    shared = keyed[0].index
    for table in keyed:
        shared = shared[shared.isin(table.index)]
    if shared.empty:
        raise UsageError(
            "These runs share no test photo; `evaluate` each model on one set, and compare those."
        )
    paired = _without_namesakes([table.loc[shared].reset_index(drop=True) for table in keyed])
    for column in (label, "true_referable"):
        if any(not one[column].astype(float).equals(paired[0][column].astype(float)) for one in paired):
            raise UsageError("These runs give the same photos different labels.")
    paired = [
        table if evaluation.grade_names else table.assign(model_grade=np.nan)
        for table, evaluation in zip(paired, evaluations, strict=True)
    ]
    for column in ("model_grade", "model_p_referable"):
        answered = [table[column].notna() for table in paired if table[column].notna().any()]
        by_all = np.all([np.ones(len(paired[0]), bool), *answered], axis=0)
        paired = [table.assign(**{column: table[column].where(by_all)}) for table in paired]
    return paired


def _keyed(tables: Sequence[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    """A photo is known by its bytes, or by its name where those are missing or shared with another."""
    by_content = all(table["sha256"].notna().any() for table in tables)
    copies = {digest for table in tables for digest in table["sha256"][table["sha256"].duplicated()]}
    for table in tables:
        names = table["path"].map(lambda path: Path(path).name)
        is_known = table["sha256"].notna() & ~table["sha256"].isin(copies) & by_content
        named = table.assign(key=table["sha256"].astype(object).where(is_known, names))
        yield named.assign(number=named.sort_values("path").groupby("key").cumcount()).set_index(
            ["key", "number"]
        )


def _paired_by_name(paired: Sequence[pd.DataFrame]) -> Iterator[tuple[int, tuple[str, ...]]]:
    """The place and the paths of each row that the photos' bytes do not show to be one photo."""
    digests = zip(*(table["sha256"] for table in paired), strict=True)
    paths = zip(*(table["path"] for table in paired), strict=True)
    for place, (hashes, names) in enumerate(zip(digests, paths, strict=True)):
        if pd.isna(hashes[0]) or len(set(hashes)) > 1:
            yield place, names


def _without_namesakes(paired: Sequence[pd.DataFrame]) -> list[pd.DataFrame]:
    namesakes = {place: paths for place, paths in _paired_by_name(paired) if lie_in_two_splits(*paths)}
    if len(namesakes) == len(paired[0]):
        example = " and ".join(dict.fromkeys(namesakes[0]))
        raise UsageError(
            f"These runs share only the names of photos in different splits, such as {example}; "
            "`evaluate` each model on one set, and compare those."
        )
    return [table.drop(index=list(namesakes)).reset_index(drop=True) for table in paired]


def notes_on_sharing(
    entries: Sequence[Entry], tables: Sequence[pd.DataFrame], paired: Sequence[pd.DataFrame], per: str
) -> Iterator[str]:
    """What pairing cost, since the rows that one model lacks are seldom a fair sample."""
    n = len(paired[0])
    own = zip(entries, tables, strict=True)
    if lost := [f"{len(table) - n} of {entry.name}" for entry, table in own if len(table) > n]:
        yield f"{per.capitalize()}s that only some runs reported on are left out: {', '.join(lost)}."
    if moved := [paths for _, paths in _paired_by_name(paired) if lie_in_two_folders(*paths)]:
        yield (
            f"{len(moved)} {per}s lie in different folders, and were paired by file name alone, such as "
            f"{' and '.join(dict.fromkeys(moved[0]))}. Check that these are the same photos."
        )
    for figures, label, answer in (
        ("Figures on grades", "true_grade", "model_grade"),
        ("AUC and AUPRC", "true_referable", "model_p_referable"),
    ):
        used = max(len(table.dropna(subset=[label, answer])) for table in paired)
        if 0 < used < n:
            yield f"{figures} rest on the {used} of {n} {per}s that have that label and every model's answer."

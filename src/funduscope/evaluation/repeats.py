"""Means and deviations of one method, over its seeds or its folds."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from funduscope.evaluation.entries import Entry
from funduscope.evaluation.figures import HEADLINE, over_folds, spread
from funduscope.evaluation.origin import Origin, origin_of_run
from funduscope.evaluation.report import Evaluation, counted
from funduscope.referral.policy import DEFAULT

_SEED_IN_A_NAME = re.compile(r"[-_ .]*seed[-_ =]?\d+", re.IGNORECASE)
_OUT_OF_FOLD = "out-of-fold"


def repeats_of(
    entries: Sequence[Entry],
    rows: Sequence[Mapping[str, Any]],
    paired: Sequence[pd.DataFrame],
    grade_names: Sequence[str],
    per: str,
) -> pd.DataFrame:
    """A row for each method that has several seeds or folds.

    Args:
        entries: What is compared.
        rows: The figures of each.
        paired: The predictions of each, on the photos, eyes or patients that all share.
        grade_names: Empty if grades are not compared.
        per: What a row of `paired` stands for.
    """
    repeats = [*_over_seeds(entries, rows, per), *_over_folds(entries, paired, grade_names, per)]
    return pd.DataFrame(repeats, columns=list(_row("", "", "", {}))).set_index("method")


def notes_on_repeats(entries: Sequence[Entry]) -> Iterator[str]:
    if names := [entry.name for entry in entries if _cross_validation(entry)]:
        yield (
            f"{', '.join(names)}: The folds are the run's own cross-validation, outside its test photos. "
            "That row is not paired, and does not compare with rows on other photos."
        )
    alike: dict[str, dict[str, str]] = defaultdict(dict)
    for entry in entries:
        if origin := _origin(entry):
            alike[origin["settings"]][entry.name] = origin["method"]
    for methods in alike.values():
        if len(set(methods.values())) > 1:
            yield (
                f"{', '.join(methods)}: These share a recipe, but not all share their own code and starting "
                "weights. Only those that do are averaged as seeds."
            )
    for seeds in _methods(entries):
        for first, *others in seeds.values():
            if others and len(seeds) > 1:
                yield f"{', '.join(others)}: Left out of the mean, since {first} has the same seed."


def _row(method: str, over: str, rests_on: str, spreads: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    n = max((one["n"] for one in spreads.values()), default=0)
    return {"method": method, "over": over, "n": n, "rests_on": rests_on} | {
        f"{name}_{part}": spreads.get(name, {}).get(part)
        for name in HEADLINE
        for part in ("mean", "deviation")
    }


def _origin(entry: Entry) -> Origin | None:
    folder = entry.evaluation.folder
    return (origin_of_run(folder) if folder else None) or entry.evaluation.metrics.get("origin")


def _methods(entries: Sequence[Entry]) -> list[dict[object, list[str]]]:
    """Each method's entries, by seed. They share their origin, or else a name but for `seed3`."""
    methods: dict[object, dict[object, list[str]]] = defaultdict(lambda: defaultdict(list))
    for entry in entries:
        origin, metrics = _origin(entry), entry.evaluation.metrics
        if origin:
            rules = metrics.get("policy", DEFAULT), metrics.get("thumbnails_cleared", False)
            methods[origin["method"], rules][origin["seed"]].append(entry.name)
        else:
            methods[_SEED_IN_A_NAME.sub("", entry.name)][entry.name].append(entry.name)
    return list(methods.values())


def _over_seeds(
    entries: Sequence[Entry], rows: Sequence[Mapping[str, Any]], per: str
) -> Iterator[dict[str, Any]]:
    """Two with one seed are one repeat."""
    row_of = {row["run"]: row for row in rows}
    for seeds in _methods(entries):
        if len(repeats := [row_of[names[0]] for names in seeds.values()]) > 1:
            names = dict.fromkeys(_SEED_IN_A_NAME.sub("", row["run"]) for row in repeats)
            yield _row(", ".join(names), "seeds", f"the {repeats[0]['n']} shared {per}s", spread(repeats))


def _cross_validation(entry: Entry) -> Path | None:
    folder = entry.evaluation.folder
    return folder / _OUT_OF_FOLD if folder and (folder / _OUT_OF_FOLD).is_dir() else None


def _over_folds(
    entries: Sequence[Entry], paired: Sequence[pd.DataFrame], grade_names: Sequence[str], per: str
) -> Iterator[dict[str, Any]]:
    """Of a run's own cross-validation, or of a table with a column `fold`."""
    for entry, shared in zip(entries, paired, strict=True):
        if folder := _cross_validation(entry):
            own = Evaluation.open(folder)
            photos = counted(own.predictions)
            if folds := over_folds(photos, own.grade_names):
                yield _row(entry.name, "folds", f"its {len(photos)} train and val photos, divided", folds)
        elif folds := over_folds(shared, grade_names):
            rests_on = f"{shared['fold'].count()} of the {len(shared)} shared {per}s, divided"
            yield _row(entry.name, "folds", rests_on, folds)

"""Splitting by patient, and finding what leaks between splits."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

from funduscope.datasets.dataset import Example, Split

Pairs: TypeAlias = Iterable[tuple[int, int]]
SHARES: dict[Split, float] = {"train": 0.7, "val": 0.15, "test": 0.15}
_ORDER = {"train": 0, "val": 1, "test": 2}


def families(examples: Sequence[Example], duplicates: Pairs) -> list[list[int]]:
    """Places of photos that must stay together: those of one patient, and duplicates."""
    parent = list(range(len(examples)))

    def root(index: int) -> int:
        while parent[index] != index:
            parent[index] = parent[parent[index]]
            index = parent[index]
        return index

    first: dict[tuple[str, str], int] = {}
    same_patient = [(first.setdefault(example.group, index), index) for index, example in enumerate(examples)]
    for one, other in [*same_patient, *duplicates]:
        parent[root(one)] = root(other)
    members = defaultdict(list)
    for index in range(len(examples)):
        members[root(index)].append(index)
    return list(members.values())


def deal(
    examples: Sequence[Example], groups: Iterable[list[int]], shares: Sequence[float], seed: int
) -> dict[int, int]:
    """Give each group to one share, evenly within each set and worst grade.

    The rows' order does not matter.
    """

    def key(group: list[int]) -> tuple[str, int, bytes]:
        name = min(examples[index].path.name for index in group)
        worst = max(examples[index].grade or 0 for index in group)
        return (
            min(examples[index].dataset for index in group),
            worst,
            hashlib.sha256(f"{seed} {name!r}".encode()).digest(),
        )

    counts: Counter[int] = Counter()
    dealt: dict[int, int] = {}
    for turn, group in enumerate(sorted(groups, key=key), 1):
        share = max(range(len(shares)), key=lambda share: shares[share] * turn - counts[share])
        counts[share] += 1
        dealt |= dict.fromkeys(group, share)
    return dealt


def assign_splits(examples: Sequence[Example], duplicates: Pairs, seed: int) -> list[Example]:
    """Keep the splits that sets bring, and split the rest 70/15/15. A missing `val` comes from `train`."""
    groups = families(examples, duplicates)
    splits = [example.split for example in examples]
    for group in groups:  # a duplicate of a photo that has a split follows it
        given = next((splits[index] for index in group if splits[index]), None)
        for index in group:
            splits[index] = splits[index] or given
    unsplit = [group for group in groups if splits[group[0]] is None]
    for index, share in deal(examples, unsplit, list(SHARES.values()), seed).items():
        splits[index] = list(SHARES)[share]
    if "val" not in splits:
        training = [group for group in groups if all(splits[index] == "train" for index in group)]
        for index, share in deal(examples, training, [1 - SHARES["val"], SHARES["val"]], seed).items():
            splits[index] = "val" if share else "train"
    return [replace(example, split=split) for example, split in zip(examples, splits, strict=True)]


@dataclass(frozen=True)
class Leak:
    """A photo that should be left out, because of another in a later split (train, val, test)."""

    cause: Literal["duplicate", "patient"]
    early: Example
    late: Example

    def __str__(self) -> str:
        link = "the same picture" if self.cause == "duplicate" else "of one patient"
        return f"{self.early.path} ({self.early.split}) and {self.late.path} ({self.late.split}) are {link}"


def find_leaks(examples: Sequence[Example], duplicates: Pairs) -> list[Leak]:
    duplicates = list(duplicates)
    paired = {frozenset(pair) for pair in duplicates}
    leaks = []
    for group in families(examples, duplicates):
        ranks = {index: _ORDER[split] for index in group if (split := examples[index].split)}
        last = [index for index in ranks if ranks[index] == max(ranks.values())]
        for early in (index for index in ranks if index not in last):
            duplicate = next((late for late in last if frozenset((early, late)) in paired), None)
            leaks.append(
                Leak(
                    "patient" if duplicate is None else "duplicate",
                    examples[early],
                    examples[last[0] if duplicate is None else duplicate],
                )
            )
    return leaks

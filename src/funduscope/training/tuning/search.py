"""Handing out the trials of one search to any number of processes."""

import itertools
import random
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypeAlias

import optuna
from filelock import BaseFileLock, FileLock, Timeout
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.samplers import BaseSampler, NSGAIISampler, RandomSampler, TPESampler
from optuna.trial import FrozenTrial, TrialState
from sqlalchemy import URL

from funduscope.training.recipe import Range
from funduscope.training.tuning.swarm import Swarm, SwarmSampler

Method: TypeAlias = Literal["pso", "ga", "tpe", "grid", "sweep"]


@dataclass(frozen=True)
class Plan:
    """How to search."""

    method: Method
    trials: int = 20
    population: int | None = None
    """Particles, individuals, or TPE's random first trials. By default 10, or half the trials if fewer."""
    swarm: Swarm = field(default_factory=Swarm)


def _distribution(allowed: Range) -> BaseDistribution:
    if allowed.choices:
        return CategoricalDistribution(allowed.choices)
    if isinstance(allowed.low, int) and isinstance(allowed.high, int):
        return IntDistribution(allowed.low, allowed.high, allowed.log)
    return FloatDistribution(allowed.low, allowed.high, allowed.log)


def _points(allowed: Range) -> list[Any]:
    """The choices, or a range's ends and middle."""
    middle = (allowed.low * allowed.high) ** 0.5 if allowed.log else (allowed.low + allowed.high) / 2
    whole = isinstance(_distribution(allowed), IntDistribution)
    return list(
        allowed.choices or dict.fromkeys([allowed.low, round(middle) if whole else middle, allowed.high])
    )


def grid(ranges: Mapping[str, Range]) -> list[dict[str, Any]]:
    """Every combination. They are shuffled, so that a part is fair."""
    combinations = [
        dict(zip(ranges, values, strict=True)) for values in itertools.product(*map(_points, ranges.values()))
    ]
    random.Random(0).shuffle(combinations)
    return combinations


def sweep(ranges: Mapping[str, Range], start: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The settings `start`, and then one factor changed at a time."""
    changes = [{key: value} for key in ranges for value in _points(ranges[key]) if value != start[key]]
    return [{**start, **change} for change in ({}, *changes)]


class Search:
    """A process holds a lock on the trial that it runs.

    A trial whose lock is free was killed, and is taken over.
    """

    def __init__(
        self, folder: Path, plan: Plan, ranges: Mapping[str, Range], start: Mapping[str, Any], seed: int
    ) -> None:
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self.folder, self.method, self.swarm, self.seed = folder, plan.method, plan.swarm, seed
        self.space = {name: _distribution(allowed) for name, allowed in ranges.items()}
        self.listed = grid(ranges) if plan.method == "grid" else []
        if plan.method == "sweep":  # its start may lie outside the ranges
            self.listed = sweep(ranges, start)
            self.space = {
                name: CategoricalDistribution(list(dict.fromkeys(trial[name] for trial in self.listed)))
                for name in ranges
            }
        self.trials = min(plan.trials, len(self.listed)) if self.listed else plan.trials
        self.lock = FileLock(folder / ".search.lock")
        with self.lock:
            address = URL.create("sqlite", database=str(folder / "trials.sqlite")).render_as_string()
            self.study = optuna.create_study(
                storage=address, study_name="search", direction="maximize", load_if_exists=True
            )
            if "population" not in self.study.user_attrs:  # it must not change when more trials are asked for
                self.study.set_user_attr("population", plan.population or max(2, min(10, plan.trials // 2)))
        self.population: int = self.study.user_attrs["population"]
        if begun := [trial for trial in self.study.get_trials(deepcopy=False) if trial.distributions]:
            self.space = begun[0].distributions  # Optuna lets no later trial draw from another kind

    def _sampler(self, number: int) -> BaseSampler:
        """Seeded by the trial, so that processes and resumed searches never repeat a draw.

        All methods draw the same first population, so that comparing them does not compare their luck.
        """
        seed = (self.seed * 100_003 + number) % 2**32
        if self.method == "pso" and number >= self.population:
            return SwarmSampler(self.space, self.population, self.seed, self.swarm)
        if self.method == "ga":  # with one objective, NSGA-II is an elitist genetic algorithm
            return NSGAIISampler(population_size=self.population, seed=seed)
        return (
            TPESampler(n_startup_trials=self.population, seed=seed)
            if self.method == "tpe"
            else RandomSampler(seed)
        )

    def _claim(self) -> tuple[FrozenTrial, BaseFileLock] | None:
        with self.lock:
            for trial in self.study.get_trials(states=[TrialState.RUNNING]):
                try:
                    return trial, self._hold(trial.number)
                except Timeout:
                    continue
            number = len(
                self.study.get_trials(states=[TrialState.RUNNING, TrialState.COMPLETE, TrialState.FAIL])
            )
            if number >= self.trials:
                return None
            if self.listed:
                self.study.enqueue_trial(self.listed[number], skip_if_exists=True)
            self.study.sampler = self._sampler(number)
            number = self.study.ask(self.space).number
            return self.study.trials[number], self._hold(number)

    def _hold(self, number: int) -> BaseFileLock:
        lock = FileLock(self.folder / f".trial-{number}.lock")
        lock.acquire(timeout=0)
        return lock

    def note(self, number: int, figures: Mapping[str, float]) -> None:
        """Keep a trial's figures beside its fitness."""
        with self.lock:
            self.study.set_user_attr(f"figures {number}", dict(figures))

    def noted(self, number: int) -> dict[str, float]:
        return dict(self.study.user_attrs.get(f"figures {number}", {}))

    def run(self, fitness: Callable[[int, dict[str, Any]], float | None]) -> None:
        """Run trials until none is left. `fitness` takes a trial's number and settings; None is a failure."""
        while claim := self._claim():
            trial, lock = claim
            try:
                value = fitness(trial.number, trial.params)
                with self.lock:
                    self.study.tell(
                        trial.number, value, TrialState.FAIL if value is None else TrialState.COMPLETE
                    )
            finally:
                lock.release()

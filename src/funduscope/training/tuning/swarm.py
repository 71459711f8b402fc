"""Particle swarm optimisation as an Optuna sampler."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from optuna import Study
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.samplers import RandomSampler
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState


@dataclass(frozen=True)
class Swarm:
    """The constants of `SwarmSampler`'s formula."""

    inertia: float = 0.7
    cognitive: float = 1.5
    social: float = 1.5


def _to_unit(value: Any, space: BaseDistribution) -> float:
    if isinstance(space, CategoricalDistribution):
        return (space.choices.index(value) + 0.5) / len(space.choices)
    assert isinstance(space, FloatDistribution | IntDistribution)
    scale = math.log if space.log else float
    return float((scale(value) - scale(space.low)) / (scale(space.high) - scale(space.low)))


def _from_unit(place: float, space: BaseDistribution) -> Any:
    if isinstance(space, CategoricalDistribution):
        return space.choices[min(int(place * len(space.choices)), len(space.choices) - 1)]
    assert isinstance(space, FloatDistribution | IntDistribution)
    value = (
        space.low * (space.high / space.low) ** place
        if space.log
        else space.low + place * (space.high - space.low)
    )
    return round(value) if isinstance(space, IntDistribution) else min(max(value, space.low), space.high)


class SwarmSampler(RandomSampler):
    """v = inertia v + cognitive r1 (own best - x) + social r2 (swarm's best - x), then x += v.

    Trial n moves particle n mod `population`. A particle's velocity is its last move, so all state lies
    in the study: a search can be resumed, or shared by processes.
    """

    def __init__(self, space: dict[str, BaseDistribution], population: int, seed: int, swarm: Swarm) -> None:
        super().__init__(seed)
        self.space, self.population, self.seed, self.swarm = space, population, seed, swarm

    def infer_relative_search_space(self, study: Study, trial: FrozenTrial) -> dict[str, BaseDistribution]:
        return self.space

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        random = np.random.default_rng([self.seed, trial.number])
        done = [
            one
            for one in study.get_trials(deepcopy=False, states=[TrialState.COMPLETE])
            if one.params.keys() == self.space.keys()
        ]
        own = [one for one in done if one.number % self.population == trial.number % self.population]
        sign = 1 if study.direction == StudyDirection.MAXIMIZE else -1

        def position(one: FrozenTrial) -> Any:
            return np.array([_to_unit(one.params[name], space) for name, space in self.space.items()])

        def best(trials: list[FrozenTrial]) -> Any:
            return position(max(trials, key=lambda one: sign * (one.value or 0)))

        place = random.random(len(self.space))
        if own:
            here = position(own[-1])
            velocity = here - position(own[-2]) if len(own) > 1 else (place - here) / 2
            pulls = self.swarm.cognitive * (best(own) - here), self.swarm.social * (best(done) - here)
            place = np.clip(
                here + self.swarm.inertia * velocity + sum(random.random(len(here)) * pull for pull in pulls),
                0,
                1,
            )
        return {
            name: _from_unit(float(unit), space)
            for unit, (name, space) in zip(place, self.space.items(), strict=True)
        }

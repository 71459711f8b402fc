from enum import StrEnum
from typing import Annotated

import typer
from typer import Option

from funduscope.cli import options
from funduscope.cli.research import Scale
from funduscope.errors import UsageError


class Method(StrEnum):
    PSO = "pso"
    GA = "ga"
    TPE = "tpe"
    GRID = "grid"
    SWEEP = "sweep"


def tune(
    datasets: options.Datasets,
    recipe: options.Recipe,
    search: Annotated[
        list[Method],
        Option(
            help="Particle swarm, genetic algorithm, TPE, grid, or one factor at a time. "
            "Give it more than once to compare searches."
        ),
    ],
    output: options.Folder,
    trials: Annotated[
        int, Option(min=1, metavar="N", help="All trainings of a search, over all processes and restarts.")
    ] = 20,
    settings: options.Settings = None,
    population: Annotated[
        int | None,
        Option(min=2, metavar="N", help="Particles or individuals. By default 10, or half the trials."),
    ] = None,
    inertia: Annotated[
        float | None,
        Option(min=0, max=1, metavar="W", help="PSO: the share of its velocity that a particle keeps (0.7)."),
    ] = None,
    cognitive: Annotated[
        float | None, Option(min=0, max=4, metavar="C1", help="PSO: the pull of a particle's own best (1.5).")
    ] = None,
    social: Annotated[
        float | None, Option(min=0, max=4, metavar="C2", help="PSO: the pull of the swarm's best (1.5).")
    ] = None,
    drop_leaks: options.DropLeaks = False,
    scale: Scale = None,
    resume: Annotated[
        bool, Option("--resume", help="A search always resumes, so this changes nothing.")
    ] = False,
) -> None:
    """Search a recipe's settings. Run it again to resume, or twice at once to share the work."""
    from funduscope.cli.terminal import Terminal
    from funduscope.datasets.load import load_dataset, load_datasets
    from funduscope.training.recipe import load_recipe
    from funduscope.training.tuning.results import METRIC_NAMES, write_comparison
    from funduscope.training.tuning.search import Plan
    from funduscope.training.tuning.swarm import Swarm
    from funduscope.training.tuning.tune import tune

    given = {"inertia": inertia, "cognitive": cognitive, "social": social}
    constants = {name: value for name, value in given.items() if value is not None}
    if constants and Method.PSO not in search:
        raise UsageError(f"--{min(constants)} goes with --search pso.")
    if population and {Method.GRID, Method.SWEEP}.issuperset(search):
        raise UsageError("--population goes with --search pso, ga or tpe.")
    methods = list(dict.fromkeys(search))
    if len(methods) > 1 and (output / "run.json").exists():
        raise UsageError(f"{output} holds a run or a single search; name another folder.")
    chosen, found = load_recipe(recipe, settings or ()), {}
    sets = load_datasets([load_dataset(path, scale) for path in datasets])
    for method in methods:
        plan = Plan(method.value, trials, population, Swarm(**constants))
        folder = output / method if len(methods) > 1 else output
        found[method.value] = results = tune(
            sets, chosen, plan, folder, drop_leaks=drop_leaks, progress=Terminal()
        )
        best = f"{METRIC_NAMES[chosen.select]} on val: {results.best_value:.3f}"
        typer.echo(f"Best {best}, with {results.best_settings}. As the best of many, it flatters.")
        typer.echo(f"For a figure to report, train with --recipe {folder / 'best.toml'}")
    if len(methods) > 1:
        write_comparison(found, output)
        typer.echo(f"All searches in one plot: {output / 'convergence.png'}")

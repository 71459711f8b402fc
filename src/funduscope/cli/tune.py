from typing import Annotated, Literal

import typer
from typer import Option

from funduscope.cli import options


def tune(
    datasets: options.Datasets,
    recipe: options.Recipe,
    search: Annotated[
        Literal["pso", "ga", "tpe", "grid"], Option(help="Particle swarm, genetic algorithm, TPE or grid.")
    ],
    output: options.Folder,
    trials: Annotated[
        int, Option(min=1, metavar="N", help="All trainings, over all processes and restarts.")
    ] = 20,
    settings: options.Settings = None,
    drop_leaks: options.DropLeaks = False,
    resume: Annotated[
        bool, Option("--resume", help="A search always resumes, so this changes nothing.")
    ] = False,
) -> None:
    """Search a recipe's settings. Run it again to resume, or twice at once to share the work."""
    from funduscope.cli.terminal import Terminal
    from funduscope.datasets.load import load_datasets
    from funduscope.training.recipe import load_recipe

    chosen, sets = load_recipe(recipe, settings or ()), load_datasets(datasets)
    from funduscope.training.tuning.tune import tune  # after the quick checks, since torch is slow to load

    value, best = tune(sets, chosen, search, trials, output, drop_leaks=drop_leaks, progress=Terminal())
    typer.echo(f"Best QWK on val: {value:.3f}, with {best}. Being the best of many, that figure flatters.")
    typer.echo(f"For one to report, train with --recipe {output / 'best.toml'}")

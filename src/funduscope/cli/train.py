from pathlib import Path
from typing import Annotated

from typer import Option

from funduscope.cli import options
from funduscope.cli.research import Scale, show_figures


def train(
    datasets: options.Datasets,
    recipe: options.Recipe,
    output: Annotated[
        Path, Option("--output", "-o", metavar="RUN", file_okay=False, help="The run's folder.")
    ],
    settings: options.Settings = None,
    resume: Annotated[bool, Option("--resume", help="Go on from the run's last whole epoch.")] = False,
    folds: Annotated[int, Option(min=0, metavar="K", help="First cross-validate in K folds.")] = 0,
    drop_leaks: options.DropLeaks = False,
    scale: Scale = None,
) -> None:
    """Train a model. It ends in RUN/model.zip and its report."""
    from funduscope.cli.terminal import Terminal
    from funduscope.datasets.load import load_dataset, load_datasets
    from funduscope.training.recipe import load_recipe
    from funduscope.training.run import train

    terminal, chosen = Terminal(), load_recipe(recipe, settings or ())
    sets = load_datasets([load_dataset(path, scale) for path in datasets])
    show_figures(
        train(sets, chosen, output, resume=resume, folds=folds, drop_leaks=drop_leaks, progress=terminal)
    )
    terminal.say(f"Model: {output / 'model.zip'}. Report: {output / 'report.html'}")

from typing import Annotated

import typer
from typer import Option

from funduscope.cli import options


def augment(
    paths: options.Photos,
    recipe: options.Recipe,
    output: options.Folder,
    samples: Annotated[int, Option(min=1, max=12, metavar="N", help="Augmented samples of each photo.")] = 5,
    settings: options.Settings = None,
) -> None:
    """Draw a panel of a recipe's augmented samples, for the first six photos."""
    from funduscope.screening.inputs import find_photos
    from funduscope.training.augment.panel import draw_panel
    from funduscope.training.recipe import load_recipe

    draw_panel(find_photos(paths).photos, load_recipe(recipe, settings or ()), samples, output)
    typer.echo(f"Panel: {output / 'augmented.png'}, and as PDF beside it.")

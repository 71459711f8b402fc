from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from funduscope.cli import options


def enhance(
    paths: Annotated[
        list[Path], Argument(metavar="PATH...", help="Photos, folders, or a labelled set for the ANOVA.")
    ],
    pipeline: Annotated[str, Option(metavar="NAME", help="The recipe whose preprocessing is shown.")],
    output: options.Folder,
    settings: options.Settings = None,
    pictures: Annotated[bool, Option(help="Write every photo's stages, beside the tables and plots.")] = True,
) -> None:
    """Show each stage of a recipe's preprocessing, with PSNR, SSIM, MSE and any hand-made features."""
    from funduscope.cli.terminal import Terminal
    from funduscope.datasets.load import load_dataset, names_a_set
    from funduscope.errors import DatasetError, UsageError
    from funduscope.evaluation.enhancement import MEASURES, enhance
    from funduscope.screening.inputs import find_photos
    from funduscope.training.recipe import recipe_preprocessing

    terminal, preprocessing = Terminal(), recipe_preprocessing(pipeline, settings or ())
    grades: dict[Path, int | None] = {}
    for path in paths:
        is_set = names_a_set(path)
        if not is_set:
            grades |= dict.fromkeys(find_photos([path]).photos)
        try:
            if is_set or path.is_dir():
                grades |= {example.path: example.grade for example in load_dataset(path).examples}
        except DatasetError as error:
            if is_set:
                raise
            terminal.say(f"No grades are used: {error}")
    if not grades:
        raise UsageError("No photo was found.")
    summary = enhance(grades, preprocessing, output, terminal, pictures=pictures)
    for name in MEASURES:
        mean, anova = summary[name]["mean"], summary[name]["anova_over_grades"]
        over_grades = f"; ANOVA over grades: F = {anova['f']:.2f}, p = {anova['p']:.3g}" if anova else ""
        typer.echo(
            f"{name.upper()}: {'undefined' if mean is None else f'{mean:.3f}'} (mean of "
            f"{summary[name]['n']}){over_grades}"
        )
    terminal.say(
        f"{summary['photos']} photos, {summary['unreadable']} unreadable. Tables and plots: {output}"
    )
    raise typer.Exit(1 if summary["unreadable"] else 0)

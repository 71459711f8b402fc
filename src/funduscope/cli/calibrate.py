from typing import Annotated

import typer
from typer import Option

from funduscope.cli import options


def calibrate(
    dataset: options.Dataset,
    output: options.ModelOutput,
    model: options.Model = None,
    sensitivity: Annotated[
        float, Option(min=0.5, max=1, help="The share of referable patients to refer.")
    ] = 0.95,
) -> None:
    """Fit a model's calibration and thresholds to your own photos."""
    from funduscope.cli.terminal import Terminal
    from funduscope.datasets.load import load_dataset
    from funduscope.inference.model_file import ModelFile
    from funduscope.training.export.recalibration import recalibrate

    options.refuse_overwriting(output, model, dataset)
    before = ModelFile.open(model)
    after = recalibrate(before, load_dataset(dataset), sensitivity, Terminal())
    after.save(output)
    typer.echo(
        f"{after.card.label} refers from p_referable {after.card.thresholds.refer} (it was "
        f"{before.card.thresholds.refer}): {output}"
    )

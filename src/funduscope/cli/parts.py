"""Rebuilding the two networks that every model shares."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from funduscope.cli import options

PublicSets = Annotated[
    Path, Argument(metavar="DATA", help="The folder that holds the public sets; see docs/model.md.")
]


def train_gate(data: PublicSets, output: options.Folder, model: options.Model = None) -> None:
    """Train the gate, and write DIR/model.zip: the model with its gate replaced. It resumes by itself."""
    from funduscope.cli.terminal import Terminal
    from funduscope.inference.model_file import GATE, MAPS, ModelFile
    from funduscope.training.tasks.gate.task import train_gate

    base = ModelFile.open(model)
    base.with_part(GATE, *train_gate(data, output, base.members[MAPS], progress=Terminal())).save(
        output / "model.zip"
    )


def train_maps(
    data: PublicSets,
    output: options.Folder,
    model: options.Model = None,
    refine: Annotated[
        bool, Option("--refine", help="Keep the model's maps network, and only teach it healthy eyes.")
    ] = False,
) -> None:
    """Train the maps network, and write DIR/model.zip: the model with it replaced. It resumes by itself."""
    from funduscope.cli.terminal import Terminal
    from funduscope.inference.model_file import MAPS, ModelFile
    from funduscope.training.tasks.maps.train import train_maps

    base = ModelFile.open(model)
    start = base.members[MAPS] if refine else None
    base.with_part(MAPS, *train_maps(data, output, start, Terminal())).save(output / "model.zip")

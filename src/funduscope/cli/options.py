"""Arguments and options that several commands share."""

import datetime
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from funduscope.errors import UsageError

Photos = Annotated[list[Path], Argument(metavar="PATH...", help="Photos, or folders of them.")]
_DATASET = "A label table, a folder of class folders, or a public set as downloaded."
Dataset = Annotated[Path, Argument(metavar="DATASET", help=_DATASET)]
Datasets = Annotated[list[Path], Argument(metavar="DATASET...", help=_DATASET)]
Folder = Annotated[
    Path, Option("--output", "-o", metavar="DIR", file_okay=False, help="The folder to write to.")
]
ModelOutput = Annotated[
    Path, Option("--output", "-o", metavar="FILE", dir_okay=False, help="The model file to write.")
]
Model = Annotated[
    Path | None, Option(metavar="M", help="A model file or a run folder. By default, the bundled model.")
]
Workers = Annotated[
    int | None, Option(min=1, max=1024, metavar="N", help="Grading processes. By default, one a core.")
]
Per = Annotated[Literal["photo", "eye", "patient"], Option(help="What one row stands for.")]
Policy = Annotated[
    str, Option(metavar="NAME", help="Referral policy: ico-high, ico-low, ada, england, or a TOML file.")
]
DEFAULT_POLICY = "ico-high"
Pattern = Annotated[
    str | None, Option(metavar="REGEX", help="Finds (?P<patient>...) and (?P<eye>...) in a photo's path.")
]
Patients = Annotated[
    Path | None, Option(metavar="TABLE", help="A table with columns such as image, patient, eye and acuity.")
]
Date = Annotated[
    datetime.datetime | None,
    Option(
        formats=["%Y-%m-%d"],
        help="The day of photography. By default the day in each file's tags or path, else today.",
    ),
]
Recipe = Annotated[str, Option(metavar="NAME", help="A shipped recipe, or a TOML file.")]
Settings = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a key of the recipe.")
]
DropLeaks = Annotated[
    bool, Option("--drop-leaks", help="Leave out the photos that leak between splits, instead of refusing.")
]
Data = Annotated[Path, Option(metavar="DIR", file_okay=False, help="The folder of the review database.")]
DATA = Path("funduscope-data")


def refuse_overwriting(output: Path, *inputs: Path | None) -> None:
    """A run folder stands for its `model.zip`."""
    for given in filter(None, inputs):
        if output.resolve() in (given.resolve(), (given / "model.zip").resolve()):
            raise UsageError(f"{output} is an input; name another output.")

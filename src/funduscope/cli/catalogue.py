from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def catalogue(
    language: Annotated[str, Argument(help="A language's code, such as es, fr or pt_BR.")],
    output: Annotated[Path, Option("--output", "-o", help="The folder of your catalogues.")],
) -> None:
    """Write the letters' sentences as a gettext file, to edit or translate. Earlier edits are kept."""
    from funduscope.cli.terminal import Terminal
    from funduscope.reports.catalogues import write_catalogue

    file, missing = write_catalogue(language, output)
    Terminal().say(f"Wrote {file}. Sentences still in English: {missing}.")

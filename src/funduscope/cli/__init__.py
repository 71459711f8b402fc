"""The command line. Each command imports what is heavy only when it runs."""

import atexit
import gc
import io
import os
import sys
from typing import Annotated

import typer

from funduscope.cli import (
    account,
    audit,
    augment,
    calibrate,
    catalogue,
    compare,
    demo,
    embed,
    enhance,
    evaluate,
    explain,
    grade,
    parts,
    report,
    serve,
    shrink,
    store,
    train,
    tune,
)
from funduscope.errors import FunduscopeError

_EXTRAS = {
    "evaluate": ("matplotlib", "scipy", "sklearn"),
    "train": (
        "filelock",
        "lightning",
        "onnx",
        "optuna",
        "pywt",
        "safetensors",
        "skimage",
        "sqlalchemy",
        "timm",
        "tomli_w",
        "torch",
    ),
    "serve": ("fastapi", "starlette", "uvicorn"),
    "pdf": ("typst",),
    "dicom": ("highdicom", "pynetdicom"),
    "ray": ("ray",),
}

app = typer.Typer(
    help="Screen fundus photographs for diabetic retinopathy, offline. This is no approved medical device.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # they print local variables, which may hold patient details
    context_settings={"max_content_width": 110},
)
for command in (
    demo.demo,
    grade.grade,
    report.report,
    catalogue.catalogue,
    serve.serve,
    account.account,
    store.backup,
    store.restore,
    store.erase,
    store.export,
    evaluate.evaluate,
    calibrate.calibrate,
    audit.audit,
    enhance.enhance,
    train.train,
    tune.tune,
    compare.compare,
    explain.explain,
    embed.embed,
    augment.augment,
    shrink.shrink,
    parts.train_gate,
    parts.train_maps,
):
    app.command(command.__name__.replace("_", "-"))(command)


def _show_versions(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        from funduscope.inference.model_file import ModelFile

        typer.echo(f"Funduscope {version('funduscope')}, with the model {ModelFile.open().card.label}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option(
            "--version",
            callback=_show_versions,
            is_eager=True,
            help="Show the package's and the bundled model's versions.",
        ),
    ] = False,
) -> None:
    """Holds the options that stand before a command."""


def main() -> None:
    """Exit with 2 for a wrong call, and with 3 if the output cannot be written."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name that the terminal cannot show must not end the run
        sys.stdout.reconfigure(errors="backslashreplace")
    # Most objects are modules' and last to the end. Searching them for garbage is a tenth of a short run.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    os.environ["PYDANTIC_DISABLE_PLUGINS"] = "__all__"  # slow to look for, and some record what is validated
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")  # or its idle threads spin while the networks load
    # Typer builds the options of every command that it knows, which is a twentieth of a short run.
    named = [command for command in app.registered_commands if command.name in sys.argv[1:2]]
    app.registered_commands = named or app.registered_commands
    try:
        app(prog_name="funduscope")
    except FunduscopeError as error:
        _stop(str(error), 2)
    except ModuleNotFoundError as error:
        package = (error.name or "").partition(".")[0]
        extra = next((extra for extra, packages in _EXTRAS.items() if package in packages), None)
        if extra is None:
            raise
        if extra == "evaluate" and sys.argv[1] not in ("evaluate", "compare", "calibrate"):
            extra = "train"  # which holds `evaluate`, and would be asked for next
        _stop(
            f'This needs the `{extra}` extra. In Funduscope\'s source folder, run: pip install ".[{extra}]"',
            2,
        )
    except OSError as error:
        _stop(f"{error.strerror or error}{f': {error.filename}' if error.filename else ''}.", 3)


def _stop(message: str, status: int) -> None:
    typer.echo(f"Error: {message}", err=True)
    sys.exit(status)

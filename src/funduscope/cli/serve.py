from pathlib import Path
from typing import Annotated

from typer import Context, Option

from funduscope.cli import options

Pem = Annotated[Path | None, Option(metavar="PEM", exists=True, dir_okay=False, help="For TLS.")]


def serve(
    context: Context,
    port: Annotated[int, Option(min=0, max=65535, metavar="N", help="0 takes any free port.")] = 8000,
    data: options.Data = options.DATA,
    watch: Annotated[
        Path | None,
        Option(metavar="DIR", file_okay=False, help="Take in the photos that appear here."),
    ] = None,
    model: options.Model = None,
    policy: options.Policy = "ico-high",
    pattern: options.Pattern = None,
    second_look: Annotated[
        float, Option(min=0, max=1, help="The share of routine exams that a grader sees too.")
    ] = 0.1,
    blind: Annotated[float, Option(min=0, max=1, help="The share of all exams to be graded blind.")] = 0.1,
    site: Annotated[str | None, Option(metavar="NAME", help="The site to record on each photo.")] = None,
    camera: Annotated[
        str | None, Option(metavar="NAME", help="The camera to record on photos whose files name none.")
    ] = None,
    settings: Annotated[
        Path | None,
        Option(metavar="FILE", help="A TOML file with the clinic's details, and these options."),
    ] = None,
    workers: options.Workers = None,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="Any but loopback needs accounts, and TLS or a proxy.")
    ] = "127.0.0.1",
    name: Annotated[
        list[str] | None, Option(metavar="HOST", help="A host name by which other machines reach the server.")
    ] = None,
    tls_cert: Pem = None,
    tls_key: Pem = None,
    behind_proxy: Annotated[bool, Option(help="State that a proxy in front adds TLS.")] = False,
    dicom_port: Annotated[
        int | None, Option(min=0, max=65535, metavar="N", help="Take in photos by C-STORE, as FUNDUSCOPE.")
    ] = None,
    dicom_host: Annotated[
        str, Option(metavar="ADDRESS", help="Where that port is open. Any but loopback needs named cameras.")
    ] = "127.0.0.1",
    dicom_camera: Annotated[
        list[str] | None,
        Option(metavar="TITLE[@ADDRESS]", help="A camera that may send, by its AE title and IP address."),
    ] = None,
    send_dicom: Annotated[
        str, Option(metavar="TITLE@HOST:PORT", help="Send each signed report to this archive.")
    ] = "",
    send_fhir: Annotated[
        str, Option(metavar="URL", help="Send each signed report to this FHIR server.")
    ] = "",
    fhir_authority: Annotated[
        Path | None, Option(metavar="PEM", help="The certificate authority to trust for that server.")
    ] = None,
    allow_plain_http: Annotated[
        bool, Option(help="Let --send-fhir name another machine without https.")
    ] = False,
) -> None:
    """Run the review page and the HTTP API."""
    from funduscope.cli.terminal import Terminal
    from funduscope.server.app import serve
    from funduscope.server.options import settings_from

    serve(settings_from(settings, _typed(context)), Terminal())


def _typed(context: Context) -> dict[str, object]:
    """The options on the command line. One that is typed with its default value still overrules the file."""
    sources = {name: context.get_parameter_source(name) for name in context.params if name != "settings"}
    return {
        name: context.params[name] for name, source in sources.items() if source and source.name != "DEFAULT"
    }

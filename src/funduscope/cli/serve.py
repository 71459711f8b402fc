from pathlib import Path
from typing import Annotated

from typer import Option

from funduscope.cli import options

Pem = Annotated[Path | None, Option(metavar="PEM", exists=True, dir_okay=False, help="For TLS.")]


def serve(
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
        Path | None, Option(metavar="FILE", help="A TOML file with the clinic's name, address and language.")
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
    behind_proxy: Annotated[
        bool, Option("--behind-proxy", help="State that a proxy in front adds TLS.")
    ] = False,
) -> None:
    """Run the review page and the HTTP API."""
    from funduscope.cli.terminal import Terminal
    from funduscope.server.app import Address, Settings, serve

    address = Address(host, port, name or (), tls_cert, tls_key, behind_proxy)
    chosen = Settings(
        data, model, policy, pattern, watch, second_look, workers, address, blind, site, camera, settings
    )
    serve(chosen, Terminal())

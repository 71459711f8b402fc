"""`serve`'s options from the settings file, and the service that the manual describes."""

import inspect
import re
import subprocess
import sys
from pathlib import Path

import pytest
from delivery_helpers import program, scripted_record
from typer.testing import CliRunner

from funduscope.cli import app, serve
from funduscope.errors import UsageError
from funduscope.server import app as server
from funduscope.server.options import Options
from funduscope.server.settings import NamedCamera

DOCS = Path(__file__).parents[1] / "docs"


@pytest.fixture
def started(tmp_path, monkeypatch):
    """Gives the settings that `serve` would start with, from this table and these options."""
    for part in ("TOKEN", "USER", "PASSWORD"):
        monkeypatch.delenv(f"FUNDUSCOPE_FHIR_{part}", raising=False)

    def started(table, *options):
        chosen = []
        monkeypatch.setattr(server, "serve", lambda settings, progress: chosen.append(settings))
        (tmp_path / "clinic.toml").write_text(table if "[" in table[:1] else f"[serve]\n{table}")
        arguments = ["serve", "--settings", str(tmp_path / "clinic.toml"), *options]
        CliRunner().invoke(app, arguments, catch_exceptions=False)
        return chosen[0]

    return started


def test_every_option_is_a_key_with_the_same_default_and_only_secrets_are_no_options():
    parameters = inspect.signature(serve.serve).parameters
    defaults = {name: one.default for name, one in parameters.items() if name not in ("context", "settings")}
    assert Options.model_fields.keys() - defaults.keys() == {"fhir_token", "fhir_user", "fhir_password"}
    assert {name: getattr(Options(), name) or None for name in defaults} == {
        name: default or None for name, default in defaults.items()
    }


def test_the_command_line_wins_even_with_a_default_value(started):
    table = 'port = 9000\nsite = "East"\nbehind_proxy = true\nsend_dicom = "PACS@pacs.example:104"'
    settings = started(table, "--port", "8000", "--no-behind-proxy", "--send-dicom", "")
    assert (settings.address.port, settings.address.proxy, settings.destinations) == (8000, False, ())
    assert settings.site == "East"


def test_the_files_paths_start_from_its_folder_and_typed_ones_from_here(started, tmp_path):
    (tmp_path / "own.toml").touch()
    settings = started('data = "db"\npolicy = "own.toml"\nwatch = "a"', "--watch", "b")
    assert (settings.data, settings.policy) == (tmp_path / "db", str(tmp_path / "own.toml"))
    assert settings.watch == Path("b")


def test_dicom_stays_on_loopback_whatever_the_pages_host(started):
    assert started('host = "0.0.0.0"\ndicom_port = 11112').dicom.host == "127.0.0.1"


def test_a_camera_is_named_by_a_table_or_in_short(started):
    table = 'dicom_port = 104\ndicom_camera = [{title = "A", site = "East"}, "B@192.0.2.7"]'
    assert started(table).dicom.cameras == (
        NamedCamera(title="A", site="East"),
        NamedCamera(title="B", address="192.0.2.7"),
    )
    assert started(table, "--dicom-camera", "C").dicom.cameras == (NamedCamera(title="C"),)


@pytest.mark.parametrize(
    ("table", "options", "words"),
    [
        ("prot = 1", (), "serve.prot"),
        ("port = 70000", (), "serve.port"),
        ("dicom_port = true", (), "serve.dicom_port"),
        ('tls_cert = "missing.pem"', (), "missing.pem"),
        ('dicom_camera = "A"', (), "--dicom-port"),
        ("dicom_port = 104", ("--dicom-camera", "A@camera.example"), "--dicom-camera.*address"),
        ('send_fhir = "https://record.example"\nfhir_user = "ann"', (), "both a user and a password"),
        ('send_fhir = "https://record.example"\nfhir_token = "Bearer x"', (), "one word"),
    ],
)
def test_a_wrong_setting_is_named(started, table, options, words):
    with pytest.raises(UsageError, match=words):
        started(table, *options)


def test_the_environments_token_wins_and_the_files_goes_to_its_own_server_only(started, monkeypatch):
    def shown(*options):
        (health_record,) = started(
            f'send_fhir = "{record.address}/"\nfhir_token = "kept"', *options
        ).destinations
        with health_record.connected() as send:
            send(b"{}")
        return record.requests[-1][0]["Authorization"]

    with scripted_record() as record:
        assert shown() == shown("--send-fhir", record.address) == "Bearer kept"
        assert shown("--send-fhir", f"{record.address}-trial") is None
        monkeypatch.setenv("FUNDUSCOPE_FHIR_TOKEN", "fresh")
        assert shown() == "Bearer fresh"


@pytest.mark.parametrize("page", ["running.md", "archive.md"])
def test_the_manuals_settings_files_are_accepted(started, tmp_path, page):
    tables = re.findall(r"```toml\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)
    for name in ("cert.pem", "key.pem"):
        (tmp_path / name).touch()
    assert tables and all(started(table) for table in tables)


def test_systemd_accepts_the_unit(tmp_path):
    """It only warns of a key or a value that it does not know, so it must say nothing of this unit."""
    installed = Path(sys.executable).with_name("funduscope")
    unit = (DOCS / "funduscope.service").read_text().replace("/opt/funduscope/bin/funduscope", str(installed))

    def complaints(text):
        (tmp_path / "funduscope.service").write_text(text)
        command = [program("systemd-analyze"), "verify", "--man=no", tmp_path / "funduscope.service"]
        result = subprocess.run(command, capture_output=True, text=True)
        return result.returncode or [line for line in result.stderr.splitlines() if "funduscope" in line]

    assert not complaints(unit)
    assert complaints(unit.replace("Restart=on-failure", "Restart=sometimes"))

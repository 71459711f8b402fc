"""Starting Debian's browsers so that they speak to nothing but the server under test."""

import os
import shutil
import socket
from contextlib import contextmanager
from unittest.mock import patch

from marionette_driver.marionette import Marionette

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")

_QUIET_FIREFOX = {
    "app.normandy.enabled": False,
    "browser.region.update.enabled": False,
    "browser.region.network.url": "",
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "dom.push.connection.enabled": False,
    "extensions.systemAddon.update.enabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "toolkit.telemetry.enabled": False,
    "toolkit.telemetry.unified": False,
}


def launch_chromium(playwright):
    no_names = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    return playwright.chromium.launch(executable_path=CHROMIUM, args=[no_names, "--no-proxy-server"])


@contextmanager
def firefox(folder):
    """Driven by Marionette: Playwright needs its own build, and its BiDi a command that Debian's lacks."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    environment = {"MOZ_REMOTE_SETTINGS_DEVTOOLS": "1", "MOZ_CRASHREPORTER_DISABLE": "1"}
    with patch.dict(os.environ, environment):
        driver = Marionette(
            port=port,
            bin=FIREFOX,
            headless=True,
            prefs=_QUIET_FIREFOX,
            workspace=str(folder),
            gecko_log=str(folder / "firefox.log"),
        )
    try:
        driver.start_session()
        yield driver
    finally:
        driver.cleanup()

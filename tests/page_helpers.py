"""A server with made-up networks on a real port, a hand to work its page, and a network that fails."""

import base64
import itertools
import socket
import threading
import time

import httpx2
import uvicorn
from clinic_helpers import Client, fundus, made_up_app
from made_up import HEALTHY
from playwright.sync_api import expect

from funduscope.clinic.accounts import Accounts

PATIENCE = 60_000
"""Milliseconds. Every wait is for a condition, so only a failing test takes this long."""
PASSWORD = "a long password"
_PRESSES = itertools.cycle((80, 150, 110))


class Api(httpx2.Client):
    """The calls of the server's own tests, over the network."""

    call, read, upload, screen = Client.call, Client.read, Client.upload, Client.screen
    act, sign, again, listed, decisions = (
        Client.act,
        Client.sign,
        Client.again,
        Client.listed,
        Client.decisions,
    )


class Server:
    def __init__(self, folder, watching=False, **settings):
        self.data, self.camera = folder / "data", folder / "camera"
        self.settings = settings | {"watch": self.camera if watching else None}
        self.port = 0
        self.start()
        self.address = f"http://127.0.0.1:{self.port}"
        self.api = Api(base_url=self.address, timeout=PATIENCE / 1000, trust_env=False)

    def start(self):
        """After `stop`, on the same port."""
        self.app = made_up_app(self.data, **self.settings)
        listener = socket.create_server(("127.0.0.1", self.port))
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.port = listener.getsockname()[1]
        config = uvicorn.Config(self.app, log_config=None, access_log=False, timeout_graceful_shutdown=2)
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([listener],), daemon=True)
        self._thread.start()
        while not self._server.started:
            assert self._thread.is_alive()
            time.sleep(0.01)

    def stop(self):
        self._server.should_exit = True
        self._thread.join()

    def close(self):
        self.api.close()
        self.stop()

    @property
    def accounts(self):
        return Accounts(self.app.state.database)

    def add_accounts(self, **roles):
        """Each name with its role. `api` goes on as an administrator."""
        for name, role in {"script": "administrator", **roles}.items():
            self.accounts.set_password(name, PASSWORD, "test", role)
        self.api.auth = ("script", PASSWORD)

    def register(self, patient, **details):
        """Gives the address of the patient's Photos screen."""
        return f"photos/{self.api.call('POST', '/patients', {'id': patient, **details})['number']}"

    def save_from_camera(self, name, findings=HEALTHY):
        self.camera.mkdir(exist_ok=True)
        (self.camera / name).write_bytes(fundus(findings))

    def exam_of(self, patient):
        (line,) = self.api.listed(patient=patient)
        return self.api.again(line)


def press(control):
    """As slowly as a hand does."""
    control.click(delay=next(_PRESSES))


def press_keys(page, *keys):
    for key in keys:
        page.keyboard.press(key, delay=next(_PRESSES))


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def region(page, name):
    return page.get_by_role("region", name=name, exact=True)


def dialog(page):
    return page.get_by_role("dialog")


def go_to(page, screen):
    press(page.get_by_role("navigation").get_by_role("link", name=screen))


def sign_in(page, name, password=PASSWORD):
    form = page.locator("#sign-in")
    form.get_by_label("Name").fill(name)
    form.get_by_label("Password").fill(password)
    press(button(form, "Sign in"))
    return page


def drop(target, files):
    """`files` maps names to findings, or to bytes."""
    contents = {name: one if isinstance(one, bytes) else fundus(one) for name, one in files.items()}
    target.evaluate(
        """(target, files) => {
            const dataTransfer = new DataTransfer();
            for (const [name, text] of files) {
                dataTransfer.items.add(new File([Uint8Array.from(atob(text), (c) => c.charCodeAt(0))], name));
            }
            target.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
        }""",
        [(name, base64.b64encode(content).decode()) for name, content in contents.items()],
    )


def until(page, condition):
    """Waits for something outside the page, while the page goes on."""
    deadline = time.monotonic() + PATIENCE / 1000
    while not condition():
        assert time.monotonic() < deadline
        page.wait_for_timeout(50)


def cut_next_reply(page, pattern):
    """The server gets the request and acts on it, and the page gets nothing."""

    def cut(route):
        route.fetch()
        route.abort("connectionreset")

    page.route(pattern, cut, times=1)


class LateReply:
    """The server answers the next such request at once, and the page hears of it at `release`."""

    def __init__(self, page, pattern):
        self.page, self.held = page, []
        page.route(pattern, lambda route: self.held.append((route, route.fetch())), times=1)

    def wait(self):
        until(self.page, lambda: self.held)

    def release(self):
        self.wait()
        route, response = self.held[0]
        with self.page.expect_event("requestfinished", lambda request: request == route.request):
            route.fulfill(response=response)
        self.page.evaluate("fetch('icon.svg').then((reply) => reply.text())")  # the page has its turn first


def expect_calm(page):
    """No error is on the screen."""
    expect(page.locator("#problem")).to_be_empty()
    expect(page.locator("#connection")).to_be_empty()

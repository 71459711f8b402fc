"""The ways in which `speed.py` has photos graded. Each gives the seconds that it took."""

import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx2
from common import FUNDUSCOPE, timed

from funduscope.screening.launch import cores

# An installed package starts from its byte code, so each contender may keep its own.
ENVIRONMENT = {
    name: value for name, value in os.environ.items() if name not in ("PYTHONDONTWRITEBYTECODE", "PYTHONPATH")
}
LAYERS = ("microaneurysms", "haemorrhages", "hard_exudates", "soft_exudates", "vessels", "evidence")
READING = 3
"""Seconds that a grader spends on one exam before going on to the next."""
_FROM_PYTHON = """
import sys, funduscope
photos = sys.argv[1:]
list(funduscope.Screener().grade_many(photos)) if len(photos) > 1 else funduscope.grade(photos[0])
"""
_DECODERS = {
    "OpenCV": "import sys, cv2\nfor path in sys.argv[1:]: cv2.imread(path)",
    "Pillow": "import sys, PIL.Image\nfor path in sys.argv[1:]: PIL.Image.open(path).load()",
}


class Peer:
    """fastdrs, at the faster of two batch sizes."""

    def __init__(self, python: Path, photos: Sequence[Path]) -> None:
        self.command = [python, Path(__file__).with_name("peer.py")]
        self.batch = 1
        self.grade(photos[:1])
        self.batch = min((1, 8), key=lambda size: timed([*self.command, size, *photos[:24]], ENVIRONMENT))

    def grade(self, photos: Sequence[Path]) -> float:
        return timed([*self.command, self.batch, *photos], ENVIRONMENT)


def decode(library: str, photos: Sequence[Path]) -> float:
    """One process a core, which does nothing else."""
    shares = [[sys.executable, "-c", _DECODERS[library], *photos[n :: cores()]] for n in range(cores())]
    began = time.perf_counter()
    with ThreadPoolExecutor(cores()) as threads:
        list(threads.map(timed, shares))
    return time.perf_counter() - began


class Release:
    """Funduscope as one checkout has it."""

    def __init__(self, checkout: Path, scratch: Path) -> None:
        source = shutil.copytree(checkout / "src", scratch)
        subprocess.run([sys.executable, "-m", "compileall", "-q", source], check=True)
        self.environment = ENVIRONMENT | {"PYTHONPATH": str(source)}

    def command(self, *arguments: object) -> float:
        """`OUT` in an argument stands for an empty folder."""
        with TemporaryDirectory() as out:
            given = [re.sub("^OUT", lambda _: out, str(argument)) for argument in arguments]
            return timed([*FUNDUSCOPE, *given], self.environment)

    def grade(self, photos: Sequence[Path]) -> float:
        return self.command("grade", *photos, "-o", "OUT/results.csv")

    def from_python(self, photos: Sequence[Path]) -> float:
        return timed([sys.executable, "-c", _FROM_PYTHON, *photos], self.environment)

    def over_http(self, photos: Sequence[Path]) -> float:
        """On a server that has answered before, from two clients a core."""
        with self._server() as client, ThreadPoolExecutor(2 * cores()) as clients:
            list(clients.map(lambda photo: _send(client, "/api/grade", photo), [photos[0]] * 2 * cores()))
            began = time.perf_counter()
            list(clients.map(lambda photo: _send(client, "/api/grade", photo), photos))
            return time.perf_counter() - began

    def next_exam(self, photos: Sequence[Path]) -> float:
        """The requests that put the second exam of the review list on screen, with every layer."""
        with self._server() as client:
            for exam in {_send(client, "/api/photos", photo)["exam"]["id"] for photo in photos}:
                client.post(f"/api/exams/{exam}/close").raise_for_status()
            first, second, *_ = client.get("/api/exams?show=review").json()["exams"]
            _open_exam(client, first["id"])
            time.sleep(READING)
            began = time.perf_counter()
            _open_exam(client, second["id"])
            return time.perf_counter() - began

    @contextmanager
    def _server(self) -> Iterator[httpx2.Client]:
        with TemporaryDirectory() as data:
            command = [*FUNDUSCOPE, "serve", "--port", "0", "--data", data]
            with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=self.environment) as server:
                try:
                    address = next(
                        found[0] for line in server.stderr if (found := re.search(r"http://\S+", line))
                    )
                    with httpx2.Client(base_url=address, timeout=120, trust_env=False) as client:
                        yield client
                finally:
                    server.terminate()


def _send(client: httpx2.Client, address: str, photo: Path) -> dict:
    return client.post(address, files={"photo": (photo.name, photo.read_bytes())}).raise_for_status().json()


def _open_exam(client: httpx2.Client, exam: int) -> None:
    photo = client.get(f"/api/exams/{exam}").json()["photos"][0]["id"]
    for part in ("picture", *(f"layers/{layer}.png" for layer in LAYERS)):
        client.get(f"/api/photos/{photo}/{part}").raise_for_status()

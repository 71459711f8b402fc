"""A server whose networks are made up: each photo carries its own findings and tags."""

import datetime
import io
import itertools
import json
from contextlib import contextmanager
from functools import cache
from unittest.mock import patch

import pytest
from fastapi.testclient import TestClient
from made_up import HEALTHY
from PIL import Image

from funduscope.domain.findings import Findings
from funduscope.domain.tags import Tags
from funduscope.imaging.read import read_photo
from funduscope.imaging.write import as_jpeg, as_png
from funduscope.inference.model_file import ModelFile
from funduscope.inference.networks import Examined
from funduscope.server.app import Settings, create_app

LAYERS = ("microaneurysms", "haemorrhages", "hard_exudates", "soft_exudates", "vessels", "disc", "evidence")
_numbers = itertools.count()
bundled_model = cache(ModelFile.open)


def fundus(findings=HEALTHY, tags=None, picture=None):
    """A JPEG unlike any other, in which `MadeUpPool` finds these findings and tags (see `made_up`)."""
    said = [findings.model_dump(mode="json"), (tags or Tags()).model_dump(mode="json"), next(_numbers)]
    stream = io.BytesIO()
    (picture or Image.new("RGB", (96, 72), (170, 80, 40))).save(stream, "JPEG", comment=json.dumps(said))
    return stream.getvalue()


class MadeUpPool:
    """Any file that `fundus` did not make is unreadable."""

    size = 1

    def __init__(self):
        self.label = bundled_model(None).card.label
        self.drawn = []

    def examine(self, source, maps=False):
        try:
            findings, tags, _ = json.loads(Image.open(io.BytesIO(source)).info["comment"])
            pixels = read_photo(source).pixels
        except Exception:
            return Examined(Findings.unreadable("The file is damaged or no picture.", self.label))
        pictures = {}
        if maps:
            self.drawn.append(source)
            pictures = {f"{name}.png": as_png(0 * pixels[..., 0]) for name in LAYERS}
            pictures["overlay.jpg"] = as_jpeg(pixels)
        return Examined(Findings(**findings | {"model": self.label}), Tags(**tags), pictures=pictures)

    def overlay(self, source, frame, longest):
        return as_jpeg(255 - read_photo(source).pixels)

    def close(self):
        pass


def made_up_app(data, pool=None, **settings):
    """Nothing is drawn for a second look or for blind grading, unless the settings say so."""
    with patch.object(ModelFile, "open", bundled_model):
        return create_app(Settings(data, **{"second_look": 0, "blind": 0} | settings), pool or MadeUpPool())


class Client(TestClient):
    """Each method fails unless the reply has the given status, or any successful one."""

    @property
    def clinic(self):
        return self.app.state.clinic

    def call(self, method, path, body=None, /, status=None, **options):
        reply = self.request(method, f"/api{path}", json=body, **options)
        assert reply.status_code == status if status else reply.is_success, (reply.status_code, reply.text)
        return reply.json() if reply.content and "json" in reply.headers["content-type"] else reply.content

    def read(self, path, /, status=None, **parameters):
        return self.call("GET", path, status=status, params=parameters or None)

    def upload(self, name, content=None, /, status=None, **fields):
        """Gives the receipt. Without content, the photo is healthy."""
        files = {"photo": (name, fundus() if content is None else content)}
        return self.call(
            "POST", "/photos", status=status, files=files, data={k: str(v) for k, v in fields.items()}
        )

    def screen(self, patient, left=HEALTHY, right=HEALTHY, **fields):
        """Upload both eyes and finish. Gives the exam."""
        self.upload(f"{patient}_left.jpg", fundus(left), **fields)
        exam = self.upload(f"{patient}_right.jpg", fundus(right), **fields)["exam"]
        return self.act(exam, "close")

    def act(self, exam, action, /, status=None, **body):
        return self.call("POST", f"/exams/{exam['id']}/{action}", body, status=status)

    def sign(self, exam, /, status=None, **body):
        return self.act(exam, "sign", status=status, **{"grader": "Grader A"} | body)

    def again(self, exam):
        return self.read(f"/exams/{exam['id']}")

    def listed(self, show="all", **parameters):
        return self.read("/exams", show=show, **parameters)["exams"]

    def decisions(self):
        """Each exam's patient and decision, the oldest first."""
        return [(line["patient"], line["decision"]) for line in reversed(self.listed(newest=True))]

    def audit(self):
        """The actions in the audit trail, without this reading of it."""
        return [line.split(",")[3] for line in self.read("/export/audit.csv").decode().splitlines()[1:-1]]


@contextmanager
def made_up_clinic(data, pool=None, **settings):
    with Client(made_up_app(data, pool, **settings), base_url="http://localhost") as client:
        yield client


@pytest.fixture
def client(tmp_path):
    with made_up_clinic(tmp_path / "data") as client:
        yield client


def days_ago(days):
    return datetime.date.today() - datetime.timedelta(days)


def flags_of(exam):
    return {flag["code"] for flag in exam["assessment"]["flags"]}

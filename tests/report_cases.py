"""Exams with made-up findings, and their reports as text."""

import datetime
import html
import io
import re

import numpy as np
from helpers import encoded
from made_up import seen
from pypdf import PdfReader

from funduscope.domain.exam import Exam
from funduscope.domain.patient import Patient, PatientId, Person
from funduscope.domain.photo import FiledPhoto, Filing
from funduscope.referral.assess import assess
from funduscope.referral.policy import load_policy
from funduscope.reports.compose import compose
from funduscope.reports.formats import load_format
from funduscope.reports.report import Signature

DAY = datetime.date(2026, 3, 4)
JPEG = encoded(np.full((60, 90, 3), (170, 80, 40), np.uint8))
OUTLINED = encoded(np.full((60, 90, 3), (0, 255, 255), np.uint8))
POLICY = load_policy()
_RISKS = {None: "unknown", 0: "low", 1: "low", 2: "referable", 3: "referable", 4: "urgent"}


def shot(eye, grade=0, edema=0, *, risk=None, other=(), limits=(), frame=0, **fields):
    """A filed photo. No grade means ungradable."""
    risk = risk or _RISKS[grade]
    chance = {"low": 0.02, "unknown": 0.02, "borderline": 0.2}.get(risk, 0.9)
    if grade is None:
        findings = seen(0, risk, edema, chance, None, status="ungradable", cause="blur")
    else:
        findings = seen(grade, risk, edema, chance, other, limits=limits)
    return FiledPhoto(findings=findings.replace(frame=frame), filing=Filing(eye=eye, date=DAY), **fields)


def patient(id="17", name="Zoë Иванова", language=None, issuer="", **details):
    return Patient(id=PatientId(id=id, issuer=issuer), person=Person(name=name, **details), language=language)


def assessed(*photos, policy=POLICY, **fields):
    """Without photos, of two healthy eyes."""
    photos = photos or (shot("right"), shot("left"))
    return assess(Exam(**{"patient": patient(), "date": DAY, "photos": photos} | fields), policy)


def signed(version=1, grader="A. Grader", note=""):
    time = datetime.datetime(2026, 3, 5, 9, 30, tzinfo=datetime.UTC)
    return Signature(grader=grader, time=time, version=version, note=note)


def report_of(assessment=None, **options):
    usual = {"key": "key", "original": lambda photo: JPEG, "overlay": lambda *_: OUTLINED}
    return compose(assessment or assessed(), **usual | options)


def text_of(report, letter="both"):
    """What a browser shows."""
    page = load_format("html").write(report, letter).decode().partition("<body>")[2]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page)).split())


def sheets_of(pdf):
    return [" ".join(page.extract_text().split()) for page in PdfReader(io.BytesIO(pdf)).pages]

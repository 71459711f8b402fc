"""A batch, the server and an evaluation give the same photos the same decisions, in any order."""

import datetime
import hashlib
import itertools
from dataclasses import replace
from unittest.mock import patch

import pytest
from clinic_helpers import MadeUpPool, bundled_model, fundus, made_up_clinic
from hypothesis import example, given, settings
from hypothesis import strategies as st
from made_up import (
    BLURRED,
    BLURRED_WITH_DISEASE,
    BORDERLINE,
    DISC_CENTRED,
    HEALTHY,
    LAST_YEAR,
    MILD,
    MODERATE,
    PROLIFERATIVE,
    seen,
    tagged,
)

import funduscope
from funduscope.clinic.intake import Submission, take_in
from funduscope.evaluation.predictions import predict
from funduscope.evaluation.units import gather_by

FINDINGS = st.just(HEALTHY) | st.sampled_from(
    [
        MILD,
        BORDERLINE,
        MODERATE,
        PROLIFERATIVE,
        BLURRED,
        BLURRED_WITH_DISEASE,
        DISC_CENTRED,
        seen(0, "low", other=("laser",)),
    ]
)
PLACES = st.sampled_from(["", "north/", "2024-03-04/"])
DAYS = st.sampled_from([None, LAST_YEAR, datetime.date(1900, 1, 1)])
NAMES = st.sampled_from(["ab#_OS", "AB#_OD", "ab#_2_OS", "Copy of ab#_OD", "ab#", "c#_OS", "DSC_#_L"])
_numbers = itertools.count(1000)


@st.composite
def days_of_photos(draw):
    """One or two visits with both eyes, and a few more photos, in any order."""
    people = draw(st.sampled_from([[None, "Ann"], ["Ann", "Bob"]]))
    tags = st.builds(tagged, day=DAYS, name=st.sampled_from(people))
    photos = draw(st.lists(st.tuples(PLACES, NAMES, tags, FINDINGS), max_size=3))
    for place, of_visit in draw(st.lists(st.tuples(PLACES, tags), min_size=1, max_size=2)):
        photos += [(place, name, of_visit, draw(FINDINGS)) for name in ("ab#_OS", "ab#_OD")]
    return draw(st.permutations(photos))


class FromFiles(MadeUpPool):
    def examine(self, source, maps=False):
        content = source.read_bytes()
        return replace(super().examine(content), sha256=hashlib.sha256(content).hexdigest())


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with (
        made_up_clinic(tmp_path_factory.mktemp("clinic")) as client,
        patch("funduscope.screening.batch.open_pool", lambda *_, **__: FromFiles()),
    ):
        yield client


def write(folder, photos):
    """The files, in the order given, under ids that no other example has."""
    number, files = next(_numbers), []
    for index, (place, name, tags, findings) in enumerate(photos):
        files.append(folder / f"{place}{name.replace('#', str(number))} ({index}).jpg")
        files[-1].parent.mkdir(exist_ok=True)
        files[-1].write_bytes(fundus(findings, tags))
    return files


def by_batch(folder):
    """Each file's exam, as its files, its decision and its due date."""
    rows = funduscope.screen(folder, model=bundled_model(None)).patients.to_dict("records")
    return {frozenset(row["path"].split("; ")): (row["decision"], row["due"]) for row in rows}


def by_server(server, folder, files):
    exams = {}
    for file in files:
        submission = Submission(file.relative_to(folder).as_posix())
        receipt = take_in(server.clinic, file.read_bytes(), submission, "watched folder")
        exams.setdefault(receipt.exam.id, set()).add(str(file))
    for number in exams:
        server.act({"id": number}, "close")
    assessed = {
        frozenset(paths): server.again({"id": number})["assessment"] for number, paths in exams.items()
    }
    return {paths: (one["decision"], one["due"]) for paths, one in assessed.items()}


def by_evaluation(folder, files):
    """Only of exams with both eyes, since an eye that a set lacks is not held against its patient."""
    lines = [f"{file.relative_to(folder)},2" for file in reversed(files)]
    (folder / "labels.csv").write_text("\n".join(["image,grade", *lines]))
    examples = funduscope.load_dataset(folder / "labels.csv").examples
    rows = gather_by(predict(examples, funduscope.Screener(bundled_model(None))), "patient")
    both = rows[rows["eyes"] == 2]
    return {frozenset(row.path.split("; ")): row.decision for row in both.itertuples()}


@settings(max_examples=40)
@given(days_of_photos())
@example(
    [("", "ab#_OD", tagged(), HEALTHY), *[("", "ab#_OS", tagged(), one) for one in (HEALTHY, *[BLURRED] * 3)]]
)
def test_all_three_agree(server, tmp_path_factory, photos):
    folder = tmp_path_factory.mktemp("photos")
    files = write(folder, photos)
    batch = by_batch(folder)
    assert by_server(server, folder, files) == batch
    assert by_evaluation(folder, files).items() <= {paths: one[0] for paths, one in batch.items()}.items()


def test_a_photo_without_a_name_clears_neither_holder_of_an_id(server, tmp_path):
    """Which exam holds it can differ, since the server filed it before it knew of the second."""
    photos = [("ab#_OS", "Ann"), ("ab#_OD", None), ("ab#_OS", "Bob")]
    files = write(tmp_path, [("", file, tagged(name=name), HEALTHY) for file, name in photos])
    decided = [*by_batch(tmp_path).values(), *by_server(server, tmp_path, files).values()]
    assert {decision for decision, _ in decided} == {"refer"}

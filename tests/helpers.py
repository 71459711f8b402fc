"""Inputs that the tests build."""

import csv
import io
import re
import subprocess
import sys
from contextlib import contextmanager

import cv2
import numpy as np
from PIL import Image
from pydicom import Dataset, FileMetaDataset, uid
from typer.testing import CliRunner

from funduscope.cli import app
from funduscope.inference.model_file import BUNDLED

DEMO = BUNDLED / "demo.jpg"
COMMAND = [sys.executable, "-m", "funduscope"]


def run(*arguments, **options):
    """The command in a process of its own."""
    return subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=600, **options
    )


def invoke(*arguments, status=0):
    """The command in this process, which saves importing torch again."""
    outcome = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert outcome.exit_code == status, outcome.output
    return outcome.output


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def encoded(picture, format="JPEG", **options):
    stream = io.BytesIO()
    (picture if isinstance(picture, Image.Image) else Image.fromarray(picture)).save(
        stream, format, **options
    )
    return stream.getvalue()


def variant(photo, number):
    """The same photo, as a file with other bytes."""
    return encoded(photo, quality=92, comment=str(number))


def drawn_eye(seed, grade=0, side=160):
    """Vessels of its own, and more bright spots the higher its grade."""
    random = np.random.default_rng(seed)
    picture = np.full((side, side, 3), (170, 80, 40), np.uint8)
    for _ in range(14):
        points = random.uniform(0, side, 2) + random.normal(0, side / 8, (8, 2)).cumsum(0)
        cv2.polylines(picture, [points.astype(np.int32)], False, (120, 45, 25), 2)
    for centre in random.integers(side // 5, 4 * side // 5, (7 * grade, 2)).tolist():
        cv2.circle(picture, centre, side // 28, (250, 230, 110), -1)
    return cv2.copyTo(
        picture, cv2.circle(np.zeros((side, side), np.uint8), (side // 2,) * 2, side // 2 - 3, 1, -1)
    )


def write_set(folder, patients, seed=0):
    lines = ["image,patient,eye,grade,edema,site"]
    for patient in range(patients):
        for index, eye in enumerate(("left", "right")):
            grade = patient % 5
            Image.fromarray(drawn_eye([seed, patient, index], grade)).save(folder / f"{patient}_{eye}.png")
            lines.append(f"{patient}_{eye}.png,{patient},{eye},{grade},{2 * (grade > 2)},{'ab'[patient % 2]}")
    (folder / "labels.csv").write_text("\n".join(lines))
    return folder / "labels.csv"


def dicom(pixels, bits=8, colours="RGB", **tags):
    file = Dataset()
    file.file_meta = FileMetaDataset()
    file.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    file.SOPClassUID, file.SOPInstanceUID = uid.OphthalmicPhotography8BitImageStorage, uid.generate_uid()
    file.SpecificCharacterSet = "ISO_IR 192"
    file.set_pixel_data(pixels, colours, bits)
    file.update(tags)
    return file


def saved(file):
    stream = io.BytesIO()
    file.save_as(stream, enforce_file_format=True)
    return stream.getvalue()


@contextmanager
def serving(data, *options):
    """A real server on a free loopback port; gives its address and its process."""
    command = [*COMMAND, "serve", "--port", "0", "--workers", "1", "--data", data, *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        try:
            yield re.search(r"https?://\S+", process.stdout.readline())[0], process
        finally:
            process.kill()

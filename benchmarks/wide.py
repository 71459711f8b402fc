"""Other formats and commands, as whole processes: python benchmarks/wide.py SAMPLE"""

import io
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from common import FUNDUSCOPE, distinct_copies, table, timed
from PIL import Image
from pydicom import Dataset, FileMetaDataset, uid

PHOTOS = 20


def saved_as(photo: Path, kind: str) -> bytes:
    stream = io.BytesIO()
    if kind == "DICOM":
        file = Dataset()
        file.file_meta = FileMetaDataset()
        file.SOPClassUID = uid.OphthalmicPhotography8BitImageStorage
        file.set_pixel_data(np.asarray(Image.open(photo)), "RGB", 8)
        file.save_as(stream, enforce_file_format=True)
    else:
        Image.open(photo).save(stream, kind, **({"compress_level": 1} if kind == "PNG" else {}))
    return stream.getvalue()


def works(sample: Path, scratch: Path) -> Iterator[tuple[str, int, list[object]]]:
    photos, out = sorted(sample.glob("*.jpg")), scratch / "out"
    jpegs = distinct_copies([photo.read_bytes() for photo in photos], PHOTOS, scratch / "jpeg")
    yield "`grade`, JPEG", PHOTOS, ["grade", *jpegs]
    for kind in ("PNG", "TIFF", "DICOM"):
        yield (
            f"`grade`, {kind}",
            PHOTOS,
            ["grade", *distinct_copies([saved_as(photos[0], kind)], PHOTOS, scratch / kind, f".{kind}")],
        )
    yield "`grade --maps`", 1, ["grade", jpegs[0], "--maps", out]
    yield "`grade --maps`", PHOTOS, ["grade", *jpegs, "--maps", out]
    yield "`report`, PDF", PHOTOS, ["report", *jpegs, "--format", "pdf", "-o", out]
    yield "`evaluate`", len(photos), ["evaluate", sample, "-o", out]
    yield "`audit`", len(photos), ["audit", sample]
    yield "`enhance`, retinonet", len(photos), ["enhance", sample, "--pipeline", "retinonet", "-o", out]


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        runs = (
            [name, count, f"{timed([*FUNDUSCOPE, *arguments]):.1f}"]
            for name, count, arguments in works(Path(sys.argv[1]), Path(folder))
        )
        table(["Command", "Photos of 12 MP", "Seconds"], runs)

"""Photos by C-STORE, against uploads and under kills: python benchmarks/cstore.py PHOTOS [COUNT]

The camera is DCMTK's storescu.
"""

import hashlib
import io
import os
import random
import re
import shutil
import statistics
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx2
import pydicom
from common import FUNDUSCOPE, table, timed
from PIL import Image
from pydicom import uid
from pydicom.encaps import encapsulate

from funduscope.clinic.store.database import Database
from funduscope.clinic.store.photos import original

KILLS, ROUNDS = 5, 5
# pynetdicom puts a script of the same name beside the interpreter.
_FOLDERS = [folder for folder in os.get_exec_path() if Path(folder) != Path(sys.executable).parent]
STORESCU = shutil.which("storescu", path=os.pathsep.join(_FOLDERS))


@dataclass(frozen=True)
class Server:
    process: subprocess.Popen[str]
    client: httpx2.Client
    port: str

    def storescu(self, files: Sequence[Path]) -> list[object]:
        return [STORESCU, "-v", "-R", "-xy", "-aec", "FUNDUSCOPE", "127.0.0.1", self.port, *files]


@contextmanager
def serving(data: Path) -> Iterator[Server]:
    command = [*FUNDUSCOPE, "serve", "--port", "0", "--dicom-port", "0", "--data", data]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = re.search(r"http://\S+", process.stderr.readline())[0]
            port = re.search(r"port (\d+)", process.stderr.readline())[1]
            with httpx2.Client(base_url=address, timeout=120, trust_env=False) as client:
                client.get("/api/status").raise_for_status()
                yield Server(process, client, port)
        finally:
            process.kill()


def write_photos(originals: Sequence[Path], count: int, folder: Path) -> list[Path]:
    """As a camera stores them: its JPEG inside DICOM, two eyes a patient. Each is named by its UID."""
    files = []
    for number in range(count):
        jpeg, photo = originals[number % len(originals)], pydicom.Dataset()
        photo.file_meta = pydicom.FileMetaDataset()
        photo.file_meta.TransferSyntaxUID = uid.JPEGBaseline8Bit
        photo.SOPClassUID, photo.SOPInstanceUID = (
            uid.OphthalmicPhotography8BitImageStorage,
            uid.generate_uid(),
        )
        photo.PatientID, photo.ImageLaterality = f"P{number // 2 + 1}", "LR"[number % 2]
        with Image.open(jpeg) as picture:
            photo.Columns, photo.Rows = picture.size
        photo.SamplesPerPixel, photo.PlanarConfiguration, photo.PhotometricInterpretation = (
            3,
            0,
            "YBR_FULL_422",
        )
        photo.BitsAllocated, photo.BitsStored, photo.HighBit, photo.PixelRepresentation = 8, 8, 7, 0
        photo.PixelData = encapsulate([jpeg.read_bytes()])
        files.append(folder / f"{photo.SOPInstanceUID}.dcm")
        photo.save_as(files[-1], enforce_file_format=True)
    return files


def upload(server: Server, files: Sequence[Path]) -> float:
    began = time.perf_counter()
    for file in files:
        server.client.post(
            "/api/photos", files={"photo": ("photo.dcm", file.read_bytes())}
        ).raise_for_status()
    return time.perf_counter() - began


def rates(files: Sequence[Path], scratch: Path) -> list[list[str]]:
    """The same photos, one after another, to two servers. They take turns, so that both meet one load."""
    with serving(scratch / "uploaded") as first, serving(scratch / "stored") as second:
        upload(first, files[-1:])
        timed(second.storescu(files[-1:]))
        files = files[:-1]
        shares = [files[start::ROUNDS] for start in range(ROUNDS)]
        seconds = [(upload(first, share), timed(second.storescu(share))) for share in shares]
        for server in (first, second):  # a header line, and the photo that warmed it up
            assert server.client.get("/api/export/photos.csv").text.count("\n") == len(files) + 2
    ratios = [uploading / storing for uploading, storing in seconds]
    uploading, storing = map(sum, zip(*seconds, strict=True))
    spread = f"{min(ratios):.0%} to {max(ratios):.0%} in {ROUNDS} rounds"
    return [
        [f"Uploads, {len(files)} photos", f"{len(files) / uploading:.1f} a second"],
        ["C-STORE, the same photos", f"{len(files) / storing:.1f} a second"],
        ["C-STORE against uploads", f"{uploading / storing:.0%} ({spread})"],
    ]


def send(server: Server, files: Sequence[Path], kill_after: int | None, draw: random.Random) -> int:
    """Returns how many were acknowledged. The kill falls anywhere within the photo that follows."""
    acknowledged, began = 0, time.perf_counter()
    with subprocess.Popen(
        server.storescu(files), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as camera:
        for line in camera.stdout:
            if "Received Store Response" in line:
                assert "(Success)" in line, line
                acknowledged += 1
                if acknowledged == kill_after:
                    time.sleep(draw.random() * (time.perf_counter() - began) / acknowledged)
                    server.process.kill()
    return acknowledged


def identity(content: bytes) -> tuple[str, str]:
    photo = pydicom.dcmread(io.BytesIO(content))
    return photo.SOPInstanceUID, hashlib.sha256(photo.PixelData).hexdigest()


def under_kills(files: Sequence[Path], data: Path) -> list[list[str]]:
    """Like a real camera, this one never sends a photo again once it is acknowledged."""
    done, kills, draw = 0, 0, random.Random(0)
    while done < len(files):
        kill_after = len(files) // (KILLS + 1) if kills < KILLS else None
        with serving(data) as server:
            acknowledged = send(server, files[done:], kill_after, draw)
        assert acknowledged, "the server takes nothing"
        done += acknowledged
        kills += done < len(files)
    with closing(Database(data)) as database:
        db = database.connection
        stored = Counter(identity(original(db, number)) for (number,) in db.execute("SELECT id FROM photos"))
    sent = Counter(identity(file.read_bytes()) for file in files)
    lost, doubled = (sent - stored).total(), (stored - sent).total()
    return [
        [f"{len(files):,} photos, {kills} kills of the server", f"{lost} lost or changed, {doubled} doubled"]
    ]


def main(photos: Path, count: int, scratch: Path) -> None:
    files = write_photos(sorted(photos.glob("*.jp*g")), count, scratch)
    size = statistics.mean(file.stat().st_size for file in files) / 1e6
    rows = [*under_kills(files, scratch / "killed"), *rates(files[: count // 5 + 1], scratch)]
    table([f"Photos of {size:.1f} MB", "Result"], rows)


if __name__ == "__main__":
    if not STORESCU:
        sys.exit("This needs DCMTK's storescu.")
    with TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 1000, Path(folder))

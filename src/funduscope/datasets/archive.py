"""A set that comes as one zip file, as a clinic's export does."""

import atexit
import shutil
import tempfile
import zipfile
import zlib
from pathlib import Path

from funduscope.errors import DatasetError


def unpacked(archive: Path) -> Path:
    """A private folder with the archive's files, named after it, which is removed when the program ends."""
    scratch = tempfile.mkdtemp(prefix="funduscope-")
    atexit.register(shutil.rmtree, scratch, ignore_errors=True)
    folder = Path(scratch, archive.stem)
    try:
        with zipfile.ZipFile(archive) as file:
            if sum(member.file_size for member in file.infolist()) > shutil.disk_usage(scratch).free / 2:
                raise DatasetError(f"{archive} is too large for the temporary folder; unpack it yourself.")
            folder.mkdir()
            file.extractall(folder)
    except (OSError, RuntimeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise DatasetError(f"{archive} cannot be unpacked: {error}.") from error
    inside = [path for path in folder.iterdir() if path.name != "__MACOSX"]
    return inside[0] if len(inside) == 1 and inside[0].is_dir() else folder

"""Serving the page's own files. They hold no patient's data, so they need no sign-in."""

from pathlib import Path

from fastapi import APIRouter
from fastapi.responses import FileResponse

_FOLDER = Path(__file__).parent / "page"
# Not from `mimetypes`: it reads Windows' registry, which may call a script plain text.
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}

ASSETS = {"/": _FOLDER / "index.html"} | {
    f"/{file.relative_to(_FOLDER).as_posix()}": file
    for file in _FOLDER.rglob("*")
    if file.suffix in _MEDIA_TYPES
}
"""Each file by its address."""

router = APIRouter(include_in_schema=False)


def _add_route(address: str, file: Path) -> None:
    @router.api_route(address, methods=["GET", "HEAD"])
    async def asset() -> FileResponse:
        return FileResponse(file, media_type=_MEDIA_TYPES[file.suffix])


for _address, _file in ASSETS.items():
    _add_route(_address, _file)

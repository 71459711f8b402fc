"""From what a table calls a photo to its file."""

import operator
import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import takewhile
from pathlib import Path, PurePosixPath

from funduscope.datasets.table import Row
from funduscope.datasets.walk import walk
from funduscope.imaging.formats import EXTENSIONS


def _fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def _key(name: str) -> str:
    """A name without what tables lose: its extension, its case, and a number's leading zeros."""
    path = PurePosixPath(_fold(name))
    stem = path.stem if path.suffix in EXTENSIONS else path.name
    stem = stem.removesuffix(".0")
    return stem.lstrip("0") if stem.isdigit() else stem


def _photos_in(folder: Path) -> Iterator[Path]:
    yield from (path for path in folder.glob("*") if path.suffix.lower() in EXTENSIONS)


class Locator:
    """Finds photos under `root`, or among `files`. Of files with one name, those in `prefer` win.

    Without a root, only `files` are looked at, and they need not exist.
    """

    def __init__(self, root: Path | None, prefer: str = "", files: Iterable[Path] | None = None) -> None:
        self.root, self.prefer, self.files = root, prefer, files
        self._elsewhere: dict[Path, Locator] = {}

    @cached_property
    def _by_key(self) -> dict[str, list[Path]]:
        index = defaultdict(list)
        for path in walk(self.root) if self.root and self.files is None else self.files or ():
            if self.files is not None or path.suffix.lower() in EXTENSIONS:
                index[_key(path.name)].append(path)
        return index

    def find(self, row: Row, loosely: bool = False) -> Path | None:
        """Folders that the row names must hold the file, unless `loosely`: then the nearest match
        is taken.
        """
        named = PurePosixPath(row.get("image").replace("\\", "/"))
        if not named.name:
            raise row.error("it has labels but names no image.")
        if self.root and os.path.isfile(self.root / named):  # noqa: PTH113  (is_file raises on long names)
            return self.root / named
        if self.root and self.files is None and (named.is_absolute() or ".." in named.parts):
            folder = self.root / named.parent
            if os.path.isdir(folder):  # noqa: PTH112  (as above)
                beside = self._elsewhere.setdefault(folder, Locator(folder, files=_photos_in(folder)))
                return beside.find(replace(row, cells={"image": named.name}))
        folders = [_fold(part) for part in named.parent.parts if part not in ("/", "..")]

        def rank(path: Path) -> tuple[int, bool, bool, bool]:
            above = [_fold(part) for part in path.parent.parts]
            shared = sum(takewhile(bool, map(operator.eq, reversed(folders), reversed(above))))
            inside = os.path.relpath(path.parent, self.root or ".").lower()
            name = _fold(named.name)
            return shared, self.prefer in inside, name == _fold(path.name), name == _fold(path.stem)

        ranks = {path: rank(path) for path in self._by_key.get(_key(named.name), [])}
        top = max(ranks.values(), default=None)
        best = [path for path in ranks if ranks[path] == top]
        # A path from another machine can only match in its last folders.
        foreign = named.is_absolute() or ":" in str(named)
        if top is None or top[0] < (0 if loosely else min(1, len(folders)) if foreign else len(folders)):
            return None
        if len(best) > 1:
            raise row.error(
                f"{row.get('image')!r} could be {best[0]} or {best[1]}; give its folder and extension."
            )
        return best[0]

"""A set whose labels are the names of its folders."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from funduscope.datasets.description import DESCRIPTION
from funduscope.datasets.labels import GRADES, SPLITS, grade_meanings, word_of
from funduscope.datasets.table import Row, cell_text, normal
from funduscope.datasets.walk import walk
from funduscope.domain.scales import Scale
from funduscope.errors import DatasetError
from funduscope.imaging.formats import EXTENSIONS


def class_folder_rows(root: Path) -> Iterator[Row]:
    """Photos under `GRADE/` or `SPLIT/GRADE/`."""
    for file in walk(root):
        folders = list(file.relative_to(root).parts)
        hidden = any(part.startswith((".", "__MACOSX")) for part in folders)
        if hidden or file.suffix.lower() not in EXTENSIONS:
            continue
        split = folders.pop(0) if normal(folders[0]) in SPLITS else ""
        if len(folders) < 2:
            raise DatasetError(f"{file} lies in no class folder, and {root} holds no label table.")
        image, label = file.relative_to(root).as_posix(), cell_text(folders[0])
        yield Row(root, 0, {"image": image, "grade": label, "split": split, "class_folder": folders[0]})


def refuse_unknown_folders(rows: Sequence[Row], scale: Scale) -> None:
    """The message gives the lines that would explain the folders, with a guess where a name has words."""
    meanings, names = grade_meanings(scale), list(dict.fromkeys(row.get("grade") for row in rows))
    if unknown := [name for name in names if word_of(name, meanings) is None]:
        guesses = [GRADES.get(normal(re.sub(r"^\W*\d+", "", name))) for name in names]
        entries = ", ".join(
            f"{json.dumps(name, ensure_ascii=False)} = {'?' if grade is None else grade}"
            for name, grade in zip(names, guesses, strict=True)
        )
        raise DatasetError(
            f"The folder {unknown[0]!r} is no grade on the scale {scale!r}. Say what the folders mean "
            f"in {rows[0].file / DESCRIPTION}, with a line such as: grades = {{{entries}}}"
        )

"""Open whatever a user calls a data set."""

import os
from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias, get_args

import pandas as pd

from funduscope.datasets import labels
from funduscope.datasets.archive import unpacked
from funduscope.datasets.class_folders import class_folder_rows, refuse_unknown_folders
from funduscope.datasets.dataset import Dataset, Example
from funduscope.datasets.description import (
    DESCRIPTION,
    Description,
    implied_scale,
    read_description,
    refuse_zero_and_one,
)
from funduscope.datasets.doubtful_ids import notes_on_doubtful_ids, with_doubtful_ids
from funduscope.datasets.layouts import LAYOUTS, TERMS, Layout, Part, own_columns
from funduscope.datasets.locate import Locator
from funduscope.datasets.masks import IDRID_LESIONS, LESIONS, Half, idrid_lesions
from funduscope.datasets.names import parse_name
from funduscope.datasets.table import TABLES, Row, first_text, frame_table, is_table, normal, read_table
from funduscope.datasets.walk import walk
from funduscope.domain.scales import OTHER_FINDINGS, OtherFinding, Scale, parse_scale
from funduscope.errors import DatasetError, UsageError
from funduscope.imaging.formats import EXTENSIONS

DatasetSource: TypeAlias = str | os.PathLike[str] | pd.DataFrame | Dataset
_LABEL_COLUMNS = {"grade", "grade_range", *OTHER_FINDINGS}


def listed(sources: object) -> list[DatasetSource]:
    """One source or several, as a list."""
    kinds = str, os.PathLike, pd.DataFrame, Dataset
    given = list(sources) if isinstance(sources, Iterable) and not isinstance(sources, kinds) else [sources]
    for source in given:
        if not isinstance(source, kinds):
            raise UsageError(f"Give paths or DataFrames, not {type(source).__name__}.")
    return given


def names_a_set(path: Path) -> bool:
    """Whether it can only be a labelled set. A folder may just hold photos."""
    return path.is_file() and (is_table(path) or path.suffix.lower() in (".toml", ".zip"))


def load_datasets(sources: Sequence[DatasetSource]) -> list[Dataset]:
    """Several sets, each under a name of its own, so that their patients never merge."""
    datasets: list[Dataset] = []
    for dataset in (one for source in sources for one in _taken_apart(load_dataset(source))):
        if any(dataset.name == earlier.name for earlier in datasets):
            name = f"{dataset.name}-{len(datasets) + 1}"
            examples = tuple(replace(example, dataset=name) for example in dataset.examples)
            dataset = replace(dataset, name=name, examples=examples)
        datasets.append(dataset)
    return datasets


def _taken_apart(dataset: Dataset) -> list[Dataset]:
    """The sets of a run's `split.csv`. The first keeps what is said of the table."""
    sets = defaultdict(list)
    for example in dataset.examples:
        sets[example.dataset].append(example)
    if len(sets) < 2:
        return [dataset]
    first, *others = (Dataset(name, tuple(ones), dataset.scale, dataset.terms) for name, ones in sets.items())
    return [replace(dataset, name=first.name, examples=first.examples), *others]


def load_dataset(source: DatasetSource, scale: str | None = None, *, need_photos: bool = True) -> Dataset:
    """Read a labelled set.

    Args:
        source: A label table, a folder that holds one, a folder of class folders, a public set as
            downloaded, a zip of one of these, a `dataset.toml`, or a DataFrame whose paths count from
            the working folder.
        scale: What the grades mean. By default what `dataset.toml` or the labels say, else ICDR.
        need_photos: If false, a table stands even where none of its photos is at hand.
    """
    if isinstance(source, Dataset):
        return source
    if isinstance(source, pd.DataFrame):
        name, description, layout = "table", Description(), None
        parts = [Part(own_columns(frame_table(source).rows), Path())]
    else:
        path, description = _described(Path(source))
        name = (path if path.is_dir() else path.parent).resolve().name
        if path.name == IDRID_LESIONS:
            return _idrid_lesions(path)
        layout, parts = _find_parts(path)
    parts = [replace(part, rows=list(map(description.translate, part.rows))) for part in parts]
    rows = [row for part in parts for row in part.rows]
    stated = _parsed(scale) if scale else description.scale
    known = stated or (layout and layout.scale) or implied_scale(rows)
    if rows and "class_folder" in rows[0].cells:
        refuse_unknown_folders(rows, known or "icdr")
    dataset = _assemble(name, parts, known or "icdr", need_photos)
    if not known:
        refuse_zero_and_one(rows)
    terms = description.terms or TERMS.get(layout.name if layout else normal(name).split("_")[0])
    return replace(dataset, terms=terms or Dataset.terms)


def _parsed(scale: str) -> Scale:
    try:
        return parse_scale(scale)
    except ValueError as error:
        raise UsageError(f"{error}.") from error


def _described(path: Path) -> tuple[Path, Description]:
    """Where the labels are, and what a `dataset.toml` says of them."""
    if path.suffix.lower() == ".zip" and path.is_file():
        path = unpacked(path)
    file, description = (path if path.is_dir() else path.parent) / DESCRIPTION, Description()
    if path.suffix.lower() == ".toml":
        description = read_description(path)
        path = path.parent / (description.data or "")
    elif file.is_file():
        beside = read_description(file)
        data = file.parent / (beside.data or "")
        if path.is_dir() and beside.data:
            path = data
        if not beside.data or path.resolve() == data.resolve():
            description = beside
    if not path.exists():
        raise DatasetError(f"There is no data set at {path}.")
    return path, description


def _idrid_lesions(folder: Path) -> Dataset:
    examples = (
        Example(photo.path, folder.name, split=half, masks=tuple(map(photo.masks.get, LESIONS)))
        for half in get_args(Half)
        for photo in idrid_lesions(folder, half)
    )
    return Dataset(folder.name, tuple(examples), terms=TERMS["idrid"])


def _find_parts(path: Path) -> tuple[Layout | None, list[Part]]:
    if (path / "benchmark.csv").is_file():
        path /= "benchmark.csv"
    files = [file for file in walk(path) if _may_be_a_table(file)] if path.is_dir() else [path]
    for layout in LAYOUTS:
        if tables := [file for file in files if layout.holds(file)]:
            return layout, layout.read(tables)
    if path.is_dir():
        tables = [file for file in files if file.parent == path and _may_hold_labels(file)]
        if len(tables) > 1:
            raise DatasetError(f"{path} holds several tables; name one, such as {tables[0]}.")
        if not tables:
            return None, [Part(list(class_folder_rows(path)), path)]
        path = tables[0]
    if _is_result(path):
        raise DatasetError(f"{path} holds a model's results, which are no labels.")
    return None, [Part(own_columns(read_table(path).rows), path.parent)]


def _may_be_a_table(file: Path) -> bool:
    """macOS leaves `._labels.csv` beside a table, and Excel `~$labels.xlsx` beside an open one."""
    return file.suffix.lower() in (*TABLES, ".txt") and not file.name.startswith(("._", "~$"))


def _may_hold_labels(file: Path) -> bool:
    return is_table(file) and not _is_result(file)


def _is_result(table: Path) -> bool:
    header = first_text(table).partition("\n")[0]
    return ("p_referable" in header and "decision" in header) or "false_negative_rate" in header


def _assemble(name: str, parts: Sequence[Part], scale: Scale, need_photos: bool) -> Dataset:
    located = [(row, path, part) for part in parts for row, path in _locate(part)]
    at_hand = any(path for _, path, _ in located)
    unclear = labels.unclear_findings([row for row, _, _ in located])
    names_sets = _is_split_of_several_sets([row for row, _, _ in located])
    examples: dict[Path, Example] = {}
    missing = []
    for row, path, part in located:
        if not at_hand and not need_photos:
            path = part.root / row.get("image").replace("\\", "/")
        example = _example(row.get("dataset") if names_sets else name, path or Path(), row, scale, unclear)
        if path is None:
            missing.append(f"{row.file.name}, row {row.number}: {row.get('image')}")
        elif part.has_splits and not example.split:
            raise row.error("its split is empty, though other rows have one.")
        elif examples.setdefault(path, example) != example:
            raise row.error(
                f"{row.get('image')!r} stands in an earlier row with other labels or another split."
            )
    if not examples:
        raise DatasetError(
            f"No photo of the set {name} was found." + (f" The first is {missing[0]}." if missing else "")
        )
    folders = {path.parent for path in examples} if at_hand else set()
    neighbours = (file for folder in folders for file in folder.iterdir() if not file.name.startswith("._"))
    unlisted = (file for file in neighbours if file.suffix.lower() in EXTENSIONS and file not in examples)
    found = list(examples.values())
    return Dataset(
        name,
        with_doubtful_ids(found),
        scale,
        rows_without_file=tuple(dict.fromkeys(missing)),
        files_without_row=tuple(sorted(unlisted)),
        notes=(*_notes(found, unclear), *notes_on_doubtful_ids(found)),
    )


def _is_split_of_several_sets(rows: Sequence[Row]) -> bool:
    """As a run writes it. In other tables, one patient may well have photos under two values of `dataset`."""
    is_a_runs = all(row.get(column) for row in rows for column in ("dataset", "split", "sha256"))
    return is_a_runs and len({row.get("dataset") for row in rows}) > 1


def _notes(examples: Collection[Example], unclear: Mapping[OtherFinding, str]) -> Iterator[str]:
    for finding, text in unclear.items():
        yield f"the column {finding!r} is not used as a label, since {text!r} is neither yes nor no."
    dates = (example.columns.get("date", "") for example in examples if not example.date)
    if unread := [text for text in dates if not labels.is_missing(text)]:
        yield f"{len(unread)} dates are passed over, such as {unread[0]!r}. Write them as 2026-03-04."
    if max(example.edema or 0 for example in examples) == 1:
        yield "edema is never above 1, a risk that is not referable. If 1 means that there is edema, write 2."


def _locate(part: Part) -> list[tuple[Row, Path | None]]:
    if part.rows and not part.rows[0].cells.keys() & _LABEL_COLUMNS:
        raise DatasetError(f"{part.rows[0].file} has no 'grade' column.")
    locator = Locator(part.root, part.prefer)
    return [(row, locator.find(row, part.loosely)) for row in part.rows]


def _example(name: str, path: Path, row: Row, scale: Scale, unclear: Container[OtherFinding]) -> Example:
    grade, grade_range = labels.level_of(row, "grade", labels.grade_meanings(scale))
    edema, edema_range = labels.level_of(row, "edema", labels.EDEMA)
    patient, eye = parse_name(path)
    return Example(
        path=path,
        dataset=name,
        grade=grade,
        edema=edema,
        grade_range=grade_range,
        edema_range=edema_range,
        other=labels.other_findings_of(row, leave_out=unclear),
        patient=labels.patient_of(row) or patient,
        eye=labels.eye_of(row) or eye,
        split=labels.split_of(row),
        columns=row.cells,
        scale=scale,
        date=labels.date_of(row),
    )

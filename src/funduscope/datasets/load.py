"""Open whatever a user calls a data set."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from funduscope.datasets import labels
from funduscope.datasets.dataset import Dataset, Example
from funduscope.datasets.layouts import LAYOUTS, TERMS, Layout, Part, own_columns
from funduscope.datasets.locate import Locator
from funduscope.datasets.masks import IDRID_LESIONS, LESIONS, idrid_lesions
from funduscope.datasets.names import parse_name
from funduscope.datasets.table import TABLES, Row, normal, read_table
from funduscope.datasets.walk import walk
from funduscope.domain.scales import GRADE_NAMES, OTHER_FINDINGS, Scale
from funduscope.errors import DatasetError
from funduscope.imaging.formats import EXTENSIONS


def load_datasets(paths: Sequence[Path]) -> list[Dataset]:
    """Several sets, each under a name of its own, so that their patients never merge."""
    datasets: list[Dataset] = []
    for dataset in map(load_dataset, paths):
        if any(dataset.name == earlier.name for earlier in datasets):
            name = f"{dataset.name}-{len(datasets) + 1}"
            dataset = replace(
                dataset,
                name=name,
                examples=tuple(replace(example, dataset=name) for example in dataset.examples),
            )
        datasets.append(dataset)
    return datasets


def load_dataset(path: Path) -> Dataset:
    """Read a label table, a public set as downloaded, or a folder of class folders."""
    if not path.exists():
        raise DatasetError(f"There is no data set at {path}.")
    name = (path if path.is_dir() else path.parent).resolve().name
    if path.name == IDRID_LESIONS:
        marked = idrid_lesions(path, "train")
        examples = (
            Example(photo.path, name, split="train", masks=tuple(map(photo.masks.get, LESIONS)))
            for photo in marked
        )
        return Dataset(name, tuple(examples), terms=TERMS["idrid"])
    layout, parts = _find_parts(path)
    terms = TERMS.get(layout.name if layout else normal(name).split("_")[0], Dataset.terms)
    old_messidor = any("ophthalmologic_department" in row.cells for part in parts for row in part.rows[:1])
    return replace(
        _assemble(name, parts, "messidor" if old_messidor else layout.scale if layout else "icdr"),
        terms=terms,
    )


def _find_parts(path: Path) -> tuple[Layout | None, list[Part]]:
    if (path / "benchmark.csv").is_file():
        path /= "benchmark.csv"
    files = (
        [file for file in walk(path) if file.suffix.lower() in (*TABLES, ".txt")] if path.is_dir() else [path]
    )
    for layout in LAYOUTS:
        if tables := [file for file in files if layout.holds(file)]:
            return layout, layout.read(tables)
    if path.is_dir():
        tables = [
            file
            for file in files
            if file.parent == path and file.suffix.lower() in TABLES and not _is_result(file)
        ]
        if len(tables) > 1:
            raise DatasetError(f"{path} holds several tables; name one, such as {tables[0]}.")
        if not tables:
            return None, [Part(list(_class_folder_rows(path)), path)]
        path = tables[0]
    if _is_result(path):
        raise DatasetError(f"{path} holds a model's results, which are no labels.")
    return None, [Part(own_columns(read_table(path).rows), path.parent)]


def _is_result(table: Path) -> bool:
    with table.open("rb") as file:
        header = file.readline(2000)
    return b"p_referable" in header and b"decision" in header


def _class_folder_rows(root: Path) -> Iterable[Row]:
    """Photos under `GRADE/` or `SPLIT/GRADE/`."""
    for file in walk(root):
        folders = list(file.relative_to(root).parts)
        if file.suffix.lower() not in EXTENSIONS or any(
            part.startswith((".", "__MACOSX")) for part in folders
        ):
            continue
        split = folders.pop(0) if normal(folders[0]) in labels.SPLITS else ""
        if len(folders) < 2:
            raise DatasetError(f"{file} lies in no class folder, and {root} holds no label table.")
        if (word := normal(folders[0])) not in labels.GRADES:
            raise DatasetError(
                f"The folder {folders[0]!r} in {root} is no grade. "
                f"Did you mean {labels.nearest(word, labels.GRADES)!r}?"
            )
        yield Row(root, 0, {"image": file.relative_to(root).as_posix(), "grade": word, "split": split})


def _assemble(name: str, parts: list[Part], scale: Scale) -> Dataset:
    examples: dict[Path, Example] = {}
    missing = []
    for part in parts:
        locator = Locator(part.root, part.prefer)
        has_splits = any(row.get("split") for row in part.rows)
        for row in part.rows:
            if not row.cells.keys() & {"grade", "grade_range", *OTHER_FINDINGS}:
                raise DatasetError(f"{row.file} has no 'grade' column.")
            path = locator.find(row, part.loosely)
            example = _example(name, path or Path(), row, scale)
            if path is None:
                missing.append(f"{row.file.name}, row {row.number}: {row.get('image')}")
            elif has_splits and not example.split:
                raise row.error("its split is empty, though other rows have one.")
            elif examples.setdefault(path, example) != example:
                raise row.error(
                    f"{row.get('image')!r} stands in an earlier row with other labels or another split."
                )
    if not examples:
        raise DatasetError(
            f"No photo of the set {name} was found." + (f" The first is {missing[0]}." if missing else "")
        )
    neighbours = (file for folder in {path.parent for path in examples} for file in folder.iterdir())
    unlisted = sorted(
        file for file in neighbours if file.suffix.lower() in EXTENSIONS and file not in examples
    )
    return Dataset(
        name,
        tuple(examples.values()),
        scale,
        rows_without_file=tuple(dict.fromkeys(missing)),
        files_without_row=tuple(unlisted),
    )


def _example(name: str, path: Path, row: Row, scale: Scale) -> Example:
    grade, grade_range = labels.level_of(row, "grade", labels.GRADES)
    edema, edema_range = labels.level_of(row, "edema", labels.EDEMA)
    if grade is not None and grade >= len(GRADE_NAMES[scale]):
        raise row.error(f"the {scale} scale has no grade {grade}.")
    patient, eye = parse_name(path)
    return Example(
        path=path,
        dataset=name,
        grade=grade,
        edema=edema,
        grade_range=grade_range,
        edema_range=edema_range,
        other=labels.other_findings_of(row),
        patient=labels.patient_of(row) or patient,
        eye=labels.eye_of(row) or eye,
        split=labels.split_of(row),
        columns=row.cells,
        scale=scale,
    )

"""A finished evaluation, and its folder."""

import html
import json
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from funduscope.domain.scales import Scale
from funduscope.errors import UsageError
from funduscope.evaluation import plots
from funduscope.evaluation.measures import EDEMA_RISKS
from funduscope.evaluation.outputs import EVALUATION_FILES, check_evaluation_folder
from funduscope.evaluation.text import label, summary_lines
from funduscope.files import write_file
from funduscope.reports.html import render
from funduscope.reports.tables import write_table

FORMAT = 2
_TEXT_COLUMNS = dict.fromkeys(("path", "dataset", "patient", "group", "sha256"), str)


@dataclass(frozen=True, repr=False, eq=False)
class Evaluation:
    """A model's figures on a labelled set. It prints as a summary, and shows as one in a notebook."""

    metrics: dict[str, Any]
    """What `metrics.json` holds: `metrics["qwk"]` has `value`, `low`, `high` and `n`."""
    predictions: pd.DataFrame
    """A row for each photo, eye or patient, with its labels and the model's answer."""
    photos: pd.DataFrame | None
    """A row for each photo. None for a folder of format 1 that is per eye or patient."""
    folder: Path | None = None
    """Where it was opened from."""

    @classmethod
    def open(cls, folder: str | os.PathLike[str]) -> Self:
        """Read a run's folder, or one that `evaluate` wrote."""
        folder = Path(folder)
        try:
            metrics = json.loads((folder / "metrics.json").read_text("utf-8"))
            if metrics["format"] > FORMAT:
                raise UsageError(f"{folder} has a newer format than this release reads; upgrade Funduscope.")
            predictions = _read_rows(folder / "predictions.csv")
            if metrics["per"] == "photo":
                return cls(metrics, predictions, predictions, folder.absolute())
            photos = _read_rows(folder / "photos.csv") if metrics["format"] > 1 else None
            return cls(metrics, predictions, photos, folder.absolute())
        except UsageError:
            raise
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise UsageError(f"{folder} is neither a finished run nor an output of `evaluate`.") from error

    @property
    def grade_names(self) -> tuple[str, ...]:
        """Empty where the grades were not compared, because the scales differ."""
        return tuple(self.metrics.get("classes", ()))

    @property
    def scale(self) -> Scale:
        """That of the labels. Format 1 does not state it, and knew two."""
        return self.metrics.get("scale") or ("messidor" if "R0" in self.grade_names else "icdr")

    @property
    def cautions(self) -> list[str]:
        """The notes that bear on how the figures are read. Format 1 does not set them apart."""
        return list(self.metrics.get("cautions", self.metrics.get("notes", ())))

    @property
    def table(self) -> pd.DataFrame:
        """Every figure as a row, named by its keys, as in `classes.mild.recall`."""
        return pd.DataFrame.from_dict(dict(_figures_in(self.metrics)), orient="index")

    def plots(self) -> dict[str, Figure]:
        """The Matplotlib figures that the labels and answers allow, by the names of their files."""
        rows, made = counted(self.predictions), {}
        if self.grade_names:
            matrix = np.array(self.metrics["confusion_matrix"])
            made["confusion"] = plots.confusion_plot(matrix, self.grade_names, "Grade")
        if edema := self.metrics.get("edema", {}).get("confusion_matrix"):
            made["confusion-edema"] = plots.confusion_plot(np.array(edema), EDEMA_RISKS, "Edema risk")
        graded = rows.dropna(subset=["true_grade", "model_grade"])
        curves = {"referable disease": referable_curve(rows)} | {
            name: ((graded["true_grade"] == index).to_numpy(bool), graded[f"p{index}"].to_numpy(float))
            for index, name in enumerate(self.grade_names)
            if len(self.grade_names) > 2 and graded[f"p{index}"].notna().all()
        }
        if curves := plots.drawable(curves):
            made |= {"roc": plots.roc_plot(curves), "precision-recall": plots.precision_recall_plot(curves)}
        if "referable disease" in curves:
            made["calibration"] = plots.calibration_plot(*curves["referable disease"])
        return made

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write `metrics.json`, `report.html`, the tables and the plots, over any earlier evaluation."""
        check_evaluation_folder(Path(folder))
        self.write(Path(folder))

    def write(self, folder: Path, curves: bytes | None = None) -> None:
        """As `save`, over whatever is there. A run gives a PNG of its training's `curves` for the report."""
        write_file(folder / "metrics.json", json.dumps(self.metrics, indent=1, allow_nan=False))
        for name in EVALUATION_FILES:
            (folder / name).unlink(missing_ok=True)
        _write_rows(folder / "predictions.csv", self.predictions)
        if self.photos is not None and self.metrics["per"] != "photo":
            _write_rows(folder / "photos.csv", self.photos)
        if classes := list(_class_rows(self.metrics)):
            write_table(folder / "classes.csv", list(classes[0]), classes)
        pictures = {name: plots.save(plot, folder / "plots" / name) for name, plot in self.plots().items()}
        page = render("evaluation.html", m=self.metrics, plots=pictures, curves=curves, label=label)
        write_file(folder / "report.html", page)

    def __repr__(self) -> str:
        return "\n".join([*summary_lines(self.metrics), *self.metrics["notes"]])

    def _repr_html_(self) -> str:
        notes = "".join(f"<p>{html.escape(note)}</p>" for note in self.metrics["notes"])
        return render("evaluation_summary.html", m=self.metrics, label=label) + notes


def counted(rows: pd.DataFrame) -> pd.DataFrame:
    """Without the photos that no figure counts, because the model has met them."""
    return rows[rows["counted"]] if "counted" in rows else rows


def referable_curve(rows: pd.DataFrame) -> plots.Curve:
    scored = rows.dropna(subset=["true_referable", "model_p_referable"])
    return (scored["true_referable"] == 1).to_numpy(bool), scored["model_p_referable"].to_numpy(float)


def _figures_in(branch: Mapping[str, Any], path: str = "") -> Iterator[tuple[str, Mapping[str, Any]]]:
    for name, part in branch.items():
        if isinstance(part, Mapping) and part.keys() == {"value", "low", "high", "n"}:
            yield path + name, part
        elif isinstance(part, Mapping):
            yield from _figures_in(part, f"{path}{name}.")


def _class_rows(metrics: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """The table of precision, recall and F1 that papers print."""
    for of, part in (("grade", metrics), ("edema", metrics.get("edema", {}))):
        averages = [(name, part[name]) for name in ("macro", "weighted") if name in part]
        for name, figures in (*part.get("classes", {}).items(), *averages):
            values = {key: figure["value"] for key, figure in figures.items()}
            yield {"of": of, "class": name, "n": figures["recall"]["n"], **values}


def _read_rows(file: Path) -> pd.DataFrame:
    return pd.read_csv(file, dtype=_TEXT_COLUMNS, keep_default_na=False, na_values=[""])


def _write_rows(file: Path, rows: pd.DataFrame) -> None:
    """Labels and grades are written as whole numbers, though a column with gaps holds floats."""
    whole = {
        name: values.astype("Int64").astype(object).fillna("")
        for name, values in rows.select_dtypes(float).items()
        if (values.dropna() % 1 == 0).all()
    }
    write_table(file, list(rows), rows.assign(**whole).to_dict("records"))

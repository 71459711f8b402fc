"""Plots, and saving them as files fit for a paper."""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from matplotlib import colormaps, rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from sklearn.metrics import precision_recall_curve, roc_curve

from funduscope.evaluation.metrics import Array, auc, auprc, reliability
from funduscope.files import write_file
from funduscope.imaging.formats import OWN_MARK

PRINT_DPI = 300
_USUAL_COLOURS, _LEGEND_INSIDE = 10, 6
Curve: TypeAlias = tuple[Array, Array]
"""Which rows are positive, and their scores."""


def canvas(columns: int = 1, width: float = 4.4, height: float = 3.9, rows: int = 1) -> tuple[Figure, Any]:
    """A figure and its axes, row by row. `width` and `height` are those of one panel, in inches."""
    figure = Figure((width * columns, height * rows), dpi=110, layout="constrained")
    axes = figure.subplots(rows, columns, squeeze=False).ravel()
    for one in axes:
        one.spines[["top", "right"]].set_visible(False)
    return figure, axes


def as_png(figure: Figure, dpi: int = 110) -> bytes:
    stream = io.BytesIO()
    figure.savefig(stream, format="png", dpi=dpi, metadata={"Software": OWN_MARK.decode()})
    return stream.getvalue()


def as_pdf(figure: Figure) -> bytes:
    stream = io.BytesIO()
    with rc_context({"pdf.fonttype": 42}):  # journals refuse Matplotlib's default, Type 3 fonts
        figure.savefig(stream, format="pdf", dpi=PRINT_DPI, metadata={"CreationDate": None})
    return stream.getvalue()


def save(figure: Figure, stem: Path) -> bytes:
    """Write `STEM.pdf`, and `STEM.png` at 300 dpi. Returns the PNG, for a page to embed."""
    png = as_png(figure, PRINT_DPI)
    figure.set_layout_engine("none")  # it is laid out by now, and doing so is half the cost
    write_file(stem.with_name(f"{stem.name}.png"), png, durable=False)
    write_file(stem.with_name(f"{stem.name}.pdf"), as_pdf(figure), durable=False)
    return png


def plain(text: str) -> str:
    """Keep Matplotlib from reading a user's name for something as a formula, or `_name` as hidden."""
    escaped = text.replace("$", r"\$")
    return f"\N{ZERO WIDTH SPACE}{escaped}" if text.startswith("_") else escaped


def tell_apart(axes: Any, count: int) -> None:
    """A colour for each of so many. Where the usual ones run out, neighbours, such as seeds, are alike."""
    if count > _USUAL_COLOURS:
        axes.set_prop_cycle(color=colormaps["turbo"](np.linspace(0.03, 0.97, count)))


def draw_histogram(axes: Any, values: Array, label: str, counts: Array | None = None) -> None:
    axes.hist(values, 20, weights=counts, edgecolor="white")
    if len(distinct := np.unique(values)) == 1:
        axes.set_xticks(distinct, [f"{distinct[0]:.4g}"])
    axes.set(xlabel=label, ylabel="Photos")
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))


def sizes_plot(sizes: Sequence[Mapping[str, int]]) -> Figure:
    """Histograms, from each `width` and `height` with its number of `photos`."""
    widths, heights, counts = (np.array([one[key] for one in sizes]) for key in ("width", "height", "photos"))
    figure, panels = canvas(3, 3.6, 3)
    measures = {"Height, pixels": heights, "Width, pixels": widths, "Width / height": widths / heights}
    for axes, (label, values) in zip(panels, measures.items(), strict=True):
        draw_histogram(axes, values, label, counts)
    return figure


def classes_plot(counts: Mapping[str, Mapping[str, int]]) -> Figure:
    """A bar for each grade, stacked by split."""
    grades = sorted({grade for split in counts.values() for grade in split})
    figure, (axes,) = canvas(height=3.2)
    below = np.zeros(len(grades), int)
    for split, photos in counts.items():
        heights = [photos.get(grade, 0) for grade in grades]
        bars = axes.bar(grades, heights, bottom=below, label=split)
        below = below + heights
    axes.bar_label(bars, list(map(str, below)))
    axes.set(xlabel="Grade", ylabel="Photos", ylim=(0, 1.1 * below.max()))
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    if len(counts) > 1:
        figure.legend(loc="outside right upper", frameon=False)
    return figure


def confusion_plot(matrix: Array, names: Sequence[str], title: str = "Confusion matrix") -> Figure:
    """Counts, shaded by their share of the row."""
    figure, (axes,) = canvas()
    shares = matrix / np.maximum(matrix.sum(1, keepdims=True), 1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), count in np.ndenumerate(matrix):
        colour = "white" if shares[row, column] > 0.55 else "black"
        axes.text(column, row, count, ha="center", va="center", color=colour)
    slanted = {"rotation": 30, "ha": "right"} if max(map(len, names)) > 3 else {}
    axes.set_xticks(range(len(names)), map(plain, names), **slanted)
    axes.set_yticks(range(len(names)), map(plain, names))
    axes.set(xlabel="Model", ylabel="Label", title=title)
    return figure


def drawable(curves: Mapping[str, Curve]) -> dict[str, Curve]:
    """Those that have both positives and negatives."""
    return {name: (truth, score) for name, (truth, score) in curves.items() if 0 < truth.sum() < len(truth)}


def roc_plot(curves: Mapping[str, Curve], title: str = "ROC curves") -> Figure:
    figure, axes = _canvas_for(curves)
    axes.plot([0, 1], [0, 1], ":", color="grey")
    for name, (truth, score) in curves.items():
        axes.plot(*roc_curve(truth, score)[:2], label=f"{plain(name)} ({auc(truth, score):.3f})")
    axes.set(xlabel="1 - specificity", ylabel="Sensitivity", title=title)
    _legend(axes, len(curves), "AUC", "lower right")
    return figure


def precision_recall_plot(curves: Mapping[str, Curve], title: str = "Precision and recall") -> Figure:
    figure, axes = _canvas_for(curves)
    for name, (truth, score) in curves.items():
        precision, recall, _ = precision_recall_curve(truth, score)
        axes.step(recall, precision, where="post", label=f"{plain(name)} ({auprc(truth, score):.3f})")
    axes.set(xlabel="Recall", ylabel="Precision", title=title, ylim=(0, 1.03))
    _legend(axes, len(curves), "AUPRC", "lower left")
    return figure


def _canvas_for(curves: Mapping[str, Curve]) -> tuple[Figure, Any]:
    many = len(curves) > _LEGEND_INSIDE
    figure, (axes,) = canvas(width=6.4, height=max(3.9, 0.19 * len(curves) + 0.4)) if many else canvas()
    tell_apart(axes, len(curves))
    return figure, axes


def _legend(axes: Any, count: int, title: str, corner: str) -> None:
    holder, place = (axes.figure, "outside right upper") if count > _LEGEND_INSIDE else (axes, corner)
    holder.legend(loc=place, edgecolor="none", fontsize=8, title=title, title_fontsize=8)


def calibration_plot(truth: Array, probability: Array) -> Figure:
    figure, (axes,) = canvas()
    said, seen, counts = reliability(truth, probability)
    axes.plot([0, 1], [0, 1], ":", color="grey")
    axes.plot(said, seen, "o-")
    for x, y, count in zip(said, seen, counts, strict=True):
        axes.annotate(count, (x, y), (4, -10), textcoords="offset points", fontsize=8)
    axes.set(xlabel="p_referable", ylabel="Share that is referable", title="Calibration (n beside each bin)")
    return figure

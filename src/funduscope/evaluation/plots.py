"""Plots, as PNG bytes."""

import io
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from sklearn.metrics import roc_curve

from funduscope.evaluation.metrics import Array, auc, reliability
from funduscope.imaging.formats import OWN_MARK


def canvas(columns: int = 1, width: float = 4.4, height: float = 3.9) -> tuple[Figure, Any]:
    """A figure and its row of axes."""
    figure = Figure((width * columns, height), dpi=110, layout="constrained")
    axes = figure.subplots(1, columns, squeeze=False)[0]
    for one in axes:
        one.spines[["top", "right"]].set_visible(False)
    return figure, axes


def as_png(figure: Figure) -> bytes:
    stream = io.BytesIO()
    figure.savefig(stream, format="png", metadata={"Software": OWN_MARK.decode()})
    return stream.getvalue()


def plain(text: str) -> str:
    """Keep Matplotlib from reading a user's name for something as a formula."""
    return text.replace("$", r"\$")


def confusion_plot(matrix: Array, names: Sequence[str]) -> bytes:
    figure, (axes,) = canvas()
    shares = matrix / np.maximum(matrix.sum(1, keepdims=True), 1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), count in np.ndenumerate(matrix):
        axes.text(
            column,
            row,
            count,
            ha="center",
            va="center",
            color="white" if shares[row, column] > 0.55 else "black",
        )
    axes.set_xticks(range(len(names)), names, rotation=30, ha="right")
    axes.set_yticks(range(len(names)), names)
    axes.set(xlabel="Model", ylabel="Label", title="Confusion matrix")
    return as_png(figure)


def roc_plot(curves: Mapping[str, tuple[Array, Array]], title: str = "ROC curves") -> bytes:
    """Each curve is its truth and its scores. One that lacks a class is left out."""
    figure, (axes,) = canvas()
    axes.plot([0, 1], [0, 1], ":", color="grey", label="chance")
    for name, (truth, score) in curves.items():
        if 0 < truth.sum() < len(truth):
            axes.plot(*roc_curve(truth, score)[:2], label=f"{plain(name)} ({auc(truth, score):.3f})")
    axes.set(xlabel="1 - specificity", ylabel="Sensitivity", title=title)
    axes.legend(loc="lower right", frameon=False, fontsize=9)
    return as_png(figure)


def calibration_plot(truth: Array, probability: Array) -> bytes:
    figure, (axes,) = canvas()
    said, seen, counts = reliability(truth, probability)
    axes.plot([0, 1], [0, 1], ":", color="grey")
    axes.plot(said, seen, "o-")
    for x, y, count in zip(said, seen, counts, strict=True):
        axes.annotate(count, (x, y), (4, -10), textcoords="offset points", fontsize=8)
    axes.set(xlabel="p_referable", ylabel="Share that is referable", title="Calibration (n beside each bin)")
    return as_png(figure)


def history_plot(history: Sequence[Mapping[str, float]]) -> bytes:
    figure, row = canvas(3, 3.6, 3.2)
    for axes, (name, title) in zip(
        row, {"loss": "Loss", "qwk": "QWK", "accuracy": "Accuracy"}.items(), strict=True
    ):
        for split in ("train", "val"):
            rows = [epoch for epoch in history if f"{split}_{name}" in epoch]
            axes.plot(
                [epoch["epoch"] for epoch in rows],
                [epoch[f"{split}_{name}"] for epoch in rows],
                ".-",
                label=split,
            )
        axes.set(xlabel="Epoch", title=title)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    row[0].legend(frameon=False)
    return as_png(figure)

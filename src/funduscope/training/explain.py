"""Grad-CAM for any grade, and pictures of capsule activations."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure
from numpy.typing import NDArray

from funduscope.domain.scales import grade_names
from funduscope.errors import PhotoError, UsageError
from funduscope.evaluation import plots
from funduscope.files import write_file
from funduscope.imaging.photo import Pixels
from funduscope.imaging.preprocessing import prepare
from funduscope.imaging.write import write_pictures
from funduscope.inference.grader import chances_of, predict, softmax
from funduscope.screening.batch import with_folders
from funduscope.training.networks.base import Network, Tensors, as_batch
from funduscope.training.weights import trained_network

PANEL_PHOTOS = 10
_PANEL_COLUMNS = 5
_SIDE = 640
_COLOURS = colormaps["viridis"]


def grad_cam(network: Network, inputs: Tensors, grade: int, side: int = _SIDE) -> NDArray[Any]:
    """ReLU of the trunk's maps, each channel weighted by the mean gradient of the grade's logit; 0 to 1."""
    turned = bool(network.turned(inputs["image"]))
    with torch.no_grad():
        maps = network.trunk(inputs["image"].flip(2) if turned else inputs["image"])
    cells = [one.requires_grad_() for one in maps.values() if one.ndim == 4]
    if not cells:
        raise UsageError("Grad-CAM needs a network whose trunk gives a map of N x C x H x W.")
    logit = network.head(inputs | maps)["grade_logits"][0, grade]
    heat = np.zeros((side, side), np.float32)
    for one, gradient in zip(cells, torch.autograd.grad(logit, cells, materialize_grads=True), strict=True):
        weighted = (one.detach() * gradient.sum((2, 3), keepdim=True)).sum(1)[0]
        heat += cv2.resize(weighted.numpy(), (side, side), interpolation=cv2.INTER_CUBIC)
    return (heat[:, ::-1] if turned else heat).clip(0) / max(heat.max(), 1e-12)


def _overlay(square: Pixels, heat: NDArray[Any]) -> Pixels:
    """The heat in the colour bar's colours, over the photo in grey, which leaves those colours true."""
    square = cv2.resize(square, heat.shape, interpolation=cv2.INTER_CUBIC)
    grey = cv2.normalize(cv2.cvtColor(square, cv2.COLOR_RGB2GRAY), heat.copy(), 0, 255, cv2.NORM_MINMAX)
    mixed = 0.5 * grey[..., None] + 0.5 * _COLOURS(heat, bytes=True)[..., :3]
    return (mixed * square.any(axis=2, keepdims=True)).astype(np.uint8)


def grad_cam_plot(overlays: Sequence[tuple[str, Pixels]], side: float) -> Figure:
    """Titled overlays of `side` inches, with one colour bar."""
    columns = min(len(overlays), _PANEL_COLUMNS)
    figure, axes = plots.canvas(columns, side + 1 / columns, side + 0.3, -(-len(overlays) // columns))
    for one in axes:
        one.set_axis_off()
    for one, (title, overlay) in zip(axes, overlays, strict=False):
        one.imshow(overlay)
        one.set_title(plots.plain(title), fontsize=9)
    figure.colorbar(ScalarMappable(cmap=_COLOURS), ax=axes, shrink=0.8, label="Grad-CAM, share of its peak")
    return figure


def capsule_plot(outputs: Mapping[str, NDArray[Any]], stream: int, names: Sequence[str]) -> Figure:
    """A dense layer reads all class capsules, so no capsule stands for a grade. Only the last panel does."""
    primary, classes = outputs[f"primary_capsules_{stream}"], outputs[f"class_capsules_{stream}"]
    figure, (left, middle, right) = plots.canvas(3, 4.4, 3.6)
    tiles = np.pad(primary, ((0, -len(primary) % 8), (0, 1), (0, 1)), constant_values=np.nan)
    sheet = np.block([list(row) for row in tiles.reshape(-1, 8, *tiles.shape[1:])])
    figure.colorbar(left.imshow(sheet, vmin=0, vmax=1), shrink=0.6)
    left.set(title="Length of each kind of primary capsule", xticks=[], yticks=[])
    middle.bar([str(number) for number in range(1, len(classes) + 1)], classes, color="grey")
    middle.set(title="Length of each class capsule", xlabel="Capsule", ylim=(0, 1))
    right.bar(list(map(plots.plain, names)), softmax(outputs[f"logits_{stream}"]))
    right.set(title="This stream's chance of each grade", ylim=(0, 1))
    right.tick_params("x", labelsize=8)
    return figure


def explain(
    run: Path | None, photos: Sequence[Path], grade: int | None, folder: Path
) -> Iterator[tuple[Path, str | None]]:
    """Write a folder for each photo, and yield it with the cause if it cannot be read.

    The first few photos also make one panel. By default, the grade is the model's own.
    """
    network, model = trained_network(run)
    card, names = model.card, grade_names(model.card.scale)
    if grade is not None and not 0 <= grade < card.grades:
        raise UsageError(f"The model's grades run from 0 to {card.grades - 1}.")
    panel: list[tuple[str, Pixels]] = []
    for photo, (_, target) in zip(photos, with_folders(photos, folder), strict=True):
        try:
            prepared = prepare(photo, card.preprocessing)
        except PhotoError as error:
            yield photo, str(error)
            continue
        inputs = as_batch(prepared.inputs)
        with torch.no_grad():
            outputs = {name: value[0].numpy() for name, value in network(*inputs.values()).items()}
        chances = chances_of(
            {name: outputs[name] for name in card.outputs if name in outputs}, card.calibration, card.scale
        )
        shown = predict(chances, card.thresholds).grade if grade is None else grade
        titled = f"{photo.stem}: {names[shown]}", _overlay(prepared.square, grad_cam(network, inputs, shown))
        pictures = {f"grad-cam-{shown}.png": plots.as_png(grad_cam_plot([titled], 5), 140)}
        assert target
        write_pictures(target, pictures)
        for stream in range(2):
            if f"class_capsules_{stream}" in outputs:
                plot, name = capsule_plot(outputs, stream, names), f"capsules-{stream + 1}"
                write_pictures(target, {f"{name}.png": plots.as_png(plot, plots.PRINT_DPI)})
                write_file(target / f"{name}.pdf", plots.as_pdf(plot), durable=False)
        if len(panel) < PANEL_PHOTOS:
            panel.append(titled)
        yield photo, None
    if panel:
        plots.save(grad_cam_plot(panel, 2.2), folder / "grad-cam")

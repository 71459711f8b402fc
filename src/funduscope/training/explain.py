"""Grad-CAM for any grade, and pictures of capsule activations."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray

from funduscope.domain.scales import GRADE_NAMES
from funduscope.errors import PhotoError, UsageError
from funduscope.evaluation import plots
from funduscope.imaging.preprocessing import prepare
from funduscope.imaging.write import as_png, write_pictures
from funduscope.inference.grader import chances_of, predict
from funduscope.screening.batch import with_folders
from funduscope.training.networks.base import Network, Tensors
from funduscope.training.weights import trained_network

_SIDE = 640


def grad_cam(network: Network, inputs: Tensors, grade: int, side: int = _SIDE) -> NDArray[Any]:
    """ReLU of the trunk's maps, each channel weighted by the mean gradient of the grade's logit; 0 to 1."""
    turned = bool(network.turned(inputs["image"]))
    with torch.no_grad():
        maps = network.trunk(inputs["image"].flip(2) if turned else inputs["image"])
    cells = [one.requires_grad_() for one in maps.values()]
    logit = network.head(inputs | maps)["grade_logits"][0, grade]
    heat = np.zeros((side, side), np.float32)
    for one, gradient in zip(cells, torch.autograd.grad(logit, cells), strict=True):
        weighted = (one.detach() * gradient.sum((2, 3), keepdim=True)).sum(1)[0]
        heat += cv2.resize(weighted.numpy(), (side, side), interpolation=cv2.INTER_CUBIC)
    return (heat[:, ::-1] if turned else heat).clip(0) / max(heat.max(), 1e-12)


def _capsule_picture(primary: NDArray[Any], classes: NDArray[Any], names: Sequence[str]) -> bytes:
    figure, (left, right) = plots.canvas(2, 5)
    tiles = np.pad(primary, ((0, -len(primary) % 8), (0, 1), (0, 1)), constant_values=np.nan)
    figure.colorbar(
        left.imshow(np.block([list(row) for row in tiles.reshape(-1, 8, *tiles.shape[1:])]), vmin=0, vmax=1),
        shrink=0.6,
    )
    left.set(title="Length of each kind of primary capsule", xticks=[], yticks=[])
    right.bar(names, classes)
    right.set(title="Length of each class capsule", ylim=(0, 1))
    return plots.as_png(figure)


def explain(
    run: Path | None, photos: Sequence[Path], grade: int | None, folder: Path
) -> Iterator[tuple[Path, str | None]]:
    """Write a folder for each photo, and yield it with the cause if it cannot be read.

    By default, the model's own grade.
    """
    network, model = trained_network(run)
    card, names = model.card, GRADE_NAMES[model.card.scale]
    if grade is not None and not 0 <= grade < card.grades:
        raise UsageError(f"The model's grades run from 0 to {card.grades - 1}.")
    for photo, (_, target) in zip(photos, with_folders(photos, folder), strict=True):
        try:
            prepared = prepare(photo, card.preprocessing)
        except PhotoError as error:
            yield photo, str(error)
            continue
        inputs = {name: torch.from_numpy(array)[None] for name, array in prepared.inputs.items()}
        with torch.no_grad():
            outputs = {name: value[0].numpy() for name, value in network(*inputs.values()).items()}
        shown = (
            predict(chances_of(outputs, card.calibration), card.thresholds).grade if grade is None else grade
        )
        square = cv2.resize(prepared.square, (_SIDE, _SIDE), interpolation=cv2.INTER_CUBIC)
        heat = grad_cam(network, inputs, shown) * square.any(axis=2)
        colours = cv2.applyColorMap((255 * heat).astype(np.uint8), cv2.COLORMAP_VIRIDIS)[..., ::-1]
        share = 0.65 * heat[..., None] ** 0.7
        pictures = {
            f"grad-cam-{shown}.png": as_png((square * (1 - share) + colours * share).astype(np.uint8))
        }
        for stream in range(2):
            if f"class_capsules_{stream}" in outputs:
                pictures[f"capsules-{stream + 1}.png"] = _capsule_picture(
                    outputs[f"primary_capsules_{stream}"], outputs[f"class_capsules_{stream}"], names
                )
        assert target
        write_pictures(target, pictures)
        yield photo, None

"""Boxes around lesions: their targets and loss, and how well a model finds them.

A cell of a feature map answers for the lesion whose centre lies in it, with a score and four numbers:
the centre's place in the cell, and the log of the box's width and height in cells.
"""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from funduscope.evaluation.intervals import percentile_interval, resamples
from funduscope.files import write_file
from funduscope.inference.grader import sigmoid
from funduscope.inference.model_file import GRADER, ModelFile
from funduscope.inference.runtime import Session
from funduscope.reports.tables import write_table
from funduscope.training.data.batches import lesion_boxes
from funduscope.training.data.cache import Cached
from funduscope.training.tasks.losses import focused, known_binary_loss

FORMAT = 1
OVERLAPS = 0.1, 0.5
"""The intersections over union at which a box counts as found. Many lesions are a pixel or two wide."""
_MOST_BOXES = 100
_GAMMA = 2


def box_targets(lesions: NDArray[Any], cells: int) -> NDArray[np.float32]:
    """4 x cells x cells, and NaN where no lesion has its centre. The largest lesion wins a cell."""
    targets = np.full((4, cells, cells), np.nan, np.float32)
    for left, top, width, height in lesion_boxes(lesions) * cells / len(lesions):
        x, y = left + width / 2, top + height / 2
        targets[:, int(y), int(x)] = x % 1, y % 1, np.log(width), np.log(height)
    return targets


def box_loss(outputs: Mapping[str, Tensor], lesions: Tensor, marked: Tensor) -> Tensor:
    """Smooth L1 on the boxes, plus focal loss on the scores of the photos whose lesions are marked."""
    boxes = outputs["boxes"].float()
    masks = lesions.cpu().numpy()
    targets = torch.tensor(np.array([box_targets(mask, boxes.shape[-1]) for mask in masks])).to(boxes)
    known = ~targets.isnan()
    centres = torch.where(marked[:, None, None], known[:, 0].float(), -1)
    placing = functional.smooth_l1_loss(boxes[known], targets[known], reduction="sum") / 4
    finding = focused(known_binary_loss(outputs["box_scores"], centres), _GAMMA).sum()
    return (placing + finding) / known[:, 0].sum().clamp(min=1)


def decoded(outputs: Mapping[str, NDArray[Any]], size: int) -> NDArray[Any]:
    """One picture's likeliest boxes: left, top, width and height in its pixels, and score."""
    scores = outputs["box_scores"]
    rows, columns = np.unravel_index(np.argsort(-scores, axis=None)[:_MOST_BOXES], scores.shape)
    x, y, *logs = outputs["boxes"][:, rows, columns]
    width, height = np.exp(logs)
    boxes = np.column_stack([columns + x - width / 2, rows + y - height / 2, width, height])
    return np.column_stack([boxes * size / len(scores), sigmoid(scores[rows, columns])])


def hits(found: NDArray[Any], truth: NDArray[Any], overlap: float) -> NDArray[np.bool_]:
    """Which boxes, taken in their order, meet a true box that no earlier one has taken."""
    right, free = np.zeros(len(found), bool), truth.astype(float)
    for index, box in enumerate(found[:, :4]):
        sides = np.minimum(box[:2] + box[2:], free[:, :2] + free[:, 2:]) - np.maximum(box[:2], free[:, :2])
        shared = sides.clip(0).prod(1)
        overlaps = shared / (box[2:].prod() + free[:, 2:].prod(1) - shared)
        if overlaps.max(initial=0) >= overlap:
            right[index], free = True, np.delete(free, overlaps.argmax(), 0)
    return right


def average_precision(scores: NDArray[Any], right: NDArray[np.bool_], lesions: int) -> float:
    """The mean, over all true lesions, of the precision at which each is found. A missed one gives 0."""
    right = right[np.argsort(-scores, kind="stable")]
    return float((right.cumsum() / np.arange(1, len(right) + 1))[right].sum() / max(lesions, 1))


def write_boxes(model: ModelFile, photos: Sequence[Cached], folder: Path) -> dict[str, Any]:
    """Write the exported grader's boxes on marked photos to `boxes.csv`, and their score to `boxes.json`."""
    session = Session(model.members[GRADER], GRADER)
    found = [decoded(session(photo.inputs()), model.card.preprocessing.size) for photo in photos]
    truths = [lesion_boxes(photo.inputs(["lesions"])["lesions"]) for photo in photos]
    table = pd.concat(
        pd.DataFrame(boxes.round(4), columns=["left", "top", "width", "height", "score"]).assign(
            image=str(photo.example.path)
        )
        for photo, boxes in zip(photos, found, strict=True)
    )
    write_table(folder / "boxes.csv", ["image", *table.columns[:-1]], table.to_dict("records"))
    scores, counts = np.array(found)[:, :, 4], np.array(list(map(len, truths)))
    samples = np.arange(len(photos)), *resamples([photo.digest for photo in photos])
    precisions = {}
    for overlap in OVERLAPS:
        right = np.array([hits(boxes, truth, overlap) for boxes, truth in zip(found, truths, strict=True)])
        value, *others = (
            average_precision(scores[rows].ravel(), right[rows].ravel(), counts[rows].sum())
            for rows in samples
        )
        low, high = percentile_interval(others)
        precisions[str(overlap)] = {"value": value, "low": low, "high": high}
    summary = {
        "format": FORMAT,
        "n": len(photos),
        "lesions": int(counts.sum()),
        "average_precision": precisions,
    }
    write_file(folder / "boxes.json", json.dumps(summary, indent=1))
    return summary

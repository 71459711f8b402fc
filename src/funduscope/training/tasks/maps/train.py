"""Training the maps network: first on marked photos, then on what it takes for lesions in healthy eyes."""

import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from numpy.typing import NDArray

from funduscope.datasets import masks
from funduscope.datasets.masks import Marked
from funduscope.imaging.preprocessing import Preprocessing, prepare
from funduscope.inference.card import Maps
from funduscope.inference.runtime import Session
from funduscope.progress import SILENT, Progress
from funduscope.training.data.cache import Cached
from funduscope.training.export.graph import export
from funduscope.training.loop import fit
from funduscope.training.recipe import Schedule
from funduscope.training.tasks.maps import unmarked
from funduscope.training.tasks.maps.details import DetailsTask, Plan, RefiningTask, Sheet, Sources, make_sheet
from funduscope.training.tasks.maps.landmarks import LandmarksTask, make_view
from funduscope.training.tasks.maps.network import SIZE, MapsNetwork
from funduscope.training.tasks.maps.quantise import quantise_first
from funduscope.training.tasks.maps.reload import load_graph
from funduscope.training.tasks.maps.thresholds import outline_thresholds, peaks_of, sure_thresholds

SCHEDULE = Schedule(
    epochs=8,
    batch_size=16,
    optimizer="adamw",
    learning_rate=2e-3,
    weight_decay=0.02,
    schedule="cosine",
    validate_every=4,
    keep="last",
)
_REFINING = SCHEDULE.model_copy(update={"epochs": 12, "learning_rate": 2e-4, "weight_decay": 0})
_RANGE_PHOTOS = 7
_HEALTHY_SHARE, _MODEL_LABELLED_SHARE = 0.68, 0.24
"""Beside marked photos, whose shares add up to 1."""


def _marked_sources(data: Path, progress: Progress) -> tuple[Sources, list[Marked]]:
    """The sheets to learn from, and the validation photos: every eighth of IDRiD's and DRIVE's."""
    lesions = masks.idrid_lesions(data / "idrid" / masks.IDRID_LESIONS, "train")
    vessels = masks.drive(data / "drive", "train")
    val = [*lesions[::8], *vessels[::8]]

    def sheets(photos: Sequence[Marked], looks: int) -> list[Sheet]:
        training = [photo for photo in photos if photo not in val]
        counted = progress.track(training, len(training), "Preparing")
        return [make_sheet(photo, looks, seed) for seed, photo in enumerate(counted)]

    return [
        (0.62, sheets(lesions, 6)),
        (0.15, sheets(masks.e_ophtha(data / "e-ophtha-ma"), 2)),
        (0.13, sheets(vessels, 4)),
        (0.10, sheets(masks.hrf(data / "hrf"), 2)),
    ], val


def _learn_marks(
    data: Path, sources: Sources, val: Sequence[Sheet], folder: Path, progress: Progress
) -> MapsNetwork:
    torch.manual_seed(SCHEDULE.seed)
    network = MapsNetwork(pretrained=True)
    for name, plan, changes in (
        ("first", Plan(patch=224, patches_per_epoch=24000), {"batch_size": 48}),
        ("second", Plan(patch=160, patches_per_epoch=8000), {"epochs": 16}),
    ):
        task = DetailsTask(getattr(network, name), plan, sources, val, SCHEDULE.seed)
        fit(task, SCHEDULE.model_copy(update=changes), folder / name, progress)
    located = [make_view(photo) for photo in masks.idrid_landmarks(data / "idrid", "train")]
    training = [view for index, view in enumerate(located) if index % 8]
    outlined = list(map(make_view, masks.idrid_lesions(data / "idrid" / masks.IDRID_LESIONS, "train")))
    landmarks = LandmarksTask(network.whole, training, outlined, located[::8], SCHEDULE.seed)
    fit(landmarks, SCHEDULE, folder / "landmarks", progress)
    return network


def _learn_healthy_eyes(
    graph: bytes, data: Path, marked: Sources, val: Sequence[Sheet], folder: Path, progress: Progress
) -> MapsNetwork:
    session = Session(graph, "maps")

    def sheets(photos: Sequence[Cached], make: Callable[[Cached, NDArray[Any], int], Sheet]) -> list[Sheet]:
        return [
            make(photo, unmarked.lesion_chances(photo, session, folder / "suspected"), seed)
            for seed, photo in enumerate(progress.track(photos, len(photos), "Looking for false marks"))
        ]

    sources = [
        *marked,
        (_HEALTHY_SHARE, sheets(unmarked.healthy_photos(data), unmarked.healthy_sheet)),
        (_MODEL_LABELLED_SHARE, sheets(unmarked.diseased_photos(data), unmarked.diseased_sheet)),
    ]
    network = MapsNetwork(pretrained=False)
    load_graph(network, graph)
    before = [weight.detach().clone() for weight in network.parameters()]
    for name in ("first", "second"):
        plan = Plan(patch=160, patches_per_epoch=4000)
        task = RefiningTask(getattr(network, name), plan, sources, val, _REFINING.seed)
        fit(task, _REFINING, folder / f"{name}-refined", progress)
    # Halfway between the old weights and the new, healthy eyes are told as well, and lesions are outlined
    # as well as before. With the new weights alone, soft exudates are not.
    for weight, old in zip(network.parameters(), before, strict=True):
        weight.detach().lerp_(old, 0.5)
    return network


def train_maps(
    data: Path, folder: Path, start: bytes | None = None, progress: Progress = SILENT
) -> tuple[bytes, Maps]:
    """Train on the public sets in `data`. Given the graph to `start` from, only the second step runs."""
    sources, val = _marked_sources(data, progress)
    val_sheets = [make_sheet(photo, 1, 0) for photo in val]
    inputs = [prepare(photo.path, Preprocessing(size=SIZE)).inputs for photo in val]

    def exported(network: MapsNetwork) -> bytes:
        return export(network, inputs[:2], ("details", "disc", "landmark_logits"))

    graph = start or exported(_learn_marks(data, sources, val_sheets, folder, progress))
    graph = exported(_learn_healthy_eyes(graph, data, sources, val_sheets, folder, progress))
    graph = quantise_first(graph, inputs[:_RANGE_PHOTOS])

    session = Session(graph, "maps")
    thresholds = outline_thresholds(val_sheets, [session(one)["details"] for one in inputs])
    kept = folder / f"val-{hashlib.sha256(graph).hexdigest()[:8]}"
    healthy = [
        peaks_of((unmarked.lesion_chances(photo, session, kept) for photo in photos), thresholds)
        for photos in (unmarked.sharp_photos(data, name, "val", healthy=True) for name in unmarked.SHARP_SETS)
    ]
    return graph, Maps(size=SIZE, thresholds=thresholds, sure=sure_thresholds(healthy, thresholds))

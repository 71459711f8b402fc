"""Training the parts of the maps network, and setting its thresholds."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from sklearn.metrics import precision_recall_curve

from funduscope.datasets import masks
from funduscope.datasets.load import load_dataset
from funduscope.datasets.masks import LESIONS, Marked
from funduscope.imaging.preprocessing import Preprocessing, prepare
from funduscope.screening.card import Maps
from funduscope.screening.maps import DETAILS
from funduscope.screening.runtime import Session
from funduscope.training.export import export
from funduscope.training.loop import fit
from funduscope.training.maps.details import DetailsTask, Plan, Sheet, make_sheet
from funduscope.training.maps.landmarks import LandmarksTask, make_view
from funduscope.training.maps.network import SIZE, MapsNetwork
from funduscope.training.recipe import Schedule
from funduscope.watcher import SILENT, Watcher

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
_DETAIL_RUNS = {
    Plan("resnet18", (96, 48, 24), patch=224, patches_per_epoch=24000): {"batch_size": 48},
    Plan("mobilenetv4_conv_small", (64, 32, 16), patch=160, patches_per_epoch=8000): {"epochs": 16},
}
_HEALTHY_PER_SET = 50


def detail_sources(data: Path) -> tuple[list[tuple[float, list[Marked], int]], list[Marked]]:
    """Each source's share of the patches, its photos and their number of looks; and the validation photos.

    Those are every eighth training photo of IDRiD and DRIVE.
    """
    lesions = masks.idrid_lesions(data / "idrid" / masks.IDRID_LESIONS, "train")
    vessels = masks.drive(data / "drive", "train")
    val = [*lesions[::8], *vessels[::8]]
    # Healthy eyes from other cameras teach that their dust and reflexes are no lesions.
    healthy = [
        Marked(example.path, dict.fromkeys(LESIONS))
        for name in ("eyepacs", "deepdrid", "odir")
        for example in [
            one for one in load_dataset(data / name).examples if (one.split, one.grade) == ("train", 0)
        ][::7][:_HEALTHY_PER_SET]
    ]
    sources = [
        (0.52, [photo for photo in lesions if photo not in val], 8),
        (0.12, masks.e_ophtha(data / "e-ophtha-ma"), 1),
        (0.14, [photo for photo in vessels if photo not in val], 6),
        (0.10, masks.hrf(data / "hrf"), 2),
        (0.12, healthy, 1),
    ]
    return sources, val


def train_maps(data: Path, folder: Path, watcher: Watcher = SILENT) -> tuple[bytes, Maps]:
    """`data` holds the public sets."""

    def sheets(photos: Sequence[Marked], looks: int) -> list[Sheet]:
        return [
            make_sheet(photo, looks, seed)
            for seed, photo in enumerate(watcher.track(photos, len(photos), "Preparing"))
        ]

    marked, val = detail_sources(data)
    sources = [(share, sheets(photos, looks)) for share, photos, looks in marked]
    val_sheets = [make_sheet(photo, 1, 0) for photo in val]
    details = []
    for plan, changes in _DETAIL_RUNS.items():
        torch.manual_seed(SCHEDULE.seed)
        task = DetailsTask(plan, sources, val_sheets, SCHEDULE.seed)
        fit(task, SCHEDULE.model_copy(update=changes), folder / plan.backbone, watcher)
        details.append(task.network)

    located = [make_view(photo) for photo in masks.idrid_landmarks(data / "idrid", "train")]
    training = [view for index, view in enumerate(located) if index % 8]
    outlined = [
        make_view(photo) for photo in masks.idrid_lesions(data / "idrid" / masks.IDRID_LESIONS, "train")
    ]
    torch.manual_seed(SCHEDULE.seed)
    landmarks = LandmarksTask(training, outlined, located[::8], SCHEDULE.seed)
    fit(landmarks, SCHEDULE, folder / "landmarks", watcher)

    inputs = [prepare(photo.path, Preprocessing(size=SIZE)).inputs for photo in val]
    graph = export(
        MapsNetwork(details[0], details[1], landmarks.whole),
        inputs[:2],
        ("details", "disc", "landmark_logits"),
    )
    session = Session(graph, "maps")
    chances = [session(one)["details"] for one in inputs]
    thresholds = {}
    for index, kind in enumerate(DETAILS):
        pairs = [
            (sheet.masks[kind], chance[index])
            for sheet, chance in zip(val_sheets, chances, strict=True)
            if kind in sheet.masks
        ]
        truth = np.array([np.zeros((SIZE, SIZE), bool) if mask is None else mask > 127 for mask, _ in pairs])
        precision, recall, cuts = precision_recall_curve(
            truth.ravel(), np.array([chance for _, chance in pairs]).round(2).ravel()
        )
        best = np.argmax((precision * recall / (precision + recall + 1e-9))[:-1])
        thresholds[kind] = round(float(np.clip(cuts[best], 0.2, 0.7)), 2)
    return graph, Maps(size=SIZE, thresholds=thresholds)

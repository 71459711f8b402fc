"""The one training loop. What it trains, on what, and how that is scored is a `Task`."""

import logging
import math
import time
import warnings
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

import cv2
import numpy as np
import torch
from lightning import LightningModule, Trainer
from lightning.pytorch.callbacks import ModelCheckpoint
from lightning.pytorch.plugins import TorchCheckpointIO
from lightning.pytorch.utilities.warnings import PossibleUserWarning
from safetensors.torch import load_file, save
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset, Subset

from funduscope.errors import TrainingError
from funduscope.files import replacing
from funduscope.progress import SILENT, Progress
from funduscope.screening.pool import cores
from funduscope.training.networks.base import Tensors
from funduscope.training.recipe import Schedule

History: TypeAlias = list[dict[str, float]]
"""One row an epoch. Rows of validated epochs hold `score`, where more is better."""
_WARM_UP = 0.03
_FIGURES_SHOWN = 3


class Task(ABC):
    """A network, its data and its loss."""

    network: nn.Module

    @abstractmethod
    def training_data(self, epoch: int) -> Dataset[Any]:
        """The epoch's items, already in random order."""

    @abstractmethod
    def validation_data(self, epoch: int) -> Dataset[Any]: ...

    @abstractmethod
    def step(self, batch: Tensors) -> tuple[Tensor, Tensors]:
        """The batch's loss, and what `score` needs to know of it."""

    @abstractmethod
    def score(self, seen: Tensors) -> dict[str, float]:
        """Figures for a whole epoch. The first few are shown."""

    def finish_batch(self, batch: Tensors) -> Tensors:
        """Do what is left to do to a batch once it is on the device."""
        return batch

    def begin_epoch(self, epoch: int) -> None:  # noqa: B027
        """Freeze or thaw parts of the network."""

    def rates(self) -> dict[nn.Parameter, float]:
        """The weights to train, each with its learning rate as a multiple of the schedule's."""
        return dict.fromkeys(self.network.parameters(), 1.0)

    def fitness(self, figures: dict[str, float]) -> float:
        """What is to be improved, from `score`'s figures and `loss`. More is better."""
        return next(iter(figures.values()))


def learning_rate(schedule: Schedule, done: float, history: History) -> float:
    """The rate at a point of the run. It keeps no state of its own, so resuming cannot lose any."""
    factor = 1.0
    if schedule.schedule == "cosine":
        factor = min(1, done / _WARM_UP) * (0.01 + 0.99 * (1 + math.cos(math.pi * done)) / 2)
    elif schedule.schedule == "plateau":
        waits = _waits([-row["val_loss"] for row in history if "val_loss" in row])
        factor = 0.1 ** sum(wait > 0 and wait % schedule.plateau_patience == 0 for wait in waits)
    return schedule.learning_rate * factor


def _scores(history: History) -> list[float]:
    return [row["score"] for row in history if "score" in row]


def _waits(scores: list[float]) -> list[int]:
    """For each validation, how many had passed since the best one."""
    return [index - int(np.argmax(scores[: index + 1])) for index in range(len(scores))]


def _finished(schedule: Schedule, history: History) -> bool:
    return len(history) >= schedule.epochs or schedule.patience in _waits(_scores(history))


def weights_as_bytes(network: nn.Module) -> bytes:
    """The network's weights in the safetensors format."""
    return save({name: value.cpu().contiguous() for name, value in network.state_dict().items()})


def _one_thread(worker: int) -> None:
    cv2.setNumThreads(0)


class _Loop(LightningModule):
    def __init__(self, task: Task, schedule: Schedule, kept: Path, progress: Progress) -> None:
        super().__init__()
        self.task, self.schedule, self.kept, self.progress = task, schedule, kept, progress
        self.network = task.network
        self.history: History = []
        self.seen: dict[str, list[Tensors]] = {"train": [], "val": []}
        self.began = 0.0

    def _loader(self, data: Dataset[Any], batch_size: int, drop_last: bool = False) -> DataLoader[Any]:
        # On a CPU, loader processes would only take cores from the network.
        workers = min(12, cores() // self.trainer.world_size) if self.device.type == "cuda" else 0
        # With a generator of its own, making a loader takes no draw from dropout's, resumed or not.
        return DataLoader(
            data,
            batch_size,
            num_workers=workers,
            pin_memory=workers > 0,
            drop_last=drop_last,
            worker_init_fn=_one_thread,
            generator=torch.Generator(),
        )

    def train_dataloader(self) -> DataLoader[Any]:
        data: Any = self.task.training_data(self.current_epoch)
        ranks = self.trainer.world_size
        mine = range(self.global_rank, len(data) - len(data) % ranks, ranks)
        return self._loader(Subset(data, mine), min(self.schedule.batch_size, len(mine)), drop_last=True)

    def val_dataloader(self) -> DataLoader[Any]:
        return self._loader(self.task.validation_data(self.current_epoch), self.schedule.batch_size // 2)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        alike = defaultdict(list)
        for weight, factor in self.task.rates().items():
            alike[weight.ndim <= 1, factor].append(weight)
        groups = [
            {"params": weights, "factor": factor, "weight_decay": 0 if flat else self.schedule.weight_decay}
            for (flat, factor), weights in sorted(alike.items())
        ]
        kind = torch.optim.AdamW if self.schedule.optimizer == "adamw" else torch.optim.Adam
        return kind(groups, self.schedule.learning_rate, foreach=True)

    def on_train_epoch_start(self) -> None:
        self.began = time.monotonic()
        seed = np.random.SeedSequence([self.schedule.seed, self.current_epoch, self.global_rank])
        torch.manual_seed(int(seed.generate_state(1)[0]))
        self.network.train()
        self.task.begin_epoch(self.current_epoch)

    def on_train_batch_start(self, batch: Tensors, batch_idx: int) -> None:
        done = self.current_epoch + (batch_idx + 0.5) / self.trainer.num_training_batches
        rate = learning_rate(self.schedule, done / self.schedule.epochs, self.history)
        for group in self.trainer.optimizers[0].param_groups:
            group["lr"] = rate * group.get("factor", 1)

    def on_after_batch_transfer(self, batch: Tensors, dataloader_idx: int) -> Tensors:
        return self.task.finish_batch(batch)

    def _step(self, batch: Tensors, split: str) -> Tensor:
        loss, seen = (self._fast_step if split == "train" else self.task.step)(batch)
        # Nothing is read here, since a GPU would stand idle while it is.
        self.seen[split].append({key: value.detach() for key, value in (seen | {"loss": loss[None]}).items()})
        return loss

    @cached_property
    def _fast_step(self) -> Callable[[Tensors], tuple[Tensor, Tensors]]:
        wanted = self.schedule.compile and self.device.type == "cuda"
        return torch.compile(self.task.step, dynamic=False) if wanted else self.task.step

    def training_step(self, batch: Tensors) -> Tensor:
        return self._step(batch, "train")

    def validation_step(self, batch: Tensors) -> None:
        self._step(batch, "val")

    def on_train_epoch_end(self) -> None:
        row: dict[str, float] = {"epoch": self.current_epoch + 1}
        for split, batches in self.seen.items():
            if batches:
                seen = {key: torch.cat([batch[key] for batch in batches]).cpu() for key in batches[0]}
                if not seen["loss"].isfinite().all():
                    raise TrainingError("The loss is no longer a number. Try a lower learning_rate.")
                figures = self.task.score(seen)
                row[f"{split}_loss"] = float(seen["loss"].mean())
                row |= {f"{split}_{name}": value for name, value in figures.items()}
                if split == "val":
                    row["score"] = self.task.fitness(figures | {"loss": row["val_loss"]})
                batches.clear()
        row["seconds"] = time.monotonic() - self.began
        self.history.append(row)
        self.trainer.should_stop = _finished(self.schedule, self.history)
        if not self.trainer.is_global_zero:
            return
        waits = _waits(_scores(self.history))
        if self.schedule.keep == "last" or not waits or ("score" in row and waits[-1] == 0):
            with replacing(self.kept) as scratch:
                scratch.write_bytes(weights_as_bytes(self.network))
        shown = ["train_loss", *[key for key in row if key.startswith("val_")][: 1 + _FIGURES_SHOWN]]
        figures_text = ", ".join(f"{key} {row[key]:.3f}" for key in shown)
        self.progress.say(
            f"Epoch {len(self.history)}/{self.schedule.epochs}, {row['seconds']:.0f} s: {figures_text}"
        )

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["history"] = self.history

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.history = checkpoint["history"]


class _AtomicCheckpoints(TorchCheckpointIO):
    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        with replacing(Path(path)) as scratch, scratch.open("wb") as stream:
            torch.save(checkpoint, stream)


def has_fast_bfloat16() -> bool:
    if torch.cuda.is_available():
        return torch.cuda.is_bf16_supported(including_emulation=False)
    abilities = torch.cpu.get_capabilities()
    return bool(abilities.get("avx512_bf16") or abilities.get("amx_bf16"))


def fit(task: Task, schedule: Schedule, folder: Path, progress: Progress = SILENT) -> History:
    """Train, going on from the checkpoint in `folder` if there is one, and load the weights to keep."""
    checkpoint, kept = folder / "last.ckpt", folder / "kept.safetensors"

    def history() -> History:
        return torch.load(checkpoint, "cpu", weights_only=True)["history"] if checkpoint.exists() else []

    if not _finished(schedule, history()):
        logging.getLogger("lightning.pytorch").setLevel(logging.WARNING)
        task.network.to(memory_format=torch.channels_last).train()
        trainer = Trainer(
            accelerator="cuda" if torch.cuda.is_available() else "cpu",
            devices=schedule.processes,
            strategy="ddp_spawn_find_unused_parameters_true" if schedule.processes > 1 else "auto",
            use_distributed_sampler=False,
            precision="bf16-mixed" if has_fast_bfloat16() else "32-true",
            max_epochs=schedule.epochs,
            check_val_every_n_epoch=min(schedule.validate_every, schedule.epochs),
            num_sanity_val_steps=0,
            reload_dataloaders_every_n_epochs=1,
            gradient_clip_val=5,
            callbacks=[
                ModelCheckpoint(folder, "last", save_on_train_epoch_end=True, enable_version_counter=False)
            ],
            plugins=[_AtomicCheckpoints()],
            logger=False,
            enable_progress_bar=progress.bars,
            enable_model_summary=False,
        )
        with warnings.catch_warnings():
            # Lightning advises against three things done on purpose here: no loader processes on a
            # CPU, frozen layers in eval mode, and a checkpoint folder that is not empty on resuming.
            warnings.simplefilter("ignore", PossibleUserWarning)
            warnings.filterwarnings("ignore", "Checkpoint directory")
            warnings.filterwarnings("ignore", ".*LeafSpec")  # Lightning's own use of torch
            resume_from = checkpoint if checkpoint.exists() else None
            trainer.fit(_Loop(task, schedule, kept, progress), ckpt_path=resume_from, weights_only=True)
    task.network.load_state_dict(load_file(kept))
    task.network.cpu().eval()
    return history()

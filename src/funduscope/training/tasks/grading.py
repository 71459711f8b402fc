"""Learning to grade: the task that every recipe hands to the loop."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset

from funduscope.datasets.dataset import Example
from funduscope.domain.scales import first_referable
from funduscope.errors import RecipeError
from funduscope.progress import Progress
from funduscope.training.augment.batch import augment_batch
from funduscope.training.data.batches import Photos
from funduscope.training.data.cache import Cached, cache_folder
from funduscope.training.data.labels import class_weights, possible_edema, set_priors
from funduscope.training.data.sampling import chances, draw
from funduscope.training.data.trunk_cache import TrunkCache, TrunkOutputs
from funduscope.training.loop import History, Task, fit
from funduscope.training.losses import Loss, range_loss
from funduscope.training.networks.backbone import Backbone
from funduscope.training.networks.base import Network, Tensors
from funduscope.training.recipe import ALL_STAGES, Recipe, TransferRecipe
from funduscope.training.registries import LOSSES, NETWORKS
from funduscope.training.tasks.boxes import box_loss
from funduscope.training.tasks.losses import known_binary_loss
from funduscope.training.tasks.scoring import epoch_figures


def learnt_outputs(recipe: Recipe, examples: Sequence[Example]) -> set[str]:
    """With no eye that has edema to learn from, a network would learn that there is none. So for the rest."""
    learnt = {"grade_logits"}
    if recipe.weight_of("edema") and any((one.possible_edema or (0, 0))[0] for one in examples):
        learnt.add("edema_logits")
    if recipe.weight_of("other") and any(any(one.other.values()) for one in examples):
        learnt.add("other_logits")
    if recipe.weight_of("box") and any(one.masks for one in examples):
        learnt |= {"boxes", "box_scores"}
    return learnt


def edema_prior(grade_priors: Tensor, referable: int) -> Tensor:
    """It follows the odds of a referable grade, since most sets state edema only where there is none."""
    odds = grade_priors[:, referable:].logsumexp(1) - grade_priors[:, :referable].logsumexp(1)
    return torch.stack([torch.zeros_like(odds), odds, odds], 1)


class GradingTask(Task):
    """A network learns from the `train` split of `photos`, and is scored on the graded ones of `val`."""

    network: Network

    def __init__(self, network: Network, recipe: Recipe, photos: Sequence[Cached]) -> None:
        self.network, self.recipe, self.scale = network, recipe, photos[0].example.scale
        self.loss: Loss = LOSSES.find(recipe.loss)(**recipe.model_extra or {})
        train = [photo for photo in photos if photo.example.split == "train"]
        self.learnt = learnt_outputs(recipe, [photo.example for photo in train])
        if recipe.weight_of("box") and "boxes" not in self.learnt:
            raise RecipeError("box_weight needs marked lesions; add IDRiD's 'A. Segmentation' as a set.")
        self.train = [photo for photo in train if self.teaches(photo.example)]
        self.val = [
            photo for photo in photos if photo.example.split == "val" and photo.example.grade is not None
        ]
        self.trunk_cache: TrunkCache | None = None
        examples = [photo.example for photo in self.train]
        self.class_weights = torch.tensor(class_weights(examples), dtype=torch.float32)
        drawn = chances(self.train, recipe, recipe.preprocessing.size)
        self.priors = set_priors(examples, drawn) if recipe.set_priors else {}

    @property
    def outputs(self) -> set[str]:
        """Those that this task gives a meaning."""
        return self.learnt

    def teaches(self, example: Example) -> bool:
        """Whether a training photo has a label for any output that is learnt."""
        return bool(
            example.possible_grades
            or ("edema_logits" in self.learnt and possible_edema(example))
            or ("other_logits" in self.learnt and example.other)
            or ("boxes" in self.learnt and example.masks)
        )

    def _plain(self, photos: Sequence[Cached], size: int) -> Dataset[Any]:
        if self.trunk_cache:
            return TrunkOutputs(self.trunk_cache, [(photo, 0) for photo in photos])
        return Photos(photos, size)

    def validation_data(self, epoch: int) -> Dataset[Any]:
        return self._plain(self.val, self.recipe.size_in(epoch))

    def training_data(self, epoch: int) -> Dataset[Any]:
        recipe, seed = self.recipe, (self.recipe.seed, self.network.phase, epoch)
        size, random = recipe.size_in(epoch), np.random.default_rng(seed)
        drawn = draw(chances(self.train, recipe, size), recipe.epoch_length(len(self.train)), random)
        photos = [self.train[index] for index in drawn]
        if self.trunk_cache and isinstance(recipe, TransferRecipe):
            views = random.integers(recipe.frozen_views, size=len(photos)).tolist()
            return TrunkOutputs(self.trunk_cache, list(zip(photos, views, strict=True)))
        return Photos(photos, size, recipe.augment, seed, lesions="boxes" in self.learnt)

    def backbones(self) -> list[Backbone]:
        return [part for part in self.network.modules() if isinstance(part, Backbone)]

    def begin_epoch(self, epoch: int) -> None:
        if isinstance(self.recipe, TransferRecipe):
            for backbone in self.backbones():
                backbone.freeze(self.network.frozen_stages(self.recipe.frozen_in(epoch)))

    def rates(self) -> dict[nn.Parameter, float]:
        """A backbone's last block learns at the recipe's rate, and each earlier one by `layer_decay` less."""
        recipe = self.recipe
        weights = [
            weight
            for name, weight in self.network.named_parameters()
            if recipe.weight_of("other") or not name.startswith("other.")
        ]
        if not isinstance(recipe, TransferRecipe):
            return dict.fromkeys(weights, 1.0)
        rates = dict.fromkeys(
            weights, (recipe.head_learning_rate or recipe.learning_rate) / recipe.learning_rate
        )
        for backbone in self.backbones():
            for depth, block in enumerate(reversed(backbone.blocks)):
                rates |= dict.fromkeys(block.weights(), recipe.layer_decay**depth)
        return rates

    def finish_batch(self, batch: dict[str, Any]) -> Tensors:
        sets = batch.pop("set")
        if self.priors and self.network.training:
            flat = np.zeros(batch["grades"].shape[1])
            priors = np.array([self.priors.get(name, flat) for name in sets], np.float32)
            batch["priors"] = torch.from_numpy(priors).to(batch["grades"].device)
        if "affine" in batch:
            batch["image"] = augment_batch(batch["image"], batch.pop("affine"), self.recipe.augment)
        return {key: value.float() if value.dtype == torch.half else value for key, value in batch.items()}

    def step(self, batch: Tensors) -> tuple[Tensor, Tensors]:
        if self.trunk_cache:
            return self.judge(self.network.head(batch), batch)
        return self.judge(self.network(batch["image"], batch.get("features")), batch)

    def judge(self, outputs: Tensors, batch: Tensors) -> tuple[Tensor, Tensors]:
        """The loss of a network's outputs against the batch's labels, and what `score` needs."""
        recipe, possible = self.recipe, batch["grades"]
        prior = batch.get("priors")
        weights = (~possible.all(1)).float()
        if recipe.class_weights:
            weights = weights * (possible * self.class_weights.to(weights)).sum(1) / possible.sum(1)
        trained = self.network.trained_logits(outputs)
        adjusted = trained if prior is None else [logits + prior for logits in trained]
        terms = [(weights * self.loss(logits.float(), possible)).mean() for logits in adjusted]
        if "edema_logits" in self.learnt:
            offset = 0 if prior is None else edema_prior(prior, first_referable(self.scale))
            surprise = range_loss(outputs["edema_logits"] + offset, batch["edema"])
            terms.append(recipe.weight_of("edema") * surprise.mean())
        if "other_logits" in self.learnt:
            surprise = known_binary_loss(outputs["other_logits"], batch["other"]).sum(1)
            terms.append(recipe.weight_of("other") * surprise.mean())
        if "lesions" in batch:
            terms.append(recipe.weight_of("box") * box_loss(outputs, batch["lesions"], batch["marked"]))
        seen = {"grades": possible, "chances": torch.stack(trained).float().softmax(2).mean(0)}
        if members := self.network.member_logits(outputs):
            seen["member_logits"] = torch.stack(members, 1).float()
        return torch.stack(terms).sum(), seen

    def score(self, seen: Tensors) -> dict[str, float]:
        exact = seen["grades"].sum(1) == 1
        possible = seen["grades"][exact]

        def figures(chances: Tensor) -> dict[str, float]:
            truth, cuts = possible.int().argmax(1).numpy(), self.recipe.grade_rule == "cuts"
            return epoch_figures(truth, chances.numpy(), first_referable(self.scale), cuts)

        found = figures(seen["chances"][exact])
        members = seen["member_logits"][exact].unbind(1) if "member_logits" in seen else ()
        for number, logits in enumerate(members, 1):
            own = figures(logits.softmax(1)) | {"loss": float(self.loss(logits, possible).mean())}
            found |= {f"{name}_stream_{number}": own[name] for name in ("loss", "qwk", "accuracy")}
        return found

    def fitness(self, figures: dict[str, float]) -> float:
        value = float(np.nan_to_num(figures[self.recipe.select]))
        return -value if self.recipe.select == "loss" else value

    def fit_phases(self, folder: Path, progress: Progress) -> History:
        """Run each of the network's phases through the loop."""
        recipe, network = self.recipe, self.network
        history: History = []
        # Other runs may share a trunk that is Funduscope's own and has never been trained here.
        shared = recipe.network in NETWORKS.built_in
        folder.mkdir(parents=True, exist_ok=True)
        for phase, share in enumerate(network.phases):
            network.phase = phase
            with TemporaryDirectory(dir=folder) as scratch:
                trunk_seconds = self._cache_trunk(cache_folder() if shared else Path(scratch))
                shared = shared and self.trunk_cache is not None
                items = DataLoader(self._plain(self.train, recipe.preprocessing.size), 64)
                network.eval().begin_phase(map(self.finish_batch, items))
                schedule = recipe.model_copy(update={"epochs": max(1, round(share * recipe.epochs))})
                rows = fit(self, schedule, folder / f"phase-{phase + 1}", progress)
            if self.trunk_cache:
                rows[0]["trunk_seconds"] = trunk_seconds
            history += [row | {"epoch": len(history) + row["epoch"], "phase": phase + 1} for row in rows]
        return history

    def _cache_trunk(self, parent: Path) -> float:
        """If the trunk has nothing to learn in this phase, run it once for all. Returns what that costs."""
        recipe, network = self.recipe, self.network
        self.trunk_cache = None
        if not isinstance(recipe, TransferRecipe) or recipe.ramp or "boxes" in self.learnt:
            return 0
        if network.frozen_stages(recipe.frozen_stages) < ALL_STAGES:
            return 0
        self.begin_epoch(0)
        maps = network.eval().trunk(torch.from_numpy(self.train[0].inputs()["image"])[None])
        if any(cells.requires_grad for cells in maps.values()):
            return 0
        # A user's network may inherit `pools` and yet have a head that looks at every cell.
        self.trunk_cache = TrunkCache(
            network, recipe, parent, network.pools and recipe.network in NETWORKS.built_in
        )
        views = [(photo, view) for photo in self.train for view in range(recipe.frozen_views)]
        return self.trunk_cache.fill(views + [(photo, 0) for photo in self.val])

"""From a recipe and its data to the task that the loop runs."""

from dataclasses import replace
from pathlib import Path

import torch

from funduscope.domain.scales import OTHER_FINDINGS
from funduscope.errors import RecipeError
from funduscope.inference.model_file import photo_key
from funduscope.training.data.gather import Data
from funduscope.training.data.labels import EDEMA_RISKS
from funduscope.training.export.model import Grader
from funduscope.training.networks.base import as_batch
from funduscope.training.networks.screening import ScreeningRecipe
from funduscope.training.recipe import Recipe, TransferRecipe
from funduscope.training.tasks.distillation import DistillingTask
from funduscope.training.tasks.grading import GradingTask
from funduscope.training.weights import starting_network, trained_network

_INHERITED = {"edema_logits", "other_logits"}


def grading_task(recipe: Recipe, data: Data) -> tuple[GradingTask, Grader]:
    """The task, and the grader that it will train. One that could not end in a model file is refused."""
    teachers = [trained_network(Path(folder)) for folder in recipe.teacher_runs]
    network, recipe, parent = starting_network(recipe, data.scale)
    sources = [model for model in (parent, *(model for _, model in teachers)) if model]
    data = _without_seen_val(data, {key for model in sources for key in model.trained_on()})
    task = (
        DistillingTask(network, recipe, data.photos, teachers)
        if teachers and isinstance(recipe, ScreeningRecipe)
        else GradingTask(network, recipe, data.photos)
    )
    inherited = _INHERITED & set(parent.card.outputs if parent else ())
    outputs = ["grade_logits", *sorted((task.outputs | inherited) - {"grade_logits"}), "evidence"]
    _check(task, outputs, data.grades)
    _check_loss(task, data.grades)
    return task, Grader(network, recipe, data, task.train, outputs, sources)


def _without_seen_val(data: Data, seen: set[bytes]) -> Data:
    photos = [
        photo for photo in data.photos if photo.example.split != "val" or photo_key(photo.digest) not in seen
    ]
    if len(photos) == len(data.photos):
        return data
    met = f"A source of the weights was trained on {len(data.photos) - len(photos)} photos of `val`"
    unseen = replace(data, photos=photos, duplicates=[], notes=[*data.notes, f"{met}, which are left out."])
    if unseen.graded("val"):
        return unseen
    return replace(
        data, notes=[*data.notes, f"{met}. There are no others, so the thresholds may be too lax."]
    )


def _check(task: GradingTask, outputs: list[str], grades: int) -> None:
    recipe, name = task.recipe, task.recipe.network
    is_staged = isinstance(recipe, TransferRecipe) and (
        task.network.frozen_stages(recipe.frozen_stages) or recipe.layer_decay < 1
    )
    if is_staged and not task.backbones():
        raise RecipeError(f"frozen_stages and layer_decay need a Backbone, and the network {name} has none.")
    if recipe.ramp and any(backbone.fixed_size for backbone in task.backbones()):
        raise RecipeError("This backbone takes one size of picture, so it cannot ramp; set ramp=[].")
    inputs = as_batch(task.val[0].inputs())
    with torch.no_grad():
        if not isinstance(task.network.eval().trunk(inputs["image"]), dict):
            raise RecipeError(f'The trunk of the network {name} must give a dict, as in {{"map": cells}}.')
        found = task.network(*inputs.values())
    if missing := [output for output in outputs if output not in found]:
        raise RecipeError(f"The network {name} has no output {missing[0]!r}, which its model file needs.")
    widths = {"grade_logits": grades, "edema_logits": EDEMA_RISKS, "other_logits": len(OTHER_FINDINGS)}
    for output in widths.keys() & outputs:
        if found[output].shape != (1, widths[output]):
            raise RecipeError(f"The {output} of the network {name} must be N x {widths[output]}.")
    if found["evidence"].ndim != 3:
        raise RecipeError(f"The evidence of the network {name} must be N x height x width.")


def _check_loss(task: GradingTask, grades: int) -> None:
    """A batch's mean would pass unnoticed, and take the class weights and the ungraded photos' masks away."""
    possible = torch.eye(grades, dtype=torch.bool).repeat(2, 1)
    if task.loss(possible.float(), possible).shape != (len(possible),):
        raise RecipeError(
            f"The loss {task.recipe.loss} must give one number for each photo, as with reduction='none'."
        )

"""From a recipe and its data to the task that the loop runs."""

from pathlib import Path

from funduscope.inference.model_file import ModelFile, photo_key
from funduscope.training.data.gather import Data
from funduscope.training.recipe import Recipe
from funduscope.training.tasks.distillation import DistillingTask
from funduscope.training.tasks.grading import GradingTask
from funduscope.training.weights import starting_network, trained_network


def grading_task(recipe: Recipe, data: Data) -> tuple[GradingTask, list[ModelFile]]:
    """The task, and the models that it learns from: the one it starts from, and its teachers."""
    teachers = [trained_network(Path(folder)) for folder in recipe.teachers]
    network, parent = starting_network(recipe, data.grades)
    sources = [model for model in (parent, *(model for _, model in teachers)) if model]
    given = network, recipe, data.grades, data.photos
    task = DistillingTask(*given, teachers) if teachers else GradingTask(*given)
    task.gives_edema |= bool(parent and "edema_logits" in parent.card.outputs)
    seen = set().union(*(model.trained_on() for model in sources))
    task.val = [photo for photo in task.val if photo_key(photo.digest) not in seen] or task.val
    return task, sources

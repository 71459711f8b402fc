"""From a recipe and its data to the task that the loop runs."""

from pathlib import Path

from funduscope.screening.model_file import ModelFile
from funduscope.training.data import Data
from funduscope.training.distillation import DistillingTask
from funduscope.training.grading_task import GradingTask
from funduscope.training.recipe import Recipe
from funduscope.training.weights import starting_network, trained_network


def grading_task(recipe: Recipe, data: Data) -> tuple[GradingTask, list[ModelFile]]:
    """The task, and the models that it learns from: the one it starts from, and its teachers."""
    teachers = [trained_network(Path(folder)) for folder in recipe.teachers]
    network, parent = starting_network(recipe, data.grades)
    sources = [model for model in (parent, *(model for _, model in teachers)) if model]
    if teachers:
        return DistillingTask(network, recipe, data.grades, data.photos, teachers), sources
    return GradingTask(network, recipe, data.grades, data.photos), sources

"""What a recipe's `search` leaves to try."""

from funduscope.errors import RecipeError
from funduscope.progress import Progress
from funduscope.training.recipe import Range, Recipe


def ranges_to_search(recipe: Recipe, progress: Progress) -> dict[str, Range]:
    """Checked, and without the keys that would do nothing in any trial."""
    if "select" in recipe.search:
        raise RecipeError("The key select cannot be searched, since trials are compared by it.")
    variants = [
        recipe.changed({key: value})
        for key, allowed in recipe.search.items()
        for value in allowed.choices or (allowed.low, allowed.high)
    ]
    ranges = {}
    for key, allowed in recipe.search.items():
        if all(key in variant.idle_keys() for variant in variants):
            progress.say(f"The key {key} is not searched, since it needs {variants[0].idle_keys()[key]}.")
        elif allowed.choices or not _takes_fractions(recipe, key, allowed):
            ranges[key] = allowed
        else:
            ranges[key] = Range(low=float(allowed.low), high=float(allowed.high), log=allowed.log)
    if not ranges:
        raise RecipeError(
            "The recipe has nothing to search; set a range, such as search.dropout={low=0.1,high=0.5}."
        )
    return ranges


def _takes_fractions(recipe: Recipe, key: str, allowed: Range) -> bool:
    """The key says so, and not the way in which its range is written: `{low=0, high=1}` may be a share."""
    try:
        recipe.changed({key: min(allowed.low + 0.5, allowed.high)})
    except RecipeError:
        return False
    return True

"""Grading photos from Python."""

import os
from collections.abc import Iterable, Iterator
from functools import cache

from PIL import Image

from funduscope.api.result import Result
from funduscope.errors import UsageError
from funduscope.imaging.photo import Source
from funduscope.inference.model_file import ModelFile
from funduscope.inference.networks import Networks
from funduscope.screening.identity import Identifier, path_of


class Screener:
    """Keeps a model loaded. It can be shared between threads.

    Args:
        model: A model file or a run folder. By default, the bundled model.

    >>> screener = Screener()  # doctest: +SKIP
    >>> [result.decision for result in screener.grade_many(["a.jpg", "b.jpg"])]  # doctest: +SKIP
    ['routine', 'refer']
    """

    def __init__(self, model: str | os.PathLike[str] | ModelFile | None = None) -> None:
        self.model = model if isinstance(model, ModelFile) else ModelFile.open(model)
        self.card, self.networks = self.model.card, Networks(self.model)

    def grade(self, photo: Source) -> Result:
        """Grade one photo. A bad file gives an `unreadable` result.

        Args:
            photo: A path, bytes, a Pillow image or an RGB array.
        """
        return Result.of(Identifier().file(self.networks.examine(photo), path_of(photo)))

    def grade_many(self, photos: Iterable[Source], workers: int | None = None) -> Iterator[Result]:
        """Stream one result for each photo, in order.

        Args:
            photos: Each is anything that `grade` takes.
            workers: How many processes grade. By default, one a core.
        """
        from funduscope.screening.batch import grade_stream

        if isinstance(photos, str | os.PathLike | bytes | Image.Image):
            raise UsageError(
                "grade_many takes several photos, such as sorted(folder.iterdir()); grade takes one."
            )
        return (Result.of(photo) for photo in grade_stream(self.networks, photos, workers=workers))


@cache
def _bundled() -> Screener:
    return Screener()


def grade(photo: Source) -> Result:
    """Grade one photo with the bundled model, which stays loaded after the first call.

    Args:
        photo: A path, bytes, a Pillow image or an RGB array.
    """
    return _bundled().grade(photo)

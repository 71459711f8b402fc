"""Grading photos from Python."""

import os
from collections.abc import Iterable, Iterator
from functools import cache

from PIL import Image

from funduscope.domain.result import Result
from funduscope.errors import UsageError
from funduscope.imaging.photo import Source
from funduscope.inference.model_file import ModelFile
from funduscope.inference.networks import Networks
from funduscope.screening.identity import Identifier
from funduscope.screening.results import result_of


class Screener:
    """Keeps a model loaded. It can be shared between threads.

    >>> screener = Screener()  # doctest: +SKIP
    >>> [result.decision for result in screener.grade_many(["a.jpg", "b.jpg"])]  # doctest: +SKIP
    ['routine', 'refer']
    """

    def __init__(self, model: str | os.PathLike[str] | ModelFile | None = None) -> None:
        self.model = model if isinstance(model, ModelFile) else ModelFile.open(model)
        self.card, self.networks = self.model.card, Networks(self.model)

    def grade(self, photo: Source) -> Result:
        """Grade a path, bytes, a Pillow image or an RGB array. A bad file gives an `unreadable` result."""
        return Identifier().label(result_of(self.networks.examine(photo)), photo)

    def grade_many(self, photos: Iterable[Source], workers: int | None = None) -> Iterator[Result]:
        """Stream one result for each photo, in order, from one worker process a core."""
        from funduscope.screening.batch import grade_stream

        if isinstance(photos, str | os.PathLike | bytes | Image.Image):
            raise UsageError(
                "grade_many takes several photos, such as sorted(folder.iterdir()); grade takes one."
            )
        return grade_stream(self, photos, workers=workers)


@cache
def _bundled() -> Screener:
    return Screener()


def grade(photo: Source) -> Result:
    """Grade one photo with the bundled model, which stays loaded after the first call."""
    return _bundled().grade(photo)

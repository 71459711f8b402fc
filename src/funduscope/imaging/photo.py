"""What a decoded photo is, and the limits on one."""

import os
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from numpy.typing import NDArray
from PIL import Image

from funduscope.domain.tags import Tags
from funduscope.errors import PhotoError

Pixels: TypeAlias = NDArray[Any]
"""An 8-bit RGB picture, height x width x 3."""
Source: TypeAlias = str | os.PathLike[str] | bytes | Image.Image | NDArray[Any]

MAX_BYTES = 500_000_000
MAX_PIXELS = 200_000_000
MAX_FRAMES = 100
CUT_SHORT = "The file is cut short or damaged; copy it from the camera again."


@dataclass(frozen=True)
class Photo:
    """One frame, as displayed and in sRGB, perhaps at a reduced scale."""

    pixels: Pixels
    size: tuple[int, int]
    """Width and height at full scale."""
    frames: int = 1
    tags: Tags = field(default_factory=Tags)


def check_size(width: int, height: int, frames: int = 1) -> None:
    """Refuse, from its header alone, a picture that is past the limits."""
    if frames > MAX_FRAMES:
        raise PhotoError(f"The file has more than {MAX_FRAMES} frames, which is the limit.")
    if width * height * frames > MAX_PIXELS:
        raise PhotoError(f"The picture has more than {MAX_PIXELS // 10**6} megapixels, which is the limit.")

"""Which of a file's frames are photos. Each of them may be another field, or the other eye."""

from typing import Any

from funduscope.imaging.photo import check_size

END_OF_JPEG = b"\xff\xd9"
_LARGEST_PREVIEW = 512
_NEW_SUBFILE_TYPE, _MP_ENTRIES = 254, 0xB002


def photo_frames(image: Any, data: bytes) -> list[int]:
    """Their numbers, without previews. The Pillow image is used up."""
    count: int = image.n_frames
    if image.format not in ("TIFF", "MPO", "HEIF"):  # an animation's frames are all of one size
        check_size(image.width, image.height, count)
        return list(range(count))
    check_size(1, 1, count // 2)  # each photo may have a preview
    longest: dict[int, int] = {}
    for number in range(count):
        if _seek_photo(image, number, data):
            longest[number] = max(image.size)
    least = min(_LARGEST_PREVIEW, max(longest.values(), default=0) // 2)
    return [number for number, side in longest.items() if side > least] or [0]


def _seek_photo(image: Any, number: int, data: bytes) -> bool:
    """Go to a frame, and say whether it is there and not marked as a preview."""
    if image.format == "MPO":
        if "Thumbnail" in image.mpinfo[_MP_ENTRIES][number]["Attribute"]["MPType"]:
            return False
        try:
            image.seek(number)
        except (SyntaxError, ValueError):
            if data.endswith(END_OF_JPEG):  # a whole file, in which an editor left the list of frames
                return False
            raise
        return True
    image.seek(number)
    return image.format != "TIFF" or not image.getexif().get(_NEW_SUBFILE_TYPE, 0) & 1

"""Patient and eye from a file name."""

import re
from pathlib import PurePath

from funduscope.domain.scales import Eye

EYE_WORDS: dict[str, Eye] = {
    **dict.fromkeys(("left", "l", "os", "le"), "left"),
    **dict.fromkeys(("right", "r", "od", "re"), "right"),
}
_NAME = re.compile(
    r"(?:(?P<patient>.*[^-_ .])[-_ .]+)?(?P<eye>left|right|os|od|le|re|l|r)"
    # A long number after the eye is a camera's counter, and then what comes before is no patient.
    r"(?:[-_ ]?0?\d)?(?:[-_ ]+(?:disc|macula|nasal|temporal|retake|copy))?(?: ?\(\d+\))?",
    re.IGNORECASE,
)
_NOBODY = re.compile(
    r"(?:img|image|photo|pic|picture|fundus|retina|eye|scan|dsc|capture|export|untitled|anon|unknown|"
    r"patient|[-_ .]|"
    r"(?:19|20)\d\d[-_.]?(?:0\d|1[0-2])[-_.]?[0-3]\d)*",
    re.IGNORECASE,
)
"""Words and dates that many patients' files share."""


def parse_name(path: PurePath) -> tuple[str | None, Eye | None]:
    """Read names such as `17_left`, `17-OS-2` and `265_l1`.

    >>> parse_name(PurePath("17-OS-2.jpg"))
    ('17', 'left')
    """
    match = _NAME.fullmatch(path.stem) or _NAME.fullmatch(path.name)
    if not match:
        return None, None
    patient = match["patient"] or ""
    return None if _NOBODY.fullmatch(patient) else patient, EYE_WORDS.get(match["eye"].lower())

"""Patient, eye and day from a file's name and folders."""

import datetime
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import PurePath

from funduscope.domain.dates import WRITTEN_DATE, days_meant, read_date
from funduscope.domain.patient import PatientId, is_nobody
from funduscope.domain.scales import Eye
from funduscope.domain.tags import PathClues

EYE_WORDS: dict[str, Eye] = {
    **dict.fromkeys(("left", "l", "os", "le", "oi", "izquierdo", "izq"), "left"),
    **dict.fromkeys(("right", "r", "od", "re", "derecho", "der"), "right"),
}
_GAP = r"[-_ .]"
_EYE = "|".join(sorted(EYE_WORDS, key=len, reverse=True))
_VIEW = r"disc|disk|macula|nasal|temporal|colou?r|retake|copy"
_COPY_NUMBER = r"(?:[ ]?\(\d+\))?"
_EYE_LAST = re.compile(
    rf"""(?:(?P<patient>.*?[^-_ .])(?:{_GAP}+(?:{_VIEW}))?(?:{_GAP}+|(?<=\d)(?=o[dsi]|left|right)))?
    (?P<eye>{_EYE})
    (?:0?\d)?(?:[-_ ]+(?:{_VIEW}|[a-km-qs-z]|0?\d|(?P<counter>\d{{2,}}))){{0,4}}{_COPY_NUMBER}""",
    re.IGNORECASE | re.VERBOSE,
)
_EYE_FIRST = re.compile(
    rf"(?P<eye>{_EYE}){_GAP}+(?P<patient>[a-z]*\d+)(?:[-_ ]+(?:{_VIEW}|\d))?{_COPY_NUMBER}", re.IGNORECASE
)
_SHARED_WORDS = re.compile(
    r"(?:img|image|photo|pic|picture|fundus|retina|eye|scan|dsc|capture|export|untitled|anon|unknown|"
    r"patient|canon|topcon|nidek|zeiss|kowa|trc|cr-?[12]|nw\d{1,3}|afc-?\d{3}|[-_ .])*",
    re.IGNORECASE,
)
"""Words and cameras' names that many patients' files share."""
_COPY_OF = re.compile(r"(?:copy(?: \(\d+\))? of|copia de) ", re.IGNORECASE)


def read_path(path: PurePath, root: PurePath | None = None) -> PathClues:
    """What a path says of its photo.

    Args:
        path: The file. Its folders are the issuer of an id in its name, but for those named by a date.
        root: A folder that holds `path`. It and the folders above it are no part of the issuer.
    """
    folders = [part for part in path.parent.parts if part != path.anchor]
    own_folders = path.parent.relative_to(root).parts if root else folders
    issuer = "/".join(filter(None, (_without_date(name)[0] for name in _joined_dates(own_folders))))
    name, days, _ = _without_date(_stem(path))
    patient, eye = parse_name(path)
    candidates = [
        PatientId.read(other, issuer) for other in _possible_ids(patient or name) if other != patient
    ]
    if folders and not patient:
        candidates.append(PatientId.read(folders[-1]))
    return PathClues(
        patient=PatientId.read(patient, issuer),
        eye=eye,
        dates=days or _folder_date(folders, len(own_folders)),
        candidates=tuple(dict.fromkeys(filter(None, candidates))),
    )


def parse_name(path: PurePath) -> tuple[str | None, Eye | None]:
    """Read names such as `17_left`, `17-OS-2`, `17OD`, `OD_17` and `17_20260304_101500_L`.

    >>> parse_name(PurePath("17-OS-2.jpg"))
    ('17', 'left')
    """
    name, _, had_time = _without_date(_stem(path))
    if match := _EYE_FIRST.fullmatch(name):
        patient = None if _may_be_a_counter(match["patient"]) else match["patient"]
    elif match := _EYE_LAST.fullmatch(name):
        patient = match["patient"]
        if patient and _ends_in_an_eye(patient):
            return None, None
        if patient and (had_time or match["counter"]) and not _looks_like_an_id(patient):
            patient = None
    else:
        return None, None
    if patient and (is_nobody(patient) or _SHARED_WORDS.fullmatch(patient) or _COPY_OF.match(patient)):
        patient = None
    return patient, EYE_WORDS.get(match["eye"].lower())


def beside_the_eye(path: PurePath) -> str:
    """What stands where a name has its id, be it a date or a placeholder."""
    match = _EYE_FIRST.fullmatch(_stem(path)) or _EYE_LAST.fullmatch(_stem(path))
    return (match and match["patient"]) or ""


def _stem(path: PurePath) -> str:
    """The name without its extension, if it has one: `17.OS` and `17_L_2026.03.04` have none."""
    stem, extension = os.path.splitext(path.name)  # noqa: PTH122  (PurePath.suffix differs between versions)
    is_extension = re.fullmatch(r"\.[a-z][a-z0-9]{1,4}", extension, re.IGNORECASE)
    name = stem if is_extension and extension[1:].lower() not in EYE_WORDS else path.name
    return " ".join(name.split()).lstrip("-_ .")


def _may_be_a_counter(text: str) -> bool:
    """After the eye, as in `OD_1` and `OD_001`."""
    return bool(re.fullmatch(r"\d|0\d{1,3}", text))


def _looks_like_an_id(text: str) -> bool:
    """Beside a counter or a time of day, a mere word is as likely the clinic's or the camera's name."""
    return text.isdigit() or len(re.findall(r"\d", text)) >= 2


def _ends_in_an_eye(text: str) -> bool:
    """As the `17_OD` of `17_OD_OS`."""
    return re.split(_GAP, text)[-1].lower() in ("od", "os", "oi", "left", "right")


def _without_date(text: str) -> tuple[str, tuple[datetime.date, ...], bool]:
    """The text without its last date, the days which that can mean, and whether it had a time of day."""
    for written in reversed(list(WRITTEN_DATE.finditer(text))):
        before, after = text[: written.start()], text[written.end() :]
        is_part_of_an_id = before[-1:].isalpha() and written[0].isdigit()
        if not is_part_of_an_id and (days := days_meant(written)):
            rest = before.rstrip("-_ .") + after if before else after.lstrip("-_ .")
            return rest, days, bool(written["time"])
    return text, (), False


def _joined_dates(folders: Sequence[str]) -> list[str]:
    """`2026/03/04` counts as one folder."""
    joined = re.sub(r"(?<![^/])((?:19|20)\d\d)/([01]\d)/([0-3]\d)(?![^/])", r"\1-\2-\3", "/".join(folders))
    return joined.split("/")


def _folder_date(folders: Sequence[str], own: int) -> tuple[datetime.date, ...]:
    """Of the nearest dated folder. Above the root, only a name that is a date and nothing else counts."""
    for height, name in enumerate(reversed(_joined_dates(folders))):
        if days := _without_date(name)[1] if height <= own else read_date(name):
            return days
    return ()


def _possible_ids(name: str) -> Iterator[str]:
    """Each start of a name, and each start of what follows its first words."""
    name = _COPY_OF.sub("", name)
    first_number = re.search(r"[^-_ .]*\d", name)
    starts = {0}
    is_shot_number = re.fullmatch(r"\D+\d", name)
    if first_number and not is_shot_number and not is_nobody(name[: first_number.end()]):
        starts.add(first_number.start())
    for start in sorted(starts):
        yield from _beginnings(name[start:])


def _beginnings(name: str) -> list[str]:
    """Up to the eye. No piece of a placeholder is an id, such as the 1 of `1.23457E+11`."""
    found: list[str] = []
    for end in re.finditer(rf"{_GAP}|\(|(?<=\d)(?=[^\W\d_])|$", name):
        words = name[: end.start()]
        if re.split(_GAP, words)[-1].lower() in EYE_WORDS:
            break
        found = [] if is_nobody(words) else [*found, words]
    return found

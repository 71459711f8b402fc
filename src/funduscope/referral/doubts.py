"""What a person should look into before trusting an exam."""

import datetime
from collections.abc import Iterator, Sequence
from pathlib import PurePath

from funduscope.datasets.names import parse_name
from funduscope.domain.result import Result

SAME_PHOTO = "The same photo also stands under another patient or eye."
OTHER_NAMES = "The photos carry different names, so they may be of different people."


def doubts(photos: Sequence[Result], date: datetime.date, live: bool) -> Iterator[str]:
    """In a `live` exam the patient was typed in, and a file name that says otherwise may show a slip."""
    if len({photo.name.casefold() for photo in photos if photo.name}) > 1:
        yield OTHER_NAMES
    for photo in photos:
        patient, eye = parse_name(PurePath(photo.path or ""))
        if photo.eye and photo.apparent_eye not in (None, photo.eye):
            yield (
                f"A photo filed as the {photo.eye} eye looks like a {photo.apparent_eye} eye (or is "
                "mirrored)."
            )
        if eye not in (None, photo.eye) or (
            live and patient not in (None, PurePath(photo.patient or "").name)
        ):
            yield "A photo's file name tells another patient or eye than it is filed under."
        if photo.eye is None:
            yield "A photo could not be assigned to an eye."
        if photo.status == "unreadable":
            yield "A file could not be read, so what it shows is unknown."
        if photo.taken not in (None, date):
            yield f"A photo was taken on {photo.taken}, not on the day of this exam."

"""Whose photo this is, of which eye and of which day: from what a person and the file said."""

import datetime
from collections.abc import Iterator

from funduscope.domain.dates import is_day_of_photography
from funduscope.domain.flags import Flag
from funduscope.domain.patient import PatientId, Person
from funduscope.domain.photo import Conflict, DateSource, Filing
from funduscope.domain.statements import Statement
from funduscope.domain.tags import PathClues, Tags


def file_photo(tags: Tags, clues: PathClues, stated: Statement, today: datetime.date) -> Filing:
    """A person's word counts first, then the tags, then the path. In a conflict, the photo is kept apart.

    Args:
        tags: What the file's DICOM or EXIF tags say.
        clues: What its name and folders say.
        stated: What a person or a table says. If it is `confirmed`, nothing conflicts with it.
        today: The day on which the photo was received.
    """
    conflicts = () if stated.confirmed else tuple(_conflicts(tags, clues, stated))
    disputed = {conflict.detail for conflict in conflicts}
    patient = None if conflicts else _patient(tags, clues, stated)
    date, date_source, date_flags = _day_of_photography(tags, clues, stated, today)
    flags = [*(Flag(code="conflict", detail=conflict.detail) for conflict in conflicts), *date_flags]
    if tags.eye and clues.eye and tags.eye != clues.eye and not stated.eye:
        flags.append(Flag(code="name_gives_other_eye"))
    return Filing(
        patient=patient,
        person=_person(tags, stated, patient) if not conflicts else Person(),
        eye=None if "eye" in disputed else stated.eye or tags.eye or clues.eye,
        date=date,
        date_source=date_source,
        candidates=_candidates(tags, clues, stated, patient),
        conflicts=conflicts,
        flags=tuple(dict.fromkeys(flags)),
    )


def on_a_given_day(filing: Filing, day: datetime.date) -> Filing:
    """With the day that a person gives for many photos. An impossible one is passed over with a flag."""
    if is_day_of_photography(day, datetime.date.today()):
        return filing.on(day)
    return filing.replace(flags=(*filing.flags, Flag(code="date_passed_over", date=day)))


def conflicts_between(known: Person, found: Person) -> tuple[Conflict, ...]:
    """Another name, birth date or sex under one id. `known` is on record, and `found` is a photo's."""
    return tuple(
        Conflict(
            detail=detail,
            stated=str(getattr(known, detail)),
            found=str(getattr(found, detail)),
            source="tags",
        )
        for detail in known.differences(found)
    )


def _conflicts(tags: Tags, clues: PathClues, stated: Statement) -> Iterator[Conflict]:
    if stated.patient and tags.patient and not stated.patient.may_be(tags.patient):
        yield Conflict(detail="patient", stated=str(stated.patient), found=str(tags.patient), source="tags")
    if stated.patient and not tags.patient and _name_gives_another_patient(clues, stated.patient):
        yield Conflict(detail="patient", stated=str(stated.patient), found=str(clues.patient), source="path")
    if stated.eye and (found := tags.eye or clues.eye) and found != stated.eye:
        yield Conflict(detail="eye", stated=stated.eye, found=found, source="tags" if tags.eye else "path")
    yield from conflicts_between(stated.person, tags.person)


def _name_gives_another_patient(clues: PathClues, patient: PatientId) -> bool:
    """`17_2_OS` does not contradict 17, and nor does the folder that a file happens to lie in."""
    if clues.patient is None:
        return False
    return all(patient.key[0] != named.key[0] for named in (clues.patient, *clues.candidates))


def _patient(tags: Tags, clues: PathClues, stated: Statement) -> PatientId | None:
    """An id that is typed without an issuer takes that of the tags."""
    if stated.patient and tags.patient and stated.patient.may_be(tags.patient) and not stated.confirmed:
        return stated.patient if stated.patient.issuer else tags.patient
    return stated.patient or tags.patient or clues.patient


def _person(tags: Tags, stated: Statement, patient: PatientId | None) -> Person:
    """A file's name and birth date never follow it to another patient."""
    is_overruled = stated.confirmed and not (patient and tags.patient and patient.may_be(tags.patient))
    return stated.person if is_overruled else Person.described_by([stated.person, tags.person])


def _candidates(
    tags: Tags, clues: PathClues, stated: Statement, patient: PatientId | None
) -> tuple[PatientId, ...]:
    """Where a person or the tags settle the patient, the name raises no doubt."""
    if patient and (stated.patient or tags.patient):
        return ()
    named = (stated.patient, tags.patient, clues.patient, *clues.candidates)
    return tuple(dict.fromkeys(one for one in named if one and one != patient))


def _day_of_photography(
    tags: Tags, clues: PathClues, stated: Statement, today: datetime.date
) -> tuple[datetime.date, DateSource, list[Flag]]:
    """The first day that is neither a placeholder nor in the future, and a flag for each that is."""
    flags: list[Flag] = []
    given: list[tuple[datetime.date | None, DateSource]] = [(stated.date, "stated")]
    given += [(day, "tags") for day in tags.dates]
    for day, source in given:
        if day and is_day_of_photography(day, today):
            return day, source, flags
        if day:
            flags.append(Flag(code="date_passed_over", date=day))
    possible = [day for day in clues.dates if is_day_of_photography(day, today)]
    if len(possible) > 1:
        flags.append(Flag(code="date_ambiguous", date=possible[0]))
    if possible:
        return possible[0], "path", flags
    return today, "received", [*flags, *(Flag(code="date_passed_over", date=day) for day in clues.dates[:1])]

"""The one place where photos become exams."""

import datetime
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations

from funduscope.domain.exam import Exam
from funduscope.domain.flags import Flag
from funduscope.domain.history import History
from funduscope.domain.patient import Detail, Patient, PatientId, Person
from funduscope.domain.photo import FiledPhoto, Filing
from funduscope.domain.scales import Eye
from funduscope.domain.statements import Statement


@dataclass(eq=False)
class _Holder:
    """One of the people who stand under an id. There is nearly always just one."""

    patient: PatientId | None = None
    person: Person = field(default_factory=Person)
    disputed: set[Detail] = field(default_factory=set)
    visits: dict[datetime.date, "_Visit"] = field(default_factory=dict)
    said: list[Statement] = field(default_factory=list)
    """What is stated of them apart from their photos."""
    perhaps_said: list[Statement] = field(default_factory=list)
    """The same, where it fits another holder of the id as well."""


@dataclass(eq=False)
class _Visit:
    """The photos of one person on one day, on their way to being an exam."""

    holder: _Holder
    date: datetime.date
    photos: list[FiledPhoto] = field(default_factory=list)
    kept_apart: list[FiledPhoto] = field(default_factory=list)
    may_be_anothers: bool = False

    @property
    def patient(self) -> PatientId | None:
        return self.holder.patient

    @property
    def eyes(self) -> set[Eye]:
        return {photo.eye for photo in self.photos if photo.eye}


def into_exams(photos: Iterable[FiledPhoto], statements: Iterable[Statement] = ()) -> list[Exam]:
    """One exam for each patient and day, and one for each photo of nobody, in the order first seen.

    Which photos share an exam does not depend on their order.

    Args:
        photos: Filed by `screening.filing.file_photo`.
        statements: What is known of patients apart from any photo, such as a table's other rows.
    """
    photos = list(photos)
    visits = _visits(photos)
    _mark_photos_kept_apart(visits)
    _hand_out([*statements, *(photo.stated for photo in photos if photo.filing.conflicts)], visits)
    shared = _filed_twice(photos)
    return [_exam(visit, shared) for visit in visits]


def may_belong(filing: Filing, patient: PatientId, date: datetime.date) -> bool:
    """Whether a photo that is filed elsewhere may be part of this patient's exam of this day.

    It may if its name or a conflict points to the patient, or if it has their id and day, and was
    kept apart only for a missing issuer or for another name, birth date or sex.
    """
    if any(candidate.may_be(patient) for candidate in filing.candidates):
        return True
    return bool(filing.patient and filing.patient.may_be(patient) and filing.date == date)


def _visits(photos: Sequence[FiledPhoto]) -> list[_Visit]:
    described: dict[PatientId, set[Person]] = defaultdict(set)
    for photo in photos:
        if photo.filing.patient:
            described[photo.filing.patient].add(photo.filing.person)
    holders = {patient: _holders(patient, everyone) for patient, everyone in described.items()}
    visits = []
    for photo in photos:
        filing = photo.filing
        holder = holders[filing.patient][filing.person] if filing.patient else _Holder()
        if filing.date not in holder.visits:
            holder.visits[filing.date] = _Visit(holder, filing.date)
            visits.append(holder.visits[filing.date])
        holder.visits[filing.date].photos.append(photo)
    return visits


def _holders(patient: PatientId, everyone: set[Person]) -> dict[Person, _Holder]:
    """Under one id, descriptions are of one person if they contradict the very same others.

    So a photo without a name joins the only named person, but neither of two.
    """
    alike: dict[frozenset[Person], list[Person]] = defaultdict(list)
    disputed: set[Detail] = set()
    for person in everyone:
        differences = {other: found for other in everyone if (found := person.differences(other))}
        alike[frozenset(differences)].append(person)
        disputed.update(*differences.values())
    holders: dict[Person, _Holder] = {}
    for descriptions in alike.values():
        holders |= dict.fromkeys(descriptions, _Holder(patient, _fullest(descriptions), disputed))
    return holders


def _fullest(descriptions: Iterable[Person]) -> Person:
    return Person.described_by(sorted(descriptions, key=lambda one: (-len(one.name or ""), one.name or "")))


def _mark_photos_kept_apart(visits: Sequence[_Visit]) -> None:
    by_id: dict[str, list[_Visit]] = defaultdict(list)
    for visit in visits:
        if visit.patient:
            by_id[visit.patient.key[0]].append(visit)
    for visit in visits:
        for photo in visit.photos:
            ids = {one.key[0] for one in (photo.filing.patient, *photo.filing.candidates) if one}
            for other in (other for id_ in ids for other in by_id.get(id_, ()) if other is not visit):
                if other.patient and may_belong(photo.filing, other.patient, other.date):
                    other.kept_apart.append(photo)
                    visit.may_be_anothers = True


def _filed_twice(photos: Iterable[FiledPhoto]) -> set[str]:
    """The hashes of photos that stand under two patients, eyes or days."""
    places: dict[str, set[tuple[PatientId, Eye | None, datetime.date]]] = defaultdict(set)
    for photo in photos:
        if photo.sha256 and photo.filing.patient and photo.findings.status != "unreadable":
            places[photo.sha256].add((photo.filing.patient, photo.eye, photo.filing.date))
    return {sha256 for sha256, found in places.items() if len(found) > 1}


def _hand_out(statements: Iterable[Statement], visits: Sequence[_Visit]) -> None:
    by_id: dict[str, list[_Holder]] = defaultdict(list)
    for holder in dict.fromkeys(visit.holder for visit in visits):
        if holder.patient:
            by_id[holder.patient.key[0]].append(holder)
    for statement in statements:
        if patient := statement.patient:
            holders = [one for one in by_id[patient.key[0]] if one.patient and one.patient.may_be(patient)]
            meant = _best_fitting(holders, statement)
            for holder in meant:
                (holder.said if len(meant) == 1 else holder.perhaps_said).append(statement)


def _best_fitting(holders: list[_Holder], statement: Statement) -> list[_Holder]:
    """Of several with one id, a statement means those with its person, then its issuer, then its day."""
    holders = [one for one in holders if not one.person.differences(statement.person)] or holders
    holders = [one for one in holders if one.patient == statement.patient] or holders
    return [one for one in holders if statement.date in one.visits] or holders


def _histories(visit: _Visit, statements: Iterable[Statement]) -> list[History]:
    """What is said of a patient holds for each of their exams, unless it has the day of another."""
    other_days = visit.holder.visits.keys() - {visit.date}
    return [one.history for one in statements if one.history and one.date not in other_days]


def _contradictions(holder: _Holder) -> set[Detail]:
    """Among a patient's photos and all that is stated of them."""
    everyone = {holder.person, *(statement.person for statement in holder.said)}
    return {detail for one, other in combinations(everyone, 2) for detail in one.differences(other)}


def _on_their_first_day(visit: _Visit) -> Iterator[FiledPhoto]:
    """A copy of an earlier exam's photo keeps that day, and so cannot clear this one."""
    earlier = [other for other in visit.holder.visits.values() if other.date < visit.date]
    for photo in visit.photos:
        days = [other.date for other in earlier if any(_is_copy(photo, one) for one in other.photos)]
        yield photo.replace(filing=photo.filing.replace(date=min(days))) if days else photo


def _is_copy(photo: FiledPhoto, other: FiledPhoto) -> bool:
    return photo.sha256 is not None and photo.sha256 == other.sha256


def _other_eye_on_another_day(visit: _Visit) -> Iterator[Flag]:
    """Where each eye has a day of its own, say why the other one is missing."""
    for other in visit.holder.visits.values():
        if len(visit.eyes) == len(other.eyes) == 1 and visit.eyes != other.eyes:
            yield Flag(code="other_day", eye=min(other.eyes), date=other.date)


def _exam(visit: _Visit, shared: set[str]) -> Exam:
    """A statement that may be of someone else can refer, but gives no name and makes no eye absent."""
    holder, with_photos = visit.holder, [photo.stated for photo in visit.photos]
    contradictions = _contradictions(holder)
    certain, doubtful = ([], holder.said) if contradictions else (holder.said, [])
    history = History.combined(
        [
            *(statement.history for statement in with_photos if statement.history),
            *_histories(visit, certain),
            *(one.without_absent_eyes() for one in _histories(visit, [*doubtful, *holder.perhaps_said])),
        ]
    )
    person = Person.described_by([holder.person, *(statement.person for statement in certain)])
    language = next((one.language for one in (*with_photos, *certain) if one.language), None)
    return Exam(
        patient=Patient(id=visit.patient, person=person, language=language) if visit.patient else None,
        date=visit.date,
        photos=tuple(_on_their_first_day(visit)),
        history=history,
        kept_apart=tuple(photo.findings for photo in visit.kept_apart),
        flags=tuple(_flags(visit, holder.disputed | contradictions, shared)),
    )


def _flags(visit: _Visit, disputed: set[Detail], shared: set[str]) -> Iterator[Flag]:
    yield from (Flag(code="conflict", detail=detail) for detail in sorted(disputed))
    if any(statement.history for statement in visit.holder.perhaps_said):
        yield Flag(code="history_of_several")
    if visit.kept_apart or visit.may_be_anothers:
        yield Flag(code="kept_apart")
    if any(photo.sha256 in shared for photo in visit.photos):
        yield Flag(code="same_photo")
    yield from _other_eye_on_another_day(visit)

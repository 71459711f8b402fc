"""The one way in for a photo, whether it is uploaded, found in a watched folder or sent by a camera."""

import hashlib
from dataclasses import dataclass, field, replace
from sqlite3 import Connection

from funduscope.clinic import cameras, corrections, placing, views
from funduscope.clinic.assessing import reassessing
from funduscope.clinic.context import Clinic
from funduscope.clinic.records import Question, Receipt
from funduscope.clinic.stations import Sitting, at_the_camera
from funduscope.clinic.store import audit, erasures, exams, patients, photos
from funduscope.clinic.store.cameras import calibrated_for
from funduscope.clinic.store.patients import StoredPatient
from funduscope.clinic.store.photos import Origin, StoredPhoto, WhyApart
from funduscope.clinic.wording import conflict_sentence, shown_name
from funduscope.domain.patient import Patient, Person
from funduscope.domain.photo import FiledPhoto
from funduscope.domain.statements import Statement
from funduscope.domain.tags import Tags
from funduscope.errors import PhotoError, StoreError
from funduscope.imaging.fingerprint import dicom_fingerprint
from funduscope.imaging.formats import holds_no_photo
from funduscope.inference.networks import Examined
from funduscope.screening.filing import conflicts_between


class QuestionError(StoreError):
    """The file contradicts the operator, who is to settle it. Nothing was stored."""

    def __init__(self, sentence: str, question: Question) -> None:
        super().__init__(sentence)
        self.question = question


class KeptOutError(StoreError):
    """The photo was erased or taken out, and is not taken in again."""


@dataclass(frozen=True)
class Submission:
    """What comes with a photo."""

    path: str | None = None
    """Its file's name, after any folders that tell an issuer or a day."""
    stated: Statement = field(default_factory=Statement)
    patient_number: int | None = None
    """The record that a person chose, in place of a typed id."""
    origin: Origin = field(default_factory=Origin)
    fallback_camera: str | None = None
    """The sender's camera, for a file that names none."""
    ask: bool = False
    """Someone is there to settle a conflict. Otherwise the photo is kept apart, and both are flagged."""
    unattended: bool = False
    """No person sent it, so it does not undo a person's taking it out."""
    sitting: Sitting | None = None


def examine(clinic: Clinic, content: bytes) -> Examined:
    """What a file shows. One that is stored already is not graded again, unless its camera may matter."""
    if holds_no_photo(content):
        raise PhotoError("This file holds no photo of an eye.")
    sha256 = hashlib.sha256(content).hexdigest()
    with clinic.database.transaction(write=False) as db:
        known = [stored.photo for stored in photos.with_content(db, sha256)]
        if known and calibrated_for(db, clinic.card.label):
            known = []
    if known and known[0].findings.model == clinic.card.label and known[0].findings.status != "unreadable":
        return Examined(known[0].findings, known[0].tags, sha256)
    return replace(clinic.pool.examine(content), sha256=sha256)  # a worker that died leaves no hash


def take_in(clinic: Clinic, content: bytes, submission: Submission, who: str) -> Receipt:
    """Grade a photo and store it. It is on the disk when this returns, and a repeat adds nothing.

    Raises:
        PhotoError: If it cannot be read. To keep such a file for a person to see, call `store` instead.
        QuestionError: In a conflict, if `submission.ask`.
        KeptOutError: If it is an erased patient's.
    """
    examined = examine(clinic, content)
    if examined.findings.status == "unreadable":
        raise PhotoError(examined.findings.quality.error)
    return store(clinic, content, examined, submission, who)


def store(clinic: Clinic, content: bytes, examined: Examined, submission: Submission, who: str) -> Receipt:
    """The second half of `take_in`, for a file that has been examined."""
    fingerprint = dicom_fingerprint(content, examined.tags)
    with clinic.database.transaction() as db:
        files = photos.files_of_one_photo(db, examined.sha256 or "", fingerprint)
        copies = [copy for sha256 in files for copy in photos.with_content(db, sha256)]
        for sha256 in files:
            _refuse_what_is_kept_out(db, sha256, copies, submission)
        origin = _origin(clinic, examined.tags, submission)
        examined = replace(examined, findings=cameras.findings_for(db, clinic.card, origin.camera, examined))
        photo, chosen, doubt = _filed(db, clinic, examined, submission, is_new=not copies)
        earlier = next((copy for copy in copies if _is_a_repeat(db, copy, photo, submission)), None)
        is_in_place = earlier and earlier.patient_number and photo.filing.patient
        if submission.ask and not submission.stated.confirmed and not is_in_place:
            _ask_about_conflicts(db, clinic, photo, chosen, [] if earlier else copies)
        if earlier:
            _complete(db, clinic, earlier, photo, chosen, submission, who)
            return views.receipt(db, earlier.id, duplicate=True)
        record = _record_for(db, photo, chosen)
        why_apart = None if record else doubt or ("conflict" if photo.filing.conflicts else "no_id")
        with reassessing(db, clinic.policy) as changed:
            exam_id = placing.exam_for(db, clinic, record.number if record else None, photo.filing.date)
            photo_id = photos.add(db, exam_id, _without_a_stranger(photo, record), content, origin, why_apart)
            audit.note(db, who, "add photo", exam_id, f"photo {photo_id}")
            changed.add(exam_id)
        return views.receipt(db, photo_id, duplicate=False)


def find_graded_frames(clinic: Clinic) -> None:
    """Release 0.1.0 did not record which frame of a file it had graded. The most worrying is found again."""
    with clinic.database.transaction(write=False) as db:
        unknown = photos.of_unknown_frame(db)
    for photo_id in (stored.id for stored in unknown):
        with clinic.database.transaction(write=False) as db:
            content = photos.original(db, photo_id)
        frame = clinic.pool.examine(content).findings.frame
        with clinic.database.transaction() as db:
            photos.set_frame(db, photos.get(db, photo_id), frame)


def _refuse_what_is_kept_out(
    db: Connection, sha256: str, copies: list[StoredPhoto], submission: Submission
) -> None:
    is_for_a_named_patient = submission.stated.patient or submission.patient_number
    if erasures.was_erased(db, sha256) and not (copies and is_for_a_named_patient):
        raise KeptOutError("This photo is of a patient who was erased, and is not taken in again.")
    if submission.unattended and photos.was_removed(db, sha256):
        raise KeptOutError("This photo was taken out earlier. To take it in again, upload it.")


def _filed(
    db: Connection, clinic: Clinic, examined: Examined, submission: Submission, is_new: bool
) -> tuple[FiledPhoto, StoredPatient | None, WhyApart | None]:
    """The photo, the record that a person chose for it, and any doubt about who was at the camera."""
    stated, tagged = submission.stated, examined.tags.patient
    chosen = patients.get(db, submission.patient_number) if submission.patient_number else None
    if chosen:
        stated = stated.replace(patient=chosen.patient.id)
    elif (typed := stated.patient) and not typed.issuer:
        if tagged and typed.may_be(tagged):
            stated = stated.replace(patient=tagged)
        elif known := patients.written_as(db, typed.id):
            stated = stated.replace(patient=known[0].patient.id)
    photo = clinic.identifier.file(examined, submission.path, stated, clinic.today())
    if submission.sitting and is_new:
        return at_the_camera(db, photo, submission.sitting, clinic.today())
    return photo, chosen, None


def _known_record(db: Connection, photo: FiledPhoto, chosen: StoredPatient | None) -> StoredPatient | None:
    """None if the photo is of nobody, of a new id, or of another person than those under its id."""
    if photo.filing.patient is None:
        return None
    if chosen and (photo.stated.confirmed or not chosen.patient.person.differences(photo.filing.person)):
        return chosen
    records = placing.records_under(db, chosen.patient.id if chosen else photo.filing.patient)
    return placing.same_person(records, photo) or (
        placing.only_one(records) if photo.stated.confirmed and photo.stated.patient else None
    )


def _record_for(db: Connection, photo: FiledPhoto, chosen: StoredPatient | None) -> StoredPatient | None:
    if photo.filing.patient is None:
        return None
    patient = Patient(id=chosen.patient.id if chosen else photo.filing.patient, person=photo.filing.person)
    return _known_record(db, photo, chosen) or patients.add(db, patient)


def _without_a_stranger(photo: FiledPhoto, record: StoredPatient | None) -> FiledPhoto:
    """Details that were overruled must not fill the gaps in the patient's record."""
    if record and record.patient.person.differences(photo.filing.person):
        return photo.replace(filing=photo.filing.replace(person=Person()))
    return photo


def _origin(clinic: Clinic, tags: Tags, submission: Submission) -> Origin:
    stated, camera = submission.origin, tags.camera
    return Origin(
        site=stated.site or clinic.origin.site or camera.site,
        camera=stated.camera or camera.label or submission.fallback_camera or clinic.origin.camera,
    )


def _is_a_repeat(db: Connection, copy: StoredPhoto, photo: FiledPhoto, submission: Submission) -> bool:
    """Whether the same bytes come with nothing against where they stand. A file's folder may have changed,
    and a person may have corrected what its name says.
    """
    named, before = photo.filing.patient, copy.photo
    if named is None or copy.patient_number is None:
        return True
    holder = patients.get(db, copy.patient_number).patient.id
    if submission.patient_number:
        same_patient = submission.patient_number == copy.patient_number
    elif submission.stated.patient:
        same_patient = named.may_be(holder)
    else:
        same_patient = named.key[0] in {
            one.key[0] for one in (holder, before.tags.patient, before.clues.patient) if one
        }
    eyes = {before.eye} if submission.stated.eye else {before.eye, before.tags.eye, before.clues.eye}
    return same_patient and (photo.eye is None or before.eye is None or photo.eye in eyes)


def _complete(
    db: Connection,
    clinic: Clinic,
    earlier: StoredPhoto,
    photo: FiledPhoto,
    chosen: StoredPatient | None,
    submission: Submission,
    who: str,
) -> None:
    """A repeat may tell the patient, the eye or the day that the first sending lacked."""
    exam = exams.get(db, earlier.exam_id)
    if photo.filing.patient is None or exam.state == "signed" or exam.disputed:
        return
    if earlier.patient_number is None:
        if earlier.why_apart != "taken_out" or submission.stated.patient or chosen:
            record = _record_for(db, photo, chosen)
            corrections.refile(db, clinic, earlier, _without_a_stranger(photo, record), record, who)
        return
    filing = earlier.photo.filing.replace(eye=earlier.photo.eye or photo.eye)
    if submission.stated.date and photo.filing.date != filing.date:
        filing = filing.on(photo.filing.date)
    if filing != earlier.photo.filing:
        record = patients.get(db, earlier.patient_number)
        corrections.refile(db, clinic, earlier, earlier.photo.replace(filing=filing), record, who)


def _ask_about_conflicts(
    db: Connection, clinic: Clinic, photo: FiledPhoto, chosen: StoredPatient | None, copies: list[StoredPhoto]
) -> None:
    filing, conflicts = photo.filing, list(photo.filing.conflicts)
    if filing.patient and (meant := chosen or _meant_in_vain(db, photo)):
        conflicts += conflicts_between(meant.patient.person, filing.person)
    asked: dict[str, str] = {conflict.detail: conflict_sentence(conflict) for conflict in conflicts}
    if filing.date != clinic.today() and filing.date_source != "stated":
        asked["date"] = f"The file says that the photo was taken on {filing.date}, not today."
    if copies:
        holder = patients.get(db, copies[0].patient_number or 0).patient.id
        eye = f"the {copies[0].photo.eye} eye of " if copies[0].photo.eye else ""
        asked["same_photo"] = f"This very photo is already filed under {eye}patient {holder}."
    if asked:
        named = photo.tags.patient or photo.clues.patient
        question = Question.model_validate(
            {
                "conflicts": list(asked),
                "patient": str(named) if named else None,
                "name": shown_name(photo.tags.person.name),
                "eye": photo.tags.eye or photo.clues.eye,
                "date": filing.date,
            }
        )
        raise QuestionError(" ".join(asked.values()), question)


def _meant_in_vain(db: Connection, photo: FiledPhoto) -> StoredPatient | None:
    """The holder of the photo's id, if that is another person."""
    records = placing.records_under(db, photo.filing.patient) if photo.filing.patient else []
    return records[0] if records and not placing.same_person(records, photo) else None

"""Blind grading: a drawn share of exams is read with no sight of the model's answer or another grader's.

A task bears no id that leads to its exam. An account that has opened an exam is never given it, and one
that holds it as a task cannot open it. An urgent exam that waits for a signature is never a task.
"""

import datetime
import secrets
from sqlite3 import Connection

from funduscope.clinic.assessing import exam_of
from funduscope.clinic.context import Clinic
from funduscope.clinic.grades import check_gradable, eye_grades, has_picture, photos_seen
from funduscope.clinic.records import BlindPhoto, BlindQueue, BlindTask
from funduscope.clinic.requests import Gradings
from funduscope.clinic.roles import User
from funduscope.clinic.store import audit, blind, exams, photos, readings
from funduscope.clinic.store.blind import Task
from funduscope.clinic.store.exams import StoredExam
from funduscope.clinic.worded import WordedAssessment
from funduscope.domain.exam import EYES
from funduscope.domain.grounds import URGENCY
from funduscope.domain.patient import fold
from funduscope.domain.scales import Eye
from funduscope.domain.statements import EyeReading, Reading
from funduscope.errors import NotFoundError, StoreError, UsageError
from funduscope.referral.assess import assess


def queue(clinic: Clinic, grader: str) -> BlindQueue:
    with clinic.database.transaction(write=False) as db:
        return _queue(db, clinic, grader)


def take_next(clinic: Clinic, grader: str) -> BlindQueue:
    """Hand the grader a task, unless they have one or none waits."""
    with clinic.database.transaction() as db:
        if not blind.task_in_hand(db, grader) and (exam_id := blind.next_open_to(db, grader)):
            blind.add_task(db, Task(secrets.token_hex(16), exam_id, grader, _photos_to_read(db, exam_id)))
        return _queue(db, clinic, grader)


def give_back(clinic: Clinic, token: str) -> None:
    with clinic.database.transaction() as db:
        blind.drop_task(db, token)


def picture(clinic: Clinic, token: str, number: int) -> bytes:
    with clinic.database.transaction(write=False) as db:
        photo_ids = list(_task(db, token).photos)
    if number > len(photo_ids):
        raise NotFoundError("The task has no such photo.")
    return clinic.pictures.view(photo_ids[number - 1])


def answer(clinic: Clinic, token: str, gradings: Gradings, grader: str) -> BlindQueue:
    """Add a blind reading. If it calls for more than the exam's decision, the exam goes to review at once."""
    reading = gradings.as_reading()
    with clinic.database.transaction() as db:
        task = _task(db, token)
        if fold(task.grader) != fold(grader):
            raise StoreError("This task is another grader's.")
        if not task.answered:
            _add_reading(db, clinic, task, reading)
        elif all(
            one.reading != reading for one in readings.of_exam(db, task.exam_id) if one.grader == task.grader
        ):
            raise StoreError("You have answered this task already, and a reading never changes.")
        return _queue(db, clinic, grader)


def hidden_from(db: Connection, user: User) -> list[int]:
    """The exams to leave out of this user's lists."""
    task = blind.task_in_hand(db, user.account) if user.account else None
    return [task.exam_id] if task else []


def refuse_if_held(clinic: Clinic, user: User, exam_id: int) -> None:
    with clinic.database.transaction(write=False) as db:
        if exam_id in hidden_from(db, user):
            raise StoreError("You hold this exam as a blind task. Answer that, or give it back, first.")


def refuse_export(db: Connection, user: User) -> None:
    """A file can neither show the exam in hand, nor leave it out unnoticed."""
    if hidden_from(db, user):
        raise StoreError("You hold a blind task. Answer that, or give it back, before you export.")


def note_seen(clinic: Clinic, user: User, *exam_ids: int) -> None:
    """Before a reply that shows an exam's answers. The account can never read it blind afterwards."""
    if user.account:
        with clinic.database.transaction(write=False) as db:
            unseen = [exam_id for exam_id in exam_ids if blind.is_unseen_by(db, user.account, exam_id)]
        for exam_id in unseen:
            with clinic.database.transaction() as db:
                blind.mark_seen(db, user.account, exam_id)


def compare_with_signature(db: Connection, exam: StoredExam, signer: str, signed: WordedAssessment) -> None:
    """A signature that comes after the blind reading may disagree with it too."""
    unsighted = [one for one in readings.of_exam(db, exam.id) if one.kind != "signed"]
    if (
        len(unsighted) == 1
        and fold(unsighted[0].grader) != fold(signer)
        and _disagrees(unsighted[0].reading, signed)
    ):
        blind.set_state(db, exam.id, "third")


def _task(db: Connection, token: str) -> Task:
    if task := blind.find_task(db, token):
        return task
    raise NotFoundError("This task is no longer open. Take the next one.")


def _photos_to_read(db: Connection, exam_id: int) -> dict[int, Eye]:
    readable = [one for one in photos.of_exam(db, exam_id) if one.photo.findings.status != "unreadable"]
    return {one.id: eye for eye in EYES for one in readable if one.photo.eye == eye}


def _queue(db: Connection, clinic: Clinic, grader: str) -> BlindQueue:
    shown = None
    if task := blind.task_in_hand(db, grader):
        shown = BlindTask(
            task=task.token,
            third=exams.get(db, task.exam_id).blind == "third",
            photos=[BlindPhoto(number=number, eye=eye) for number, eye in enumerate(task.photos.values(), 1)],
        )
    return BlindQueue(share=clinic.blind, waiting=blind.count_open_to(db, grader), task=shown)


def _add_reading(db: Connection, clinic: Clinic, task: Task, reading: Reading) -> None:
    if not blind.is_open_to(db, task.grader, task.exam_id) or task.photos != _photos_to_read(
        db, task.exam_id
    ):
        raise StoreError("This exam has changed, or you have seen its result, so the task has ended.")
    stored = exams.get(db, task.exam_id)
    exam = exam_of(db, stored)
    check_gradable(exam, reading)
    if ungraded := [eye for eye in EYES if has_picture(exam, eye) and reading.of(eye).grade is None]:
        raise UsageError(f"Grade the {ungraded[0]} eye, or call it ungradable.")
    is_third = stored.blind == "third"
    time = datetime.datetime.fromisoformat(audit.now())
    read = readings.StoredReading(
        "third" if is_third else "first", task.grader, time, reading, photos_seen(exam)
    )
    results = {eye: (_grade(reading.of(eye)), reading.of(eye).edema) for eye in EYES}
    readings.add(db, stored.id, read, eye_grades(exam, results, clinic.policy), task.token)
    blind.mark_answered(db, task.token)
    disagrees = not is_third and _disagrees(reading, exams.assessment_of(db, stored.id))
    blind.set_state(db, stored.id, "third" if disagrees else "done")
    theirs = assess(exam.replace(readings=(*exam.readings, reading)), clinic.policy)
    if theirs.referred and URGENCY[theirs.decision] > URGENCY[stored.decision]:
        exams.mark_disputed(db, stored.id, theirs.decision)
    exams.touch(db, stored.id)
    audit.note(db, task.grader, "third reading" if is_third else "blind reading", stored.id)


def _grade(said: EyeReading) -> int | None:
    return None if said.grade == "ungradable" else said.grade


def _disagrees(reading: Reading, standing: WordedAssessment) -> bool:
    """With the signed grades, or with the model's while there are none."""
    pairs = [
        (reading.of(eye.eye), eye)
        for eye in standing.eyes
        if eye.eye and reading.of(eye.eye).grade is not None
    ]
    return any(
        _grade(said) != eye.grade or (None not in (said.edema, eye.edema) and said.edema != eye.edema)
        for said, eye in pairs
    )

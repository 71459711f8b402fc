"""Every change to an exam. Each is one transaction, with its line in the audit trail."""

import datetime
import random
import sqlite3
import uuid

from funduscope.clinic.records import ExamRecord, Owner, Receipt, Signing
from funduscope.clinic.store.database import Database, note, now
from funduscope.clinic.store.queries import exam_row, photos_of, read_exam
from funduscope.domain.history import History
from funduscope.domain.result import URGENCY, Result
from funduscope.domain.scales import Eye
from funduscope.errors import NotFoundError, StoreError, UsageError
from funduscope.referral.doubts import SAME_PHOTO
from funduscope.referral.exam import EYES, Exam, Grading, assess
from funduscope.referral.policy import Policy

Connection = sqlite3.Connection


class Clinic:
    def __init__(self, database: Database, policy: Policy, second_look: float = 0.1) -> None:
        self.database, self.policy, self.second_look = database, policy, second_look

    def add_photo(self, content: bytes, result: Result, who: str) -> Receipt:
        """File a graded photo. The same bytes for the same eye, or with no patient named, add nothing."""
        with self.database.transaction() as db:
            earlier = db.execute(
                """SELECT photos.id, exam_id FROM photos
                JOIN exams ON exams.id = exam_id JOIN patients ON patients.id = patient_id
                WHERE sha256 = :sha256 AND (:patient IS NULL OR label IS NULL
                    OR (label = :patient AND (:eye IS NULL OR eye IS NULL OR eye = :eye)))""",
                {"sha256": result.sha256, "patient": result.patient, "eye": result.eye},
            ).fetchone()
            if earlier:
                photo_id, exam_id = earlier
                known = next(photo.result for photo in photos_of(db, exam_id) if photo.id == photo_id)
                tells_more = (result.patient and not known.patient) or (result.eye and not known.eye)
                if result.patient and tells_more and exam_row(db, exam_id)["state"] != "signed":
                    exam_id = self._move(db, photo_id, result.patient, result.eye or known.eye, who)
            else:
                exam_id = self._open_exam(db, result.patient, result.name)
                row = exam_id, result.eye, result.sha256, now(), result.model_dump_json()
                photo_id = db.execute("INSERT INTO photos VALUES (NULL, ?, ?, ?, ?, ?)", row).lastrowid
                db.execute("INSERT INTO originals VALUES (?, ?)", (photo_id, content))
                note(db, who, "add photo", exam_id, f"photo {photo_id}")
                self._reassess_holders(db, result.sha256)
            exam = read_exam(db, exam_id)
        photo = next(photo for photo in exam.photos if photo.id == photo_id)
        eye = next(eye for eye in exam.assessment.eyes if eye.eye == photo.result.eye)
        return Receipt(photo=photo, duplicate=bool(earlier), retake=eye.decision == "retake", exam=exam)

    def assign(self, photo_id: int, owner: Owner, who: str) -> ExamRecord:
        """File a photo under another patient or eye."""
        with self.database.transaction() as db:
            return read_exam(db, self._move(db, photo_id, owner.patient, owner.eye, who))

    def set_history(self, exam_id: int, history: History, who: str) -> ExamRecord:
        with self.database.transaction() as db:
            _unsigned(db, exam_id)
            db.execute("UPDATE exams SET history = ? WHERE id = ?", (history.model_dump_json(), exam_id))
            note(db, who, "set history", exam_id, history.model_dump_json(exclude_defaults=True))
            self._reassess(db, exam_id)
            return read_exam(db, exam_id)

    def close(self, exam_id: int, who: str) -> ExamRecord:
        """End the retakes. The patient's next photo begins a new exam."""
        with self.database.transaction() as db:
            if exam_row(db, exam_id)["state"] == "open":
                db.execute("UPDATE exams SET state = 'closed' WHERE id = ?", (exam_id,))
                note(db, who, "close", exam_id)
                self._reassess(db, exam_id)
            return read_exam(db, exam_id)

    def close_earlier_days(self) -> None:
        query = "SELECT id FROM exams WHERE state = 'open' AND date < ?"
        for (exam_id,) in self.database.connection.execute(
            query, (datetime.date.today().isoformat(),)
        ).fetchall():
            self.close(exam_id, "end of day")

    def sign(self, exam_id: int, signing: Signing, grader: str, amend: bool = False) -> ExamRecord:
        """Sign an exam, or amend a signed one. Every version is kept."""
        with self.database.transaction() as db:
            exam = read_exam(db, exam_id)
            if amend != (exam.state == "signed"):
                raise StoreError(
                    "Only a signed exam can be amended."
                    if amend
                    else "The exam is signed; only an amendment can change it."
                )
            if signing.revision not in (None, exam.revision):
                raise StoreError("The exam has changed since you opened it. Look at it again.")
            if amend and not signing.note.strip():
                raise UsageError("An amendment needs a note that says why.")
            _check_signable(exam.assessment, signing)
            db.execute("UPDATE exams SET state = 'signed' WHERE id = ?", (exam_id,))
            stored = db.execute(
                "SELECT eye, grade, edema FROM readings WHERE exam_id = ? AND overridden", (exam_id,)
            )
            gradings: dict[Eye, Grading] = {
                row["eye"]: Grading(grade=row["grade"], edema=row["edema"]) for row in stored
            }
            gradings |= {eye: grading for eye in EYES if (grading := getattr(signing, eye))}
            model, signed = self._assess(db, exam_id), self._reassess(db, exam_id, gradings)
            for by_model, by_grader in zip(model.eyes[: len(EYES)], signed.eyes, strict=False):
                if by_model.eye in gradings or by_model.photos:
                    reading = (
                        by_grader.grade,
                        by_grader.edema,
                        by_model.eye in gradings,
                        by_model.grade,
                        by_model.decision,
                    )
                    db.execute(
                        "REPLACE INTO readings VALUES (?, ?, ?, ?, ?, ?, ?)",
                        (exam_id, by_model.eye, *reading),
                    )
            version = len(exam.signatures) + 1
            db.execute(
                "INSERT INTO signatures VALUES (?, ?, ?, ?, ?, ?)",
                (exam_id, version, grader, now(), signing.note, signed.model_dump_json()),
            )
            note(db, grader, "amend" if amend else "sign", exam_id, f"version {version}")
            return read_exam(db, exam_id)

    def _open_exam(self, db: Connection, patient: str | None, name: str | None) -> int:
        """Today's open exam of this patient, begun if need be. A photo of nobody gets an exam of its own."""
        today = datetime.date.today().isoformat()
        upsert = """INSERT INTO patients VALUES (NULL, ?, ?)
            ON CONFLICT (label) DO UPDATE SET name = coalesce(name, excluded.name) RETURNING id"""
        (patient_id,) = db.execute(upsert, (patient, name)).fetchone()
        # The plus keeps SQLite from walking every open exam.
        query = "SELECT id FROM exams WHERE patient_id = ? AND +state = 'open' AND date = ?"
        if found := db.execute(query, (patient_id, today)).fetchone():
            return found[0]
        insert = "INSERT INTO exams (uuid, patient_id, date, drawn) VALUES (?, ?, ?, ?) RETURNING id"
        drawn = random.random() < self.second_look
        return db.execute(insert, (str(uuid.uuid4()), patient_id, today, drawn)).fetchone()[0]

    def _move(self, db: Connection, photo_id: int, patient: str, eye: Eye | None, who: str) -> int:
        photo = db.execute("SELECT * FROM photos WHERE id = ?", (photo_id,)).fetchone()
        if photo is None:
            raise NotFoundError("There is no such photo.")
        source, result = _unsigned(db, photo["exam_id"]), Result.model_validate_json(photo["result"])
        name = result.name if result.patient in (None, patient) else None
        target: int = source["id"] if result.patient == patient else self._open_exam(db, patient, name)
        moved = result.model_copy(update={"patient": patient, "eye": eye, "name": name}).model_dump_json()
        db.execute(
            "UPDATE photos SET exam_id = ?, eye = ?, result = ? WHERE id = ?", (target, eye, moved, photo_id)
        )
        detail = f"photo {photo_id}, from exam {source['id']} ({photo['eye']}) to {eye}"
        note(db, who, "assign photo", target, detail)
        if photos_of(db, source["id"]):
            self._reassess(db, source["id"])
        else:  # the whole exam was under a wrong id, so what the operator recorded goes with it
            history = History.model_validate_json(exam_row(db, target)["history"])
            history = history.joined(History.model_validate_json(source["history"]))
            db.execute("UPDATE exams SET history = ? WHERE id = ?", (history.model_dump_json(), target))
            db.execute("DELETE FROM exams WHERE id = ?", (source["id"],))
            orphan = (
                "DELETE FROM patients WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM exams WHERE patient_id "
                "= ?1)"
            )
            db.execute(orphan, (source["patient_id"],))
        self._reassess_holders(db, photo["sha256"])
        return target

    def _reassess_holders(self, db: Connection, sha256: str | None) -> None:
        query = (
            "SELECT DISTINCT exam_id FROM photos JOIN exams ON exams.id = exam_id WHERE sha256 = ? AND "
            "state != 'signed'"
        )
        for (exam_id,) in db.execute(query, (sha256,)).fetchall():
            self._reassess(db, exam_id)

    def _assess(self, db: Connection, exam_id: int, gradings: dict[Eye, Grading] | None = None) -> Exam:
        row, photos = exam_row(db, exam_id), [photo.result for photo in photos_of(db, exam_id)]
        shared = (
            "SELECT 1 FROM photos AS own JOIN photos AS other USING (sha256) WHERE own.exam_id = ? AND "
            "other.id != own.id"
        )
        notes = [SAME_PHOTO] if db.execute(shared, (exam_id,)).fetchone() else []
        if any(photo.name and photo.name != row["name"] for photo in photos):
            notes.append("A photo carries another name than this patient had before.")
        history, date = History.model_validate_json(row["history"]), datetime.date.fromisoformat(row["date"])
        exam = assess(
            photos,
            self.policy,
            date,
            history=history,
            closed=row["state"] != "open",
            live=True,
            gradings=gradings,
            notes=notes,
        )
        return exam.model_copy(update={"name": exam.name or row["name"]})

    def _reassess(self, db: Connection, exam_id: int, gradings: dict[Eye, Grading] | None = None) -> Exam:
        exam = self._assess(db, exam_id, gradings)
        db.execute("REPLACE INTO assessments VALUES (?, ?)", (exam_id, exam.model_dump_json()))
        db.execute(
            """UPDATE exams SET revision = revision + 1, urgency = :urgency, decision = :decision,
            due = :due, grade = :grade, edema = :edema, reason = :reason,
            to_review = state != 'signed' AND (:decision != 'routine' OR drawn OR :doubts)
            WHERE id = :id""",
            exam.model_dump(mode="json", include={"decision", "due", "grade", "edema", "reason"})
            | {"urgency": URGENCY[exam.decision], "doubts": bool(exam.notes), "id": exam_id},
        )
        return exam


def _check_signable(exam: Exam, signing: Signing) -> None:
    if exam.patient is None:
        raise StoreError("Assign the photo to a patient before signing.")
    for eye in exam.eyes:
        grading = getattr(signing, eye.eye) if eye.eye else None
        if (
            grading
            and grading.grade is not None
            and all(photo.status == "unreadable" for photo in eye.photos)
        ):
            raise UsageError(f"The {eye.eye} eye has no photo, so it cannot be given a grade.")


def _unsigned(db: Connection, exam_id: int) -> sqlite3.Row:
    row = exam_row(db, exam_id)
    if row["state"] == "signed":
        raise StoreError("The exam is signed; only an amendment can change it.")
    return row


def erase_patient(database: Database, patient: str, who: str) -> int:
    """Remove a patient with all exams and photos, overwriting them in the file.

    Returns the number of exams.
    """
    with database.transaction() as db:
        exams = db.execute(
            "SELECT exams.id FROM exams JOIN patients ON patients.id = patient_id WHERE label = ?", (patient,)
        ).fetchall()
        if not db.execute("DELETE FROM patients WHERE label = ?", (patient,)).rowcount:
            raise NotFoundError("There is no such patient.")
        for (exam_id,) in exams:
            db.execute("UPDATE audit SET detail = '' WHERE exam_id = ?", (exam_id,))
            note(db, who, "erase", exam_id)
    if database.connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
        raise StoreError(
            "The patient is erased, but a long read keeps traces in the database's log until the "
            "server stops."
        )
    return len(exams)

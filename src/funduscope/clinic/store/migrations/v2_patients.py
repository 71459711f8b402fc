"""Patients' records across years, readings that are only added, frozen reports, and marks of erasures."""

from sqlite3 import Connection

SCHEMA = """
ALTER TABLE patients RENAME TO old_patients;
ALTER TABLE exams RENAME TO old_exams;
ALTER TABLE assessments RENAME TO old_assessments;
ALTER TABLE signatures RENAME TO old_signatures;
ALTER TABLE readings RENAME TO old_readings;
DROP INDEX exams_of_patient;
DROP INDEX exams_by_urgency;
DROP INDEX exams_to_review;
DROP INDEX exams_by_state;

CREATE TABLE register (uuid TEXT NOT NULL);
CREATE TABLE revisions (id INTEGER PRIMARY KEY AUTOINCREMENT, only_row INTEGER NOT NULL UNIQUE);

CREATE TABLE patients (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    uuid TEXT NOT NULL,
    search TEXT NOT NULL,
    id_key TEXT NOT NULL, issuer_key TEXT NOT NULL,
    written_id TEXT NOT NULL, issuer TEXT NOT NULL,
    name TEXT, birth_date TEXT, sex TEXT, language TEXT,
    entered TEXT
);
CREATE INDEX patients_by_id ON patients (id_key);

CREATE TABLE exams (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    uuid TEXT NOT NULL,
    patient_id INTEGER REFERENCES patients ON DELETE CASCADE,
    date TEXT NOT NULL,
    state TEXT NOT NULL,
    revision INTEGER NOT NULL DEFAULT 0,
    versions INTEGER NOT NULL DEFAULT 0,
    listed INTEGER NOT NULL DEFAULT 0,  -- 0 while nothing is in it
    drawn INTEGER NOT NULL,  -- for a second look
    blind TEXT,  -- the blind reading that it waits for
    disputed INTEGER NOT NULL DEFAULT 0,
    has_outcome INTEGER NOT NULL DEFAULT 0,  -- of its referral
    needs_review INTEGER NOT NULL DEFAULT 0,
    decided_urgency INTEGER NOT NULL DEFAULT 0,
    least_urgency INTEGER NOT NULL DEFAULT 0,
    decision TEXT, due TEXT, grade INTEGER, edema INTEGER, reason TEXT,
    urgency INTEGER AS (max(decided_urgency, least_urgency)) STORED,
    second_look INTEGER AS (drawn AND decision IS 'routine') STORED,
    to_review INTEGER AS (
        disputed OR (listed AND state != 'signed' AND (needs_review OR drawn OR versions > 0))
    ) STORED
);
CREATE INDEX exams_of_patient ON exams (patient_id, date);
CREATE INDEX exams_by_urgency ON exams (listed, urgency DESC, due, id);
CREATE INDEX exams_to_review ON exams (to_review, urgency DESC, due, id);
CREATE INDEX exams_to_review_by_patient ON exams (to_review, patient_id);  -- counts a broad search
CREATE INDEX exams_by_state ON exams (state, urgency DESC, due, id);
CREATE INDEX exams_newest ON exams (listed, id);
CREATE INDEX exams_for_blind ON exams (blind, uuid) WHERE blind IS NOT NULL;

CREATE TABLE assessments (
    exam_id INTEGER PRIMARY KEY REFERENCES exams ON DELETE CASCADE,
    history TEXT NOT NULL, summary TEXT, worded TEXT
);
CREATE TABLE to_reassess (exam_id INTEGER PRIMARY KEY REFERENCES exams ON DELETE CASCADE);

ALTER TABLE photos RENAME COLUMN result TO content;
ALTER TABLE photos ADD COLUMN site TEXT;
ALTER TABLE photos ADD COLUMN camera TEXT;
ALTER TABLE photos ADD COLUMN why_apart TEXT;
CREATE TABLE candidates (
    id_key TEXT NOT NULL,
    photo_id INTEGER NOT NULL REFERENCES photos ON DELETE CASCADE,
    PRIMARY KEY (id_key, photo_id)
) WITHOUT ROWID;
CREATE INDEX candidates_of_photo ON candidates (photo_id);
CREATE TABLE unknown_frames (photo_id INTEGER PRIMARY KEY REFERENCES photos ON DELETE CASCADE);
CREATE TABLE removed (sha256 TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE erasures (mark TEXT PRIMARY KEY) WITHOUT ROWID;

CREATE TABLE readings (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    exam_id INTEGER NOT NULL REFERENCES exams ON DELETE CASCADE,
    kind TEXT NOT NULL, grader TEXT NOT NULL, time TEXT NOT NULL,
    content TEXT NOT NULL, photos TEXT NOT NULL, request TEXT NOT NULL
);
CREATE INDEX readings_of_exam ON readings (exam_id);
CREATE INDEX readings_by_kind ON readings (kind, exam_id);
CREATE TABLE eye_grades (
    reading_id INTEGER NOT NULL REFERENCES readings ON DELETE CASCADE,
    eye TEXT NOT NULL, grade INTEGER, edema INTEGER,
    model_grade INTEGER, model_edema INTEGER, model_decision TEXT NOT NULL,
    PRIMARY KEY (reading_id, eye)
) WITHOUT ROWID;
CREATE TABLE signatures (
    exam_id INTEGER NOT NULL REFERENCES exams ON DELETE CASCADE,
    version INTEGER NOT NULL, grader TEXT NOT NULL, time TEXT NOT NULL, note TEXT NOT NULL,
    worded TEXT NOT NULL, assessment TEXT NOT NULL,
    PRIMARY KEY (exam_id, version)
);
CREATE TABLE reports (
    exam_id INTEGER NOT NULL REFERENCES exams ON DELETE CASCADE,
    version INTEGER NOT NULL, language TEXT NOT NULL, content TEXT NOT NULL,
    PRIMARY KEY (exam_id, version, language)
);
CREATE TRIGGER readings_stand BEFORE UPDATE OF kind, grader, time, content, photos ON readings
    BEGIN SELECT raise(ABORT, 'a reading never changes'); END;
CREATE TRIGGER eye_grades_stand BEFORE UPDATE ON eye_grades
    BEGIN SELECT raise(ABORT, 'a reading never changes'); END;
CREATE TRIGGER signatures_stand BEFORE UPDATE ON signatures
    BEGIN SELECT raise(ABORT, 'a signature never changes'); END;
CREATE TRIGGER reports_stand BEFORE UPDATE ON reports
    BEGIN SELECT raise(ABORT, 'a signed report never changes'); END;

CREATE TABLE blind_tasks (
    token TEXT PRIMARY KEY,
    exam_id INTEGER NOT NULL REFERENCES exams ON DELETE CASCADE,
    grader TEXT NOT NULL COLLATE NOCASE, taken REAL NOT NULL, photos TEXT NOT NULL, answered INTEGER NOT NULL
);
CREATE INDEX tasks_of_exam ON blind_tasks (exam_id);
CREATE INDEX tasks_of_grader ON blind_tasks (grader, taken);
CREATE TABLE seen (
    exam_id INTEGER NOT NULL REFERENCES exams ON DELETE CASCADE,
    account TEXT NOT NULL,
    PRIMARY KEY (exam_id, account)
) WITHOUT ROWID;
"""


def convert(db: Connection) -> None:
    from funduscope.clinic.store.version_one.rows import convert_rows  # only an old database needs it

    convert_rows(db)
    for table in ("readings", "signatures", "assessments", "exams", "patients"):
        db.execute(f"DROP TABLE old_{table}")

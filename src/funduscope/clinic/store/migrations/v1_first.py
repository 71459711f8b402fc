"""Patients, exams, photos, signatures, accounts and the audit trail."""

SCHEMA = """
CREATE TABLE patients (id INTEGER PRIMARY KEY AUTOINCREMENT, label TEXT UNIQUE, name TEXT);
CREATE TABLE exams (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    uuid TEXT NOT NULL,
    patient_id INTEGER NOT NULL REFERENCES patients ON DELETE CASCADE,
    date TEXT NOT NULL,
    state TEXT NOT NULL DEFAULT 'open',
    revision INTEGER NOT NULL DEFAULT 0,
    drawn INTEGER NOT NULL,
    to_review INTEGER NOT NULL DEFAULT 1,
    urgency INTEGER, decision TEXT, due TEXT, grade INTEGER, edema INTEGER, reason TEXT,
    history TEXT NOT NULL DEFAULT '{}'
);
CREATE INDEX exams_of_patient ON exams (patient_id);
CREATE INDEX exams_by_urgency ON exams (urgency DESC, due, id);
CREATE INDEX exams_to_review ON exams (to_review, urgency DESC, due, id);
CREATE INDEX exams_by_state ON exams (state, urgency DESC, due, id);
CREATE TABLE assessments (
    exam_id INTEGER PRIMARY KEY REFERENCES exams ON DELETE CASCADE, content TEXT NOT NULL
);
CREATE TABLE photos (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    exam_id INTEGER NOT NULL REFERENCES exams ON DELETE CASCADE,
    eye TEXT, sha256 TEXT NOT NULL, received TEXT NOT NULL, result TEXT NOT NULL
);
CREATE INDEX photos_of_exam ON photos (exam_id);
CREATE INDEX photos_by_content ON photos (sha256);
CREATE TABLE originals (
    photo_id INTEGER PRIMARY KEY REFERENCES photos ON DELETE CASCADE, content BLOB NOT NULL
);
CREATE TABLE signatures (
    exam_id INTEGER NOT NULL REFERENCES exams ON DELETE CASCADE,
    version INTEGER NOT NULL, grader TEXT NOT NULL, time TEXT NOT NULL, note TEXT NOT NULL,
    assessment TEXT NOT NULL,
    PRIMARY KEY (exam_id, version)
);
CREATE TABLE readings (
    exam_id INTEGER NOT NULL REFERENCES exams ON DELETE CASCADE,
    eye TEXT NOT NULL, grade INTEGER, edema INTEGER, overridden INTEGER NOT NULL,
    model_grade INTEGER, model_decision TEXT NOT NULL,
    PRIMARY KEY (exam_id, eye)
);
CREATE TABLE audit (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    time TEXT NOT NULL, who TEXT NOT NULL, action TEXT NOT NULL, exam_id INTEGER, detail TEXT NOT NULL
);
CREATE INDEX audit_of_exam ON audit (exam_id);
CREATE TABLE accounts (name TEXT PRIMARY KEY, password_hash TEXT NOT NULL);
CREATE TABLE watched (key TEXT PRIMARY KEY);
"""

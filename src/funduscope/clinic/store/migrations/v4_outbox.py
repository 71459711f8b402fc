"""Signed reports on their way to the archive and the health record, and marks of DICOM files."""

SCHEMA = """
CREATE TABLE outbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    exam_id INTEGER NOT NULL REFERENCES exams ON DELETE CASCADE,
    kind TEXT NOT NULL,
    address TEXT NOT NULL,  -- of the destination that was set when it was queued
    version INTEGER NOT NULL,
    signed TEXT NOT NULL,
    state TEXT NOT NULL DEFAULT 'waiting',
    failures INTEGER NOT NULL DEFAULT 0,
    problem TEXT,
    refused INTEGER NOT NULL DEFAULT 0,  -- the problem lies with this report, and not with the destination
    last_try REAL,
    next_try REAL NOT NULL DEFAULT 0,
    UNIQUE (exam_id, kind)
);
CREATE INDEX outbox_by_state ON outbox (kind, state, last_try);

CREATE TABLE dicom_files (
    fingerprint TEXT NOT NULL,
    sha256 TEXT NOT NULL,
    PRIMARY KEY (fingerprint, sha256)
) WITHOUT ROWID;
"""

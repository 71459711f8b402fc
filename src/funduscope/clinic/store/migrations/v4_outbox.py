"""Signed reports on their way to the archive and the health record."""

SCHEMA = """
CREATE TABLE outbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    exam_id INTEGER NOT NULL REFERENCES exams ON DELETE CASCADE,
    kind TEXT NOT NULL,
    version INTEGER NOT NULL,
    UNIQUE (exam_id, kind)
);
"""

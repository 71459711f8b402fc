"""Numbers that only rise, across restores too, and the database's lasting id."""

from sqlite3 import Connection


def next_revision(db: Connection) -> int:
    """One count serves all exams, so that no two states of an exam ever share a revision."""
    return db.execute("REPLACE INTO revisions (only_row) VALUES (1) RETURNING id").fetchone()[0]


def changes(db: Connection) -> int:
    """Rises with every change, since each adds a line to the audit trail."""
    return db.execute("SELECT coalesce(sum(seq), 0) FROM sqlite_sequence").fetchone()[0]


def register_id(db: Connection) -> str:
    """Tells this clinic's list of patients from another's."""
    return db.execute("SELECT uuid FROM register").fetchone()[0]

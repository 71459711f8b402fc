"""The steps from an empty file to today's database.

The module `v<N>_<subject>.py` takes the database from version N - 1 to N. It has `SCHEMA`, a script of SQL,
and may have `convert(db)`, which runs after it. A released step never changes.
"""

import pkgutil
import sqlite3
from importlib import import_module

APPLICATION_ID = 0x46554E44


def _version_of(step: str) -> int:
    return int(step.removeprefix("v").partition("_")[0])


STEPS = sorted((module.name for module in pkgutil.iter_modules(__path__)), key=_version_of)
assert [_version_of(step) for step in STEPS] == list(range(1, len(STEPS) + 1)), "one step for each version"


def migrate(db: sqlite3.Connection, start: int) -> None:
    """Run the steps after version `start`. Each is one transaction, so a kill leaves a whole version."""
    # So that a step can rebuild a table, and neither delete nor re-point the rows that refer to it.
    db.executescript("PRAGMA foreign_keys = OFF; PRAGMA legacy_alter_table = ON")
    for name in STEPS[start:]:
        step = import_module(f"{__name__}.{name}")
        with db:
            db.executescript(f"BEGIN IMMEDIATE; {step.SCHEMA}")
            if hasattr(step, "convert"):
                step.convert(db)
            db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
            db.execute(f"PRAGMA user_version = {_version_of(name)}")
    db.executescript("PRAGMA foreign_keys = ON; PRAGMA legacy_alter_table = OFF")

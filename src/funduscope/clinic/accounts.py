"""Named accounts, with passwords hashed by scrypt."""

import hashlib
import hmac
import os
import threading

from funduscope.clinic.records import LONGEST_NAME
from funduscope.clinic.store.database import Database, note
from funduscope.errors import NotFoundError, UsageError

SHORTEST_PASSWORD = 10
_COST = 2**15


def _hashed(password: str, salt: bytes, cost: int = _COST) -> str:
    key = hashlib.scrypt(password.encode(), salt=salt, n=cost, r=8, p=3, maxmem=2**28, dklen=32)
    return f"scrypt${cost}${salt.hex()}${key.hex()}"


class Accounts:
    def __init__(self, database: Database) -> None:
        self.database = database
        self._secret, self._accepted, self._one_at_a_time = os.urandom(32), set[bytes](), threading.Lock()

    def exist(self) -> bool:
        return bool(self.database.connection.execute("SELECT 1 FROM accounts").fetchone())

    def set_password(self, name: str, password: str, who: str) -> None:
        if not name.strip() or ":" in name or len(name) > LONGEST_NAME or not name.isprintable():
            raise UsageError(f"An account's name has 1 to {LONGEST_NAME} characters, and no colon.")
        if len(password) < SHORTEST_PASSWORD:
            raise UsageError(f"A password needs at least {SHORTEST_PASSWORD} characters.")
        with self.database.transaction() as db:
            db.execute("REPLACE INTO accounts VALUES (?, ?)", (name, _hashed(password, os.urandom(16))))
            note(db, who, "set password", detail=name)

    def remove(self, name: str, who: str) -> None:
        with self.database.transaction() as db:
            if not db.execute("DELETE FROM accounts WHERE name = ?", (name,)).rowcount:
                raise NotFoundError("There is no such account.")
            note(db, who, "remove account", detail=name)

    def accepts(self, name: str, password: str) -> bool:
        """A right password is hashed once and then remembered. Guesses queue for the slow hash."""
        row = self.database.connection.execute(
            "SELECT password_hash FROM accounts WHERE name = ?", (name,)
        ).fetchone()
        stored = row[0] if row else f"scrypt${_COST}$00$"  # an unknown name takes as long as a known one
        token = hmac.digest(self._secret, f"{stored} {password}".encode(), "sha256")
        if token not in self._accepted:
            _, cost, salt, _ = stored.split("$")
            with self._one_at_a_time:
                if token in self._accepted or hmac.compare_digest(
                    _hashed(password, bytes.fromhex(salt), int(cost)), stored
                ):
                    self._accepted.add(token)
        return token in self._accepted

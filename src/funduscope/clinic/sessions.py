"""A browser's time between signing in and signing out.

Sessions are stored, so that they outlast a restart, but only as hashes, so that a backup opens none.
"""

import hashlib
import secrets
import time
from collections.abc import Callable
from contextlib import suppress

from funduscope.clinic.roles import User
from funduscope.clinic.store import accounts as store
from funduscope.clinic.store.accounts import Account
from funduscope.clinic.store.audit import note
from funduscope.clinic.store.database import Database, StorageError
from funduscope.errors import StoreError

LONGEST_IDLE = 30 * 60
LONGEST_SESSION = 12 * 60 * 60
_USE_IS_STORED_EVERY = 60


def _hashed(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


class Sessions:
    def __init__(self, database: Database, clock: Callable[[], float] = time.time) -> None:
        self._database, self._clock = database, clock

    def begin(self, account: Account) -> str:
        """The token of a new session for an account whose password was just checked."""
        token, now = secrets.token_urlsafe(32), self._clock()
        with self._database.transaction() as db:
            if store.find_account(db, account.name) != account:
                raise StoreError("The account has just been changed. Sign in again.")
            store.delete_sessions_begun_before(db, now - LONGEST_SESSION)
            store.add_session(db, _hashed(token), account.name, now)
            note(db, account.name, "sign in")
        return token

    def user_of(self, token: str, counts_as_use: bool = True) -> User | None:
        """Who holds this token, or None if its session has ended.

        `counts_as_use` is false for what a page asks by itself, so that an unattended one is signed out.
        """
        session, now = store.find_session(self._database.connection, _hashed(token)), self._clock()
        if session is None or now - session.last_used > LONGEST_IDLE or now - session.began > LONGEST_SESSION:
            return None
        if counts_as_use and now - session.last_used > _USE_IS_STORED_EVERY:
            # A full disk must not stop people from reading.
            with suppress(StorageError), self._database.transaction() as db:
                store.mark_session_used(db, _hashed(token), now)
        return User(session.account, session.role)

    def end(self, token: str) -> None:
        with self._database.transaction() as db:
            if session := store.find_session(db, _hashed(token)):
                store.delete_session(db, _hashed(token))
                note(db, session.account, "sign out")

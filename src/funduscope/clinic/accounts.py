"""Named accounts, each with a role and a password."""

from dataclasses import replace
from sqlite3 import Connection

from funduscope.clinic.passwords import hash_password
from funduscope.clinic.records import LONGEST_NAME
from funduscope.clinic.roles import Role
from funduscope.clinic.store import accounts as store
from funduscope.clinic.store.accounts import Account
from funduscope.clinic.store.audit import note
from funduscope.clinic.store.database import Database
from funduscope.errors import NotFoundError, StoreError, UsageError

SHORTEST_PASSWORD = 10
LONGEST_PASSWORD = 1000


class Accounts:
    """Each change takes `who`, the name that the audit trail gives for it."""

    def __init__(self, database: Database) -> None:
        self.database = database

    def all(self) -> list[Account]:
        return store.all_accounts(self.database.connection)

    def exist(self) -> bool:
        return bool(self.all())

    def sign_in_is_on(self) -> bool:
        """It comes on with the first account, and stays on when the last is removed."""
        return store.sign_in_is_on(self.database.connection)

    def set_password(self, name: str, password: str, who: str, role: Role | None = None) -> Account:
        """Add an account, or change its password and so end its sessions.

        Without `role`, an account keeps its own. A clinic's first is its administrator, and later ones are
        operators.
        """
        if not name.strip() or ":" in name or len(name) > LONGEST_NAME or not name.isprintable():
            raise UsageError(f"An account's name has 1 to {LONGEST_NAME} characters, and no colon.")
        if not SHORTEST_PASSWORD <= len(password) <= LONGEST_PASSWORD:
            raise UsageError(
                f"A password needs at least {SHORTEST_PASSWORD} characters, and at most {LONGEST_PASSWORD}."
            )
        password_hash = hash_password(password)
        with self.database.transaction() as db:
            account = Account(name, role or _usual_role(db, name), password_hash)
            store.save_account(db, account)
            store.delete_sessions_of(db, name)
            note(db, who, "set password", detail=f"{name}, {account.role}")
        return account

    def set_role(self, name: str, role: Role, who: str) -> Account:
        """It holds at once, in open sessions too."""
        with self.database.transaction() as db:
            account = replace(_existing(db, name), role=role)
            store.save_account(db, account)
            note(db, who, "set role", detail=f"{name}, {role}")
        return account

    def remove(self, name: str, who: str) -> None:
        with self.database.transaction() as db:
            store.delete_account(db, _existing(db, name).name)
            note(db, who, "remove account", detail=name)

    def turn_off_sign_in(self, who: str) -> None:
        with self.database.transaction() as db:
            if store.all_accounts(db):
                raise StoreError("Sign-in stays on while there are accounts; remove them first.")
            store.turn_off_sign_in(db)
            note(db, who, "turn off sign-in")


def _existing(db: Connection, name: str) -> Account:
    account = store.find_account(db, name)
    if account is None:
        raise NotFoundError("There is no such account.")
    return account


def _usual_role(db: Connection, name: str) -> Role:
    if account := store.find_account(db, name):
        return account.role
    return "operator" if store.all_accounts(db) else "administrator"

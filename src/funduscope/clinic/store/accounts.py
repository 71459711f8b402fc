"""The SQL of accounts and sessions."""

from dataclasses import dataclass, field
from sqlite3 import Connection

from funduscope.clinic.roles import Role


@dataclass(frozen=True)
class Account:
    name: str
    role: Role
    password_hash: str = field(repr=False)


@dataclass(frozen=True)
class Session:
    """Times are seconds since 1970."""

    account: str
    role: Role
    began: float
    last_used: float


def sign_in_is_on(db: Connection) -> bool:
    return bool(db.execute("SELECT 1 FROM sign_in").fetchone())


def turn_off_sign_in(db: Connection) -> None:
    db.execute("DELETE FROM sign_in")


def all_accounts(db: Connection) -> list[Account]:
    return [
        Account(*row) for row in db.execute("SELECT name, role, password_hash FROM accounts ORDER BY name")
    ]


def find_account(db: Connection, name: str) -> Account | None:
    row = db.execute("SELECT name, role, password_hash FROM accounts WHERE name = ?", (name,)).fetchone()
    return Account(*row) if row else None


def save_account(db: Connection, account: Account) -> None:
    """Add or change an account. Sign-in is on from then, whatever becomes of the account."""
    db.execute(
        "INSERT INTO accounts (name, role, password_hash) VALUES (?, ?, ?) "
        "ON CONFLICT (name) DO UPDATE SET role = excluded.role, password_hash = excluded.password_hash",
        (account.name, account.role, account.password_hash),
    )
    db.execute("INSERT OR IGNORE INTO sign_in VALUES (1)")


def delete_account(db: Connection, name: str) -> None:
    """Its sessions go with it."""
    db.execute("DELETE FROM accounts WHERE name = ?", (name,))


def add_session(db: Connection, token_hash: str, account: str, now: float) -> None:
    db.execute("INSERT INTO sessions VALUES (?, ?, ?, ?)", (token_hash, account, now, now))


def find_session(db: Connection, token_hash: str) -> Session | None:
    row = db.execute(
        "SELECT account, role, began, last_used FROM sessions JOIN accounts ON name = account "
        "WHERE token_hash = ?",
        (token_hash,),
    ).fetchone()
    return Session(*row) if row else None


def mark_session_used(db: Connection, token_hash: str, now: float) -> None:
    db.execute("UPDATE sessions SET last_used = ? WHERE token_hash = ?", (now, token_hash))


def delete_session(db: Connection, token_hash: str) -> None:
    db.execute("DELETE FROM sessions WHERE token_hash = ?", (token_hash,))


def delete_sessions_of(db: Connection, account: str) -> None:
    db.execute("DELETE FROM sessions WHERE account = ?", (account,))


def delete_sessions_begun_before(db: Connection, moment: float) -> None:
    db.execute("DELETE FROM sessions WHERE began < ?", (moment,))

"""Hashing passwords with scrypt, and checking them with a brake on guessing."""

import hashlib
import hmac
import math
import os
import threading
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass

from funduscope.clinic.store.accounts import Account, find_account
from funduscope.clinic.store.database import Database
from funduscope.errors import FunduscopeError

COST = 2**15
FREE_GUESSES = 5
FIRST_WAIT = 15
LONGEST_WAIT = 5 * 60
FORGOTTEN_AFTER = 60 * 60


class TooManyGuessesError(FunduscopeError):
    def __init__(self, seconds: int) -> None:
        super().__init__(f"Too many wrong passwords. Try again in {seconds} seconds.")
        self.seconds = seconds


def hash_password(password: str) -> str:
    return _scrypt(password, os.urandom(16), COST)


def _scrypt(password: str, salt: bytes, cost: int) -> str:
    key = hashlib.scrypt(password.encode(), salt=salt, n=cost, r=8, p=3, maxmem=2**28, dklen=32)
    return f"scrypt${cost}${salt.hex()}${key.hex()}"


def _matches(password: str, password_hash: str) -> bool:
    _, cost, salt, _ = password_hash.split("$")
    return hmac.compare_digest(_scrypt(password, bytes.fromhex(salt), int(cost)), password_hash)


@dataclass(frozen=True)
class _WrongGuesses:
    count: int
    last_guess: bytes
    last_time: float

    @property
    def wait_ends(self) -> float:
        if self.count < FREE_GUESSES:
            return -math.inf
        return self.last_time + min(FIRST_WAIT * 2 ** (self.count - FREE_GUESSES), LONGEST_WAIT)


class PasswordCheck:
    """After a few wrong passwords for one account from one address, each further try must wait longer.

    Nobody can lock a clinic out with it: the wait has a limit, holds for that address only, leaves open
    sessions alone, and ends when the account gets a new password.
    """

    def __init__(self, database: Database, clock: Callable[[], float] = time.monotonic) -> None:
        self._database, self._clock = database, clock
        self._secret = os.urandom(32)
        self._accepted: set[bytes] = set()  # a script sends its password each time, and scrypt is slow
        self._wrong: dict[Hashable, _WrongGuesses] = {}
        self._one_at_a_time = threading.Lock()  # or guesses sent together would all pass the brake

    def account_for(self, name: str, password: str, address: str) -> Account | None:
        """The account, if the password is right. Raises `TooManyGuessesError` while `address` must wait."""
        account = find_account(self._database.connection, name)
        # An unknown name takes as long as a known one, and is braked alike.
        password_hash = account.password_hash if account else f"scrypt${COST}$00$"
        guesser = (address, name, password_hash)
        guess = hmac.digest(self._secret, f"{password_hash} {password}".encode(), "sha256")
        with self._one_at_a_time:
            self._refuse_while_waiting(guesser)
            if guess in self._accepted or _matches(password, password_hash):
                self._accepted.add(guess)
                return account
            self._count(guesser, guess)
        return None

    def _refuse_while_waiting(self, guesser: Hashable) -> None:
        wrong, now = self._wrong.get(guesser), self._clock()
        if wrong and now < wrong.wait_ends:
            raise TooManyGuessesError(math.ceil(wrong.wait_ends - now))

    def _count(self, guesser: Hashable, guess: bytes) -> None:
        now = self._clock()
        self._wrong = {
            key: wrong for key, wrong in self._wrong.items() if now - wrong.last_time < FORGOTTEN_AFTER
        }
        earlier = self._wrong.get(guesser)
        if earlier is None:
            self._wrong[guesser] = _WrongGuesses(1, guess, now)
        elif guess != earlier.last_guess:  # a script that repeats an old password is not guessing
            self._wrong[guesser] = _WrongGuesses(earlier.count + 1, guess, now)

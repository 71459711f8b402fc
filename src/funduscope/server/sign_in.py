"""Learning who sends a request. A browser has a session; a script sends its password each time."""

import base64
from typing import Annotated

import anyio
from fastapi import APIRouter, Depends, HTTPException, Request, Response
from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool

from funduscope.clinic.accounts import LONGEST_PASSWORD, Accounts
from funduscope.clinic.passwords import PasswordCheck, TooManyGuessesError
from funduscope.clinic.records import LONGEST_NAME
from funduscope.clinic.roles import LOCAL_USER, ROLES, Role, User
from funduscope.clinic.sessions import Sessions
from funduscope.clinic.store.accounts import Account
from funduscope.clinic.store.database import Database
from funduscope.server.access import Operator

COOKIE = "funduscope_session"
BACKGROUND = "X-Funduscope-Background"
"""The header on what a page asks by itself, which does not keep its session alive."""
SESSION_PATH = "/api/session"
_CHALLENGE = {"WWW-Authenticate": 'Basic realm="Funduscope", charset="UTF-8"'}


def _is_browser(request: Request) -> bool:
    """Only browsers send the first header. Old ones do not, but all of them name Gecko."""
    return "sec-fetch-site" in request.headers or "Gecko" in request.headers.get("user-agent", "")


def _basic_credentials(request: Request) -> tuple[str, str] | None:
    scheme, _, encoded = request.headers.get("authorization", "").partition(" ")
    try:
        name, _, password = base64.b64decode(encoded).decode().partition(":")
    except ValueError:
        return None
    return (name, password) if scheme.lower() == "basic" else None


class SignIn:
    """`exposed` says that other machines can reach the server: over TLS, and never without an account."""

    def __init__(self, database: Database, exposed: bool) -> None:
        self.accounts, self.sessions = Accounts(database), Sessions(database)
        self.exposed = exposed
        self._passwords = PasswordCheck(database)
        self._password_threads = anyio.CapacityLimiter(4)  # guesses must not take the threads of all others

    async def identify(self, request: Request) -> User:
        """Raises 401 for a stranger.

        A browser is never asked for Basic credentials, nor let in by them: it would keep them, and could not
        sign out.
        """
        if user := await run_in_threadpool(self._known_user, request):
            return user
        if _is_browser(request):
            raise HTTPException(401, "Sign in with your account.")
        credentials = _basic_credentials(request)
        if credentials and (account := await self.check_password(request, *credentials)):
            return User(account.name, account.role)
        raise HTTPException(401, "Sign in with your account.", _CHALLENGE)

    async def check_password(self, request: Request, name: str, password: str) -> Account | None:
        """The account, if the password is right. Raises 429 after too many wrong ones."""
        address = request.client.host if request.client else ""
        try:
            return await anyio.to_thread.run_sync(
                self._passwords.account_for, name, password, address, limiter=self._password_threads
            )
        except TooManyGuessesError as error:
            raise HTTPException(429, str(error), {"Retry-After": str(error.seconds)}) from error

    def _known_user(self, request: Request) -> User | None:
        if not (self.exposed or self.accounts.sign_in_is_on()):
            return LOCAL_USER
        return self.sessions.user_of(request.cookies.get(COOKIE, ""), BACKGROUND not in request.headers)


class Credentials(BaseModel):
    name: str = Field(max_length=LONGEST_NAME)
    password: str = Field(max_length=LONGEST_PASSWORD)


class PasswordChange(BaseModel):
    old: str = Field(max_length=LONGEST_PASSWORD)
    new: str = Field(max_length=LONGEST_PASSWORD)


class SignedIn(BaseModel):
    account: str | None = Field(description="Null where the clinic has no accounts.")
    role: Role
    acts_as: list[Role] = Field(description="This role and those whose rights it has too.")


def _signed_in(user: User) -> SignedIn:
    return SignedIn(
        account=user.account, role=user.role, acts_as=[role for role in ROLES if user.may_act_as(role)]
    )


async def _sign_in(request: Request) -> SignIn:
    sign_in: SignIn = request.app.state.sign_in
    return sign_in


TheSignIn = Annotated[SignIn, Depends(_sign_in)]
router = APIRouter(prefix=SESSION_PATH, tags=["Sign-in"])


@router.get("")
async def who_is_signed_in(user: Operator) -> SignedIn:
    return _signed_in(user)


@router.post("")
async def begin_session(
    sign_in: TheSignIn, request: Request, response: Response, credentials: Credentials
) -> SignedIn:
    """Sign in, and get the session's cookie."""
    account = await sign_in.check_password(request, credentials.name, credentials.password)
    if account is None:
        raise HTTPException(401, "The name or the password is wrong.")
    token = await run_in_threadpool(sign_in.sessions.begin, account)
    secure = sign_in.exposed or request.url.scheme == "https"
    response.set_cookie(COOKIE, token, httponly=True, samesite="strict", secure=secure)
    return _signed_in(User(account.name, account.role))


@router.delete("", status_code=204)
def end_session(sign_in: TheSignIn, request: Request, response: Response) -> None:
    """Sign out."""
    sign_in.sessions.end(request.cookies.get(COOKIE, ""))
    response.delete_cookie(COOKIE)


@router.put("/password", status_code=204)
async def change_password(
    sign_in: TheSignIn, user: Operator, request: Request, change: PasswordChange
) -> None:
    """Change your own password. That ends all your sessions, this one too."""
    if not (user.account and await sign_in.check_password(request, user.account, change.old)):
        raise HTTPException(403, "The present password is wrong.")
    await run_in_threadpool(sign_in.accounts.set_password, user.account, change.new, user.name)

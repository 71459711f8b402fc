"""Managing the accounts of a review database. It may run while the server does."""

import sys
from typing import Annotated

import typer
from typer import Argument, Option

from funduscope.cli import options
from funduscope.clinic.roles import Role, command_line_user
from funduscope.errors import UsageError

_NOBODY_LEFT = (
    "That was the last account. Sign-in stays on, so nobody can use the server until you add an account, "
    "or run: funduscope account --turn-off-sign-in"
)


def account(
    name: Annotated[
        str | None, Argument(help="The name that this person signs with. Without it, list the accounts.")
    ] = None,
    data: options.Data = options.DATA,
    role: Annotated[
        Role | None,
        Option(help="By default, the first account is the administrator, and later ones are operators."),
    ] = None,
    keep_password: Annotated[bool, Option("--keep-password", help="Change only the role.")] = False,
    remove: Annotated[bool, Option("--remove", help="Remove the account.")] = False,
    turn_off_sign_in: Annotated[
        bool, Option("--turn-off-sign-in", help="Once no account is left, let this computer's users in.")
    ] = False,
) -> None:
    """Add an account or change its password, which is asked for or read from standard input."""
    from funduscope.clinic.accounts import Accounts
    from funduscope.clinic.store.database import Database

    if name is None and (role or keep_password or remove):
        raise UsageError("Give the account's name.")
    if name is not None and turn_off_sign_in:
        raise UsageError("--turn-off-sign-in takes no name.")
    if keep_password and not role:
        raise UsageError("--keep-password needs --role.")
    sets_password = name is not None and not (remove or keep_password)
    accounts, who = Accounts(Database(data, create=sets_password)), command_line_user()

    if turn_off_sign_in:
        accounts.turn_off_sign_in(who)
        typer.echo("Sign-in is off. Everyone who uses this computer has an administrator's rights.")
    elif name is None:
        typer.echo("\n".join(f"{one.name}: {one.role}" for one in accounts.all()) or "There are no accounts.")
    elif remove:
        accounts.remove(name, who)
        typer.echo("Removed." if accounts.exist() else f"Removed. {_NOBODY_LEFT}")
    else:
        if role and keep_password:
            saved = accounts.set_role(name, role, who)
        else:
            saved = accounts.set_password(name, _read_password(), who, role)
        typer.echo(f"Saved. {saved.name} has the {saved.role} role.")


def _read_password() -> str:
    if sys.stdin.isatty():
        return str(typer.prompt("Password", hide_input=True, confirmation_prompt=True))
    return sys.stdin.readline().rstrip("\r\n")

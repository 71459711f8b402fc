"""Who may do what. Each role has the rights of those before it."""

import getpass
from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

Role: TypeAlias = Literal["operator", "grader", "administrator"]
ROLES: tuple[Role, ...] = get_args(Role)


@dataclass(frozen=True)
class User:
    """Whoever sends a request."""

    account: str | None
    """None where the clinic has no accounts."""
    role: Role

    @property
    def name(self) -> str:
        """What the audit trail calls them."""
        return self.account or "local user"

    def may_act_as(self, role: Role) -> bool:
        return ROLES.index(self.role) >= ROLES.index(role)


LOCAL_USER = User(None, "administrator")
"""The person at a computer that has no accounts, and that no other machine can reach."""


def command_line_user() -> str:
    """What the audit trail calls whoever runs a command."""
    return f"{getpass.getuser()} (command line)"

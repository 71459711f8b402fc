"""The role that a route needs. A parameter of one of these types refuses a lesser role, and gives the user.

def sign(user: Grader, exam_id: int) -> ExamRecord: ...
"""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, HTTPException, Request

from funduscope.clinic.roles import Role, User


@dataclass(frozen=True)
class _Needs:
    role: Role

    async def __call__(self, request: Request) -> User:
        user: User = request.user
        if not user.may_act_as(self.role):
            raise HTTPException(403, f"This needs the {self.role} role, and your role is {user.role}.")
        return user


Operator = Annotated[User, Depends(_Needs("operator"))]
Grader = Annotated[User, Depends(_Needs("grader"))]
Administrator = Annotated[User, Depends(_Needs("administrator"))]

"""What the routes share."""

from typing import Annotated

from fastapi import Depends, Path, Request

from funduscope.clinic.store.database import Database


async def _database(request: Request) -> Database:
    database: Database = request.app.state.database
    return database


TheDatabase = Annotated[Database, Depends(_database)]
Number = Annotated[int, Path(ge=1, lt=2**63)]

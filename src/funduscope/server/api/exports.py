"""Exports."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack

from fastapi import APIRouter, Response
from fastapi.responses import StreamingResponse

from funduscope.clinic import blind, exports
from funduscope.server.access import Administrator
from funduscope.server.dependencies import TheDatabase

router = APIRouter()


@router.get("/export/{name}", response_class=Response)
def export(user: Administrator, database: TheDatabase, name: exports.Export) -> Response:
    """A table of all data, or the graded photos as a set for `evaluate`, `calibrate` and `train`."""
    with database.transaction(write=False) as db:
        blind.refuse_export(db, user)
    with ExitStack() as on_failure:
        spool = on_failure.enter_context(tempfile.TemporaryFile(dir=database.folder))
        exports.export(database, name, spool, user.name)
        spool.seek(0)
        on_failure.pop_all()

    def chunks() -> Iterator[bytes]:
        with spool:
            yield from iter(lambda: spool.read(1 << 20), b"")

    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return StreamingResponse(
        chunks(), headers=headers, media_type="text/csv" if name.endswith(".csv") else "application/zip"
    )

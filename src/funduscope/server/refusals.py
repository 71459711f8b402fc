"""Each error as a status and one sentence."""

import asyncio
import logging

import pydantic
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from funduscope.clinic.intake import QuestionError
from funduscope.clinic.store.database import StorageError
from funduscope.errors import FunduscopeError, NotFoundError, PhotoError, StoreError, UsageError

_log = logging.getLogger(__name__)
_STATUSES = {NotFoundError: 404, StoreError: 409, UsageError: 422, PhotoError: 422}


def answer_errors(app: FastAPI) -> None:
    app.add_exception_handler(FunduscopeError, _refusal)
    app.add_exception_handler(RequestValidationError, _wrong_request)
    app.add_exception_handler(OSError, _disk_trouble)
    app.add_exception_handler(pydantic.ValidationError, _wrong_value)
    logging.getLogger("uvicorn.error").addFilter(_is_a_fault)


def _is_a_fault(record: logging.LogRecord) -> bool:
    """A request that is cut off because the server stops needs no traceback."""
    return not (record.exc_info and isinstance(record.exc_info[1], asyncio.CancelledError))


async def _refusal(request: Request, error: Exception) -> JSONResponse:
    status = next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 503)
    asked = {"question": error.question.model_dump(mode="json")} if isinstance(error, QuestionError) else {}
    return JSONResponse({"detail": str(error), **asked}, status)


async def _wrong_request(request: Request, error: Exception) -> JSONResponse:
    assert isinstance(error, RequestValidationError)
    first = error.errors()[0]
    field = ".".join(map(str, first["loc"][1:])).encode(errors="replace").decode() or "The request"
    return JSONResponse({"detail": f"{field}: {first['msg'].removeprefix('Value error, ')}."}, 422)


async def _disk_trouble(request: Request, error: Exception) -> JSONResponse:
    if isinstance(error, StorageError):
        sentence = f"The server could not use its database, because {error.trouble}."
    else:
        sentence = f"The server could not use its disk: {getattr(error, 'strerror', None) or 'it failed'}."
    _log.error(sentence)
    return JSONResponse({"detail": sentence}, 503)


async def _wrong_value(request: Request, error: Exception) -> JSONResponse:
    """Left to the server, its text would go to the log, and it quotes the value."""
    assert isinstance(error, pydantic.ValidationError)
    _log.error("A %s is not valid at %s.", error.title, error.errors()[0]["loc"])
    return JSONResponse({"detail": "The server met a record that it cannot read; its log says where."}, 500)

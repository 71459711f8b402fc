"""The HTTP API, with one file for each subject."""

from fastapi import APIRouter

from funduscope.server.api import (
    blind,
    camera,
    cameras,
    exams,
    exports,
    follow_up,
    outbox,
    patients,
    photos,
    quality,
    review,
    status,
)

router = APIRouter(prefix="/api")
for subject in (
    status,
    patients,
    photos,
    camera,
    exams,
    review,
    blind,
    follow_up,
    cameras,
    quality,
    exports,
    outbox,
):
    router.include_router(subject.router)

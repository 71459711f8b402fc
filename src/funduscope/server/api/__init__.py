"""The HTTP API, with one file for each subject."""

from fastapi import APIRouter

from funduscope.server.api import exams

router = APIRouter(prefix="/api")
for subject in (exams,):
    router.include_router(subject.router)

"""The HTTP API, with one file for each subject."""

from fastapi import APIRouter

from funduscope.server.api import blind, camera, exams, exports, outbox, patients, photos, review, status

router = APIRouter(prefix="/api")
for subject in (status, patients, photos, camera, exams, review, blind, exports, outbox):
    router.include_router(subject.router)

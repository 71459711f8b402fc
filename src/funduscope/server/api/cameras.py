"""Cameras' names, checks and calibrations, and the preview of a new model."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from fastapi import APIRouter, Form, UploadFile

from funduscope.clinic import cameras, previews
from funduscope.clinic.camera_records import Accepting, Cameras, Checking, Naming, Preview
from funduscope.clinic.records import LONGEST_NAME
from funduscope.errors import ModelError, UsageError
from funduscope.inference.model_file import ModelFile
from funduscope.server.access import Administrator, Operator
from funduscope.server.dependencies import Number, TheClinic

router = APIRouter(prefix="/cameras")


@router.get("")
def overview(user: Operator, clinic: TheClinic) -> Cameras:
    """Each camera at each site, and whether it is validated with the model in use."""
    return cameras.overview(clinic)


@router.post("/names")
def name(user: Administrator, clinic: TheClinic, naming: Naming) -> Cameras:
    """Name the site or the camera of stored photos, or correct a name."""
    cameras.name(clinic, naming, user.name)
    return cameras.overview(clinic)


@router.delete("/checks/{check_id}")
def remove_check(user: Administrator, clinic: TheClinic, check_id: Number) -> Cameras:
    """Remove a camera's check, and with it any calibration of its own."""
    cameras.remove_check(clinic, check_id, user.name)
    return cameras.overview(clinic)


@router.post("/preview", status_code=202)
def preview_calibration(user: Administrator, clinic: TheClinic, checking: Checking) -> Preview:
    """Begin to check a camera against its blind grades, and to fit its calibration. Nothing is stored."""
    return previews.shown(clinic, previews.of_calibration(clinic, checking.camera), user)


@router.post("/preview/model", status_code=202)
def preview_model(
    user: Administrator,
    clinic: TheClinic,
    model: UploadFile,
    camera: Annotated[str, Form(max_length=LONGEST_NAME)] = "",
) -> Preview:
    """Begin to try a model file on the photos of one camera, or of all. Nothing is stored."""
    with TemporaryDirectory(dir=clinic.database.folder) as folder:
        file = Path(folder) / "model.zip"
        with file.open("wb") as stream:
            shutil.copyfileobj(model.file, stream)
        try:
            trial = previews.of_model(clinic, ModelFile.open(file), camera or None)
        except ModelError as error:
            raise UsageError(str(error).replace(str(file), model.filename or "that was sent")) from error
    return previews.shown(clinic, trial, user)


@router.get("/preview")
def last_preview(user: Administrator, clinic: TheClinic) -> Preview | None:
    """The last that was begun. Ask again while its `state` is `working`."""
    trial = clinic.trials.last
    return previews.shown(clinic, trial, user) if trial else None


@router.post("/preview/{preview_id}/accept")
def accept(user: Administrator, clinic: TheClinic, preview_id: str, accepting: Accepting) -> Cameras:
    """Use the previewed calibration from now on, or record that the camera keeps the model's own."""
    previews.accept(clinic, clinic.trials.get(preview_id), accepting.calibration, user.name)
    return cameras.overview(clinic)


@router.delete("/preview/{preview_id}", status_code=204)
def discard(user: Administrator, clinic: TheClinic, preview_id: str) -> None:
    """Stop a preview, or put it away."""
    clinic.trials.discard(preview_id)

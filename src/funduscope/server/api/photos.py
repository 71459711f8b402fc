"""Taking photos in, correcting where they stand, and looking at them."""

import datetime
from pathlib import PurePosixPath
from typing import Annotated

from fastapi import APIRouter, Form, Query, Response, UploadFile
from pydantic import BaseModel, Field

from funduscope.clinic import corrections, intake, requests
from funduscope.clinic.pictures import VIEW_SIDE
from funduscope.clinic.records import LONGEST_NAME, ExamRecord, Receipt, Removal
from funduscope.clinic.requests import Owner, Text
from funduscope.clinic.store.photos import Origin
from funduscope.clinic.worded import WordedPhoto
from funduscope.clinic.wording import word_photo
from funduscope.domain.dates import WRITTEN_DATE
from funduscope.domain.patient import PatientId, Person, Sex, is_nobody
from funduscope.domain.scales import Eye
from funduscope.domain.statements import Statement
from funduscope.errors import NotFoundError
from funduscope.server.access import Operator
from funduscope.server.dependencies import Number, PhotoId, TheClinic, shown

router = APIRouter()


class Upload(BaseModel):
    """What is left out may come from the file's tags or its name."""

    photo: UploadFile
    patient_number: requests.Number | None = None
    patient: Text = ""
    issuer: Text = ""
    eye: Eye | None = None
    name: Text = ""
    birth_date: datetime.date | None = None
    sex: Sex | None = None
    date: datetime.date | None = Field(None, description="The day of photography.")
    today: bool = Field(False, description="It was taken today, whatever the file says.")
    ask: bool = Field(False, description="In a conflict, store nothing and answer with a question.")
    confirm: bool = Field(False, description="What is stated here stands, whatever the file says.")
    path: str = Field("", max_length=2000, description="In a folder upload, from the chosen folder down.")
    site: Text = ""
    camera: Text = ""
    fallback_camera: Text = Field("", description="The camera, unless the file names one.")

    def submission(self, today: datetime.date) -> intake.Submission:
        stated = Statement(
            patient=PatientId.read(self.patient, self.issuer),
            person=Person(
                name=None if is_nobody(self.name) else self.name, birth_date=self.birth_date, sex=self.sex
            ),
            eye=self.eye,
            date=today if self.today else self.date,
            confirmed=self.confirm,
        )
        return intake.Submission(
            path=self._path(),
            stated=stated,
            patient_number=self.patient_number,
            origin=Origin(self.site or None, self.camera or None),
            fallback_camera=self.fallback_camera or None,
            ask=self.ask,
        )

    def _path(self) -> str:
        """The chosen folder tells a day, if any. It is no issuer, or Monday's 17 would not be Tuesday's."""
        *folders, name = [part for part in _parts(self.path) if part not in ("/", "..")] or [
            _name(self.photo)
        ]
        dated = WRITTEN_DATE.search(folders[0]) if folders else None
        issuer = "" if self.patient else self.issuer
        return "/".join(filter(None, (dated and dated[0], issuer, *folders[1:], name)))


def _parts(path: str) -> tuple[str, ...]:
    return PurePosixPath(path.replace("\\", "/")).parts


def _name(photo: UploadFile) -> str:
    return "".join(_parts(photo.filename or "")[-1:])[-LONGEST_NAME:]


@router.post("/grade")
def grade(user: Operator, clinic: TheClinic, photo: UploadFile) -> WordedPhoto:
    """Grade a photo and store nothing."""
    examined = clinic.pool.examine(photo.file.read())
    return word_photo(clinic.identifier.file(examined, _name(photo), today=clinic.today()))


@router.post(
    "/photos", status_code=201, responses={200: {"model": Receipt, "description": "It was stored before."}}
)
def add_photo(
    user: Operator,
    clinic: TheClinic,
    response: Response,
    upload: Annotated[Upload, Form(media_type="multipart/form-data")],
) -> Receipt:
    """Grade a photo, and add it to its patient's exam of the day on which it was taken."""
    receipt = intake.take_in(clinic, upload.photo.file.read(), upload.submission(clinic.today()), user.name)
    response.status_code = 200 if receipt.duplicate else 201
    shown(clinic, user, receipt.exam)
    return receipt


@router.put("/photos/{photo_id}/owner")
def move_photo(user: Operator, clinic: TheClinic, photo_id: PhotoId, owner: Owner) -> ExamRecord:
    """File a photo of an unsigned exam under another patient, eye or day."""
    return shown(clinic, user, corrections.move_photo(clinic, photo_id, owner, user))


@router.delete("/photos/{photo_id}")
def remove_photo(user: Operator, clinic: TheClinic, photo_id: PhotoId) -> Removal:
    """Take a photo out of an unsigned exam. One that may show disease is kept, without a patient."""
    return corrections.remove_photo(clinic, photo_id, user)


@router.get("/photos/{photo_id}/picture", response_class=Response)
def picture(
    user: Operator,
    clinic: TheClinic,
    photo_id: Number,
    size: Annotated[int, Query(ge=16, le=VIEW_SIDE)] = VIEW_SIDE,
) -> Response:
    """The frame that was graded, as a JPEG whose longer side is at most `size`."""
    return Response(clinic.pictures.view(photo_id, size), media_type="image/jpeg")


@router.get("/photos/{photo_id}/layers/{name}", response_class=Response)
def layer(user: Operator, clinic: TheClinic, photo_id: PhotoId, name: str) -> Response:
    """One of the files that `grade --maps` writes, such as `haemorrhages.png` or `overlay.jpg`."""
    if (content := clinic.pictures.layers(photo_id).get(name)) is None:
        raise NotFoundError("This photo has no such layer.")
    return Response(content, media_type="image/png" if name.endswith(".png") else "image/jpeg")

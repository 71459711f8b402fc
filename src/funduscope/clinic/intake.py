"""Where the model meets the store: taking photos in, and drawing them again."""

import hashlib
import threading
from collections import OrderedDict

from funduscope.clinic.exams import Clinic
from funduscope.clinic.records import Receipt
from funduscope.clinic.store.queries import original, read_exam
from funduscope.domain.result import Result
from funduscope.domain.scales import Eye
from funduscope.errors import NotFoundError, PhotoError, UsageError
from funduscope.imaging.read import read_photo
from funduscope.imaging.write import as_jpeg, fit_within
from funduscope.inference.card import Card
from funduscope.reports.formats import Format
from funduscope.reports.patient import Report, picture_of, shown_photo
from funduscope.screening.identity import Identifier
from funduscope.screening.pool import Pool
from funduscope.screening.results import result_of

_VIEW_SIDE = 3000
_LAYER_SIDE = 1600
_LAYERS_KEPT = 16


class Intake:
    def __init__(self, clinic: Clinic, pool: Pool, card: Card, identifier: Identifier) -> None:
        self.clinic, self.database, self.pool, self.card, self.identifier = (
            clinic,
            clinic.database,
            pool,
            card,
            identifier,
        )
        self._layers: OrderedDict[bytes, dict[str, bytes]] = OrderedDict()
        self._drawing = threading.Lock()  # one at a time, so that a worker stays free for the operator

    def grade(
        self, content: bytes, file_name: str, patient: str | None = None, eye: Eye | None = None
    ) -> Result:
        examined = result_of(self.pool.examine(content))
        if (patient and examined.patient not in (None, patient)) or (eye and examined.eye not in (None, eye)):
            raise UsageError("The file's DICOM tags name another patient or eye than you did.")
        return self.identifier.label(examined, file_name, patient, eye)

    def take_in(self, content: bytes, result: Result, who: str) -> Receipt:
        # A worker that died leaves no hash, and the store finds photos by theirs.
        digest = result.sha256 or hashlib.sha256(content).hexdigest()
        return self.clinic.add_photo(content, result.model_copy(update={"sha256": digest}), who)

    def view(self, photo_id: int) -> bytes:
        try:
            return as_jpeg(
                fit_within(
                    read_photo(original(self.database.connection, photo_id), _VIEW_SIDE // 2).pixels,
                    _VIEW_SIDE,
                ),
                93,
            )
        except PhotoError as error:
            raise NotFoundError(str(error)) from error

    def layer(self, photo_id: int, name: str) -> bytes:
        content = original(self.database.connection, photo_id)
        key = hashlib.sha256(content).digest()
        with self._drawing:
            if key not in self._layers:
                self._layers[key] = self.pool.examine(content, _LAYER_SIDE).pictures if self.card.maps else {}
                if len(self._layers) > _LAYERS_KEPT:
                    self._layers.popitem(last=False)
            if name not in self._layers[key]:
                raise NotFoundError("This photo has no such layer.")
            return self._layers[key][name]

    def report(self, exam_id: int, kind: Format, version: int | None) -> bytes:
        with self.database.transaction(write=False) as db:
            record = read_exam(db, exam_id)
        signature = next((one for one in reversed(record.signatures) if version in (None, one.version)), None)
        if version and not signature:
            raise NotFoundError("The exam has no such version.")
        exam, pictures = signature.assessment if signature else record.assessment, {}
        for eye in exam.eyes:
            if kind.has_pictures and (shown := shown_photo(eye)):
                photo_id = next(photo.id for photo in record.photos if photo.result.sha256 == shown.sha256)
                with self._drawing:
                    if picture := picture_of(
                        original(self.database.connection, photo_id), self.pool, bool(self.card.maps)
                    ):
                        pictures[eye.eye] = picture
        return kind.write(Report(exam, pictures, signature, record.uuid))

"""Photos and lesion layers for the screen, kept in memory and drawn ahead of the grader."""

import hashlib
import threading
from collections import OrderedDict, deque
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Generic, TypeVar

from funduscope.clinic.store import photos
from funduscope.clinic.store.database import Database
from funduscope.errors import NotFoundError, PhotoError
from funduscope.imaging.read import read_photo
from funduscope.imaging.write import as_jpeg, fit_within
from funduscope.screening.pool import Pool

VIEW_SIDE = 3000
_LAYER_SIDE = 1600
_KEPT = 32
Drawn = TypeVar("Drawn")


class _Recent(Generic[Drawn]):
    """The last things drawn. Whoever asks for one that is being drawn waits for it, and for no other."""

    def __init__(self) -> None:
        self._kept: OrderedDict[Hashable, Future[Drawn]] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Hashable, draw: Callable[[], Drawn]) -> Drawn:
        mine: Future[Drawn] = Future()
        with self._lock:
            future = self._kept.setdefault(key, mine)
            self._kept.move_to_end(key)
            if len(self._kept) > _KEPT:
                self._kept.popitem(last=False)
        if future is mine:
            try:
                mine.set_result(draw())
            except Exception as error:
                with self._lock:
                    self._kept.pop(key, None)
                mine.set_exception(error)
        return future.result()

    def ready(self, key: Hashable) -> Drawn | None:
        future = self._kept.get(key)
        return future.result() if future and future.done() and not future.exception() else None

    def clear(self) -> None:
        with self._lock:
            self._kept.clear()


class Pictures:
    """Each is of the frame that was graded."""

    def __init__(self, database: Database, pool: Pool, has_maps: bool) -> None:
        self._database, self._pool, self._has_maps = database, pool, has_maps
        self._views, self._layers = _Recent[bytes](), _Recent[dict[str, bytes]]()
        self._one_worker = threading.Lock()  # so that the others stay free for the operator
        self._wanted: deque[int] = deque(maxlen=_KEPT // 2)
        self._ahead = ThreadPoolExecutor(1, "pictures")

    def view(self, photo_id: int, side: int = VIEW_SIDE) -> bytes:
        """A JPEG whose longer side is at most `side`."""
        sha256, frame = self._key(photo_id)

        def draw() -> bytes:
            try:
                pixels = read_photo(self._original(photo_id), min(side, VIEW_SIDE // 2), frame).pixels
            except PhotoError as error:
                raise NotFoundError(str(error)) from error
            return as_jpeg(fit_within(pixels, side), 93)

        return self._views.get((sha256, frame, side), draw)

    def layers(self, photo_id: int) -> dict[str, bytes]:
        """The files that `grade --maps` writes, by name. None, if another model prefers another frame."""
        sha256, frame = self._key(photo_id)

        def draw() -> dict[str, bytes]:
            with self._one_worker:
                examined = self._pool.examine(self._original(photo_id), _LAYER_SIDE)
            return examined.pictures if examined.findings.frame == frame else {}

        return self._layers.get((sha256, frame), draw) if self._has_maps else {}

    def overlay(self, content: bytes, frame: int, longest: int) -> bytes:
        """For a report. The grader has usually just looked at it, and then signing need not wait."""
        drawn = self._layers.ready((hashlib.sha256(content).hexdigest(), frame)) or {}
        if "overlay.jpg" in drawn:
            return as_jpeg(fit_within(read_photo(drawn["overlay.jpg"]).pixels, longest))
        return self._pool.overlay(content, frame, longest)

    def prepare(self, photo_ids: Sequence[int]) -> None:
        """Draw these in the background, in this order, and before any that were wanted earlier."""
        for photo_id in reversed(photo_ids):
            self._wanted.appendleft(photo_id)
        for _ in photo_ids:
            self._ahead.submit(self._draw_next)

    def forget(self) -> None:
        self._views.clear()
        self._layers.clear()

    def close(self) -> None:
        self._ahead.shutdown(cancel_futures=True)

    def _draw_next(self) -> None:
        """Nobody hears of a failure here. The request for the picture will meet it again."""
        if self._wanted:
            photo_id = self._wanted.popleft()
            self.view(photo_id)
            self.layers(photo_id)

    def _key(self, photo_id: int) -> tuple[str | None, int]:
        with self._database.transaction(write=False) as db:
            photo = photos.get(db, photo_id).photo
        return photo.sha256, photo.findings.frame

    def _original(self, photo_id: int) -> bytes:
        with self._database.transaction(write=False) as db:
            return photos.original(db, photo_id)

"""Many photos: in parallel, in order, and in constant memory."""

import datetime
import hashlib
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from funduscope.domain.photo import FiledPhoto
from funduscope.imaging.photo import Source
from funduscope.imaging.write import write_pictures
from funduscope.inference.model_file import MAPS, ModelFile
from funduscope.inference.networks import Examined, Networks
from funduscope.screening.identity import Identifier, path_of
from funduscope.screening.pool import InProcess, Pool, Processes, cores

if TYPE_CHECKING:
    from funduscope.screening.journal import Journal

Item = TypeVar("Item")
Made = TypeVar("Made")


def in_order(function: Callable[[Item], Made], items: Iterable[Item], threads: int) -> Iterator[Made]:
    """Like a thread pool's `map`, but it reads only a little ahead of the caller."""
    executor = ThreadPoolExecutor(threads)
    try:
        pending: deque[Future[Made]] = deque()
        for item in items:
            pending.append(executor.submit(function, item))
            if len(pending) > 4 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        executor.shutdown(cancel_futures=True)


def with_folders(sources: Iterable[Source], maps: Path | None) -> Iterator[tuple[Source, Path | None]]:
    """Each photo's folder has its name. A later photo of the same name gets a suffix made from its path."""
    taken = set()
    for number, source in enumerate(sources, 1):
        if maps is None:
            yield source, None
            continue
        path = Path(source) if isinstance(source, str | os.PathLike) else Path(f"photo-{number}")
        name = path.stem.strip(". ") or "photo"
        if name.casefold() in taken or (maps / name).is_file():
            name = f"{name[:200]}-{hashlib.sha256(os.fsencode(path)).hexdigest()[:8]}"
        taken.add(name.casefold())
        yield source, maps / name


def open_pool(
    networks: Networks, photos: int, *, workers: int | None = None, maps: bool = False
) -> InProcess | Processes:
    """Where to examine this many photos. A single one is not worth starting a process for."""
    if photos < 2:
        return InProcess(networks)
    return Processes(_model_for(networks, maps), min(cores() if workers is None else workers, photos))


def _model_for(networks: Networks, maps: bool) -> ModelFile:
    return networks.model if maps else networks.model.without(MAPS)


def examine_all(
    networks: Networks, sources: Sequence[Source], workers: int | None = None
) -> Iterator[Examined]:
    """Examine each source, in order, and file none."""
    with closing(open_pool(networks, len(sources), workers=workers)) as pool:
        yield from in_order(pool.examine, sources, 2 * pool.size)


def grade_stream(
    networks: Networks,
    sources: Iterable[Source],
    *,
    workers: int | None = None,
    identifier: Identifier | None = None,
    maps: Path | None = None,
    journal: "Journal | None" = None,
    ray: str | None = None,
) -> Iterator[FiledPhoto]:
    """Examine and file each source, in order, in a pool that lasts as long as the stream."""
    rest = iter(sources)
    first = list(islice(rest, max(2, workers or cores())))
    pool: Pool
    if ray:
        from funduscope.screening.cluster import Cluster

        pool = Cluster(_model_for(networks, bool(maps)), ray, workers)
    else:
        pool = open_pool(networks, len(first), workers=workers, maps=bool(maps))
    with closing(pool):
        yield from grade_in(pool, chain(first, rest), identifier or Identifier(), maps, journal)


def grade_in(
    pool: Pool,
    sources: Iterable[Source],
    identifier: Identifier,
    maps: Path | None = None,
    journal: "Journal | None" = None,
) -> Iterator[FiledPhoto]:
    """Examine and file each source, in order. A run that passes midnight stays on its first day."""
    today = datetime.date.today()

    def grade(job: tuple[Source, Path | None]) -> FiledPhoto:
        source, folder = job
        examined = journal.find(source, folder) if journal and isinstance(source, Path) else None
        if examined is None:
            examined = pool.examine(source, folder is not None)
            if folder:
                write_pictures(folder, examined.pictures)
            if journal:
                journal.keep(examined, folder)
        photo = identifier.file(examined, path_of(source), today=today)
        return photo.replace(maps=str(folder)) if photo.marks else photo

    return in_order(grade, with_folders(sources, maps), 2 * pool.size)

"""Many photos: in parallel, in order, and in constant memory."""

import hashlib
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from funduscope.domain.result import Result
from funduscope.imaging.photo import Source
from funduscope.imaging.write import write_pictures
from funduscope.inference.model_file import MAPS
from funduscope.screening.identity import Identifier
from funduscope.screening.pool import InProcess, Pool, Processes, cores
from funduscope.screening.results import result_of
from funduscope.screening.screener import Screener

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


def grade_stream(
    screener: Screener,
    sources: Iterable[Source],
    *,
    workers: int | None = None,
    identifier: Identifier | None = None,
    maps: Path | None = None,
    journal: "Journal | None" = None,
    ray: str | None = None,
) -> Iterator[Result]:
    """One result for each source, in order."""
    label = (identifier or Identifier()).label
    rest = iter(sources)
    first = list(islice(rest, max(2, workers or cores())))
    pool: Pool
    model = screener.model if maps else screener.model.without(MAPS)
    if ray:
        from funduscope.screening.cluster import Cluster

        pool = Cluster(model, ray, workers)
    elif len(first) < 2:
        pool = InProcess(screener.networks)
    else:
        pool = Processes(model, min(cores() if workers is None else workers, len(first)))

    def grade(job: tuple[Source, Path | None]) -> Result:
        source, folder = job
        result = journal.find(source, folder) if journal and isinstance(source, Path) else None
        if result is None:
            examined = pool.examine(source, folder is not None)
            result = result_of(examined)
            if folder:
                write_pictures(folder, examined.pictures)
            if journal:
                journal.keep(result, folder)
        return label(result.model_copy(update={"maps": str(folder)}) if result.lesions else result, source)

    with closing(pool):
        yield from in_order(grade, with_folders(chain(first, rest), maps), 2 * pool.size)

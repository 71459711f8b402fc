"""Examining photos on a Ray cluster. Photos travel as bytes, so nodes need no shared disk."""

import logging
import os
from collections.abc import Callable
from typing import Any

from funduscope.domain.findings import Findings
from funduscope.errors import FunduscopeError, PhotoError, UsageError
from funduscope.imaging.photo import Source
from funduscope.imaging.read import read_file
from funduscope.inference.model_file import OPTIONAL, ModelFile
from funduscope.inference.networks import Examined, Networks
from funduscope.inference.notices import said, say_once
from funduscope.screening.worker import CRASHED, examine_in_batch

os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
os.environ["RAY_USAGE_STATS_REPORT_URL"] = "off"  # or a head still reports that reporting is off

import ray

_networks: dict[str, Networks] = {}


def _on_node(
    digest: str, model: list[Any], job: Callable[..., Any], *arguments: Any
) -> tuple[Any, list[str]]:
    """The model's reference comes in a list, or Ray would fetch it for every photo."""
    if digest not in _networks:
        import cv2

        cv2.setNumThreads(1)
        _networks[digest] = Networks(ray.get(model[0]), maps_threads=1)
    return job(_networks[digest], *arguments), said()


class Cluster:
    """Ray runs a photo again elsewhere when its node is lost."""

    def __init__(self, model: ModelFile, address: str, workers: int | None = None) -> None:
        if address == "local":  # a head that Ray starts by itself asks cloud providers where it is
            raise UsageError("On one machine, use --workers. --ray joins a cluster that is running.")
        try:
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
        except (ConnectionError, ValueError) as error:
            raise UsageError(f"No Ray cluster answers at {address}.") from error
        self.size = workers or max(1, int(ray.cluster_resources().get("CPU", 1)))
        self._label, self._digest = model.card.label, model.digest()
        self._model = [ray.put(model.without(*OPTIONAL))]
        self._task: Any = ray.remote(num_cpus=1, max_retries=3)(_on_node)

    def examine(self, source: Source, maps: int | bool = False) -> Examined:
        try:
            examined: Examined = self._run(examine_in_batch, source, maps)
        except PhotoError as error:
            return Examined(Findings.unreadable(str(error), self._label))
        return examined

    def overlay(self, source: Source, frame: int, longest: int) -> bytes:
        picture: bytes = self._run(Networks.overlay, source, frame, longest)
        return picture

    def _run(self, job: Callable[..., Any], source: Source, *arguments: Any) -> Any:
        data = read_file(source) if isinstance(source, str | os.PathLike) else source
        try:
            reply: Any = ray.get(self._task.remote(self._digest, self._model, job, data, *arguments))
        except (ray.exceptions.WorkerCrashedError, ray.exceptions.OutOfMemoryError) as error:
            raise PhotoError(CRASHED) from error
        except ray.exceptions.RayTaskError as error:
            if isinstance(error.cause, PhotoError):
                raise error.cause from error
            raise FunduscopeError(f"A node of the cluster failed: {error.cause}") from error
        answer, notices = reply
        say_once(*notices)
        return answer

    def close(self) -> None:
        ray.shutdown()

"""Grading on a real Ray cluster of two nodes, both on loopback."""

import os
from contextlib import closing

import pytest
from helpers import variant

from funduscope.api.result import Result
from funduscope.screening.batch import grade_stream

STAY_ON_LOOPBACK = """
import sys
def guard(event, arguments):
    if event == "socket.getaddrinfo" and arguments[0] not in (None, "localhost", "127.0.0.1", "::1"):
        with open({log!r}, "a") as file:
            print(arguments[0], file=file)
        raise OSError("this test stays on loopback")
sys.addaudithook(guard)
"""


@pytest.mark.filterwarnings("ignore")
def test_a_node_killed_midway_changes_no_row(tmp_path, photo, screener, monkeypatch):
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # on any system, this keeps Ray on loopback
    # Without this file, a Ray head asks cloud providers' metadata addresses where it is running.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("provider: {type: local}")
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "sitecustomize.py").write_text(STAY_ON_LOOPBACK.format(log=str(tmp_path / "strayed")))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    from funduscope.screening import cluster

    assert os.environ["RAY_USAGE_STATS_ENABLED"] == "0"
    from ray.cluster_utils import Cluster

    paths = [tmp_path / f"{number}.jpg" for number in range(80)]
    for number, path in enumerate(paths):
        path.write_bytes(variant(photo[number:], number) if number != 7 else b"")
    node = {"num_cpus": 1, "node_ip_address": "127.0.0.1", "object_store_memory": 100_000_000}
    nodes = Cluster(initialize_head=True, head_node_args=node | {"include_dashboard": False})
    try:
        doomed, results = nodes.add_node(**node), []
        for result in grade_stream(screener.networks, paths, ray=nodes.address):
            results.append(Result.of(result))
            if len(results) == 40:
                assert sum(one["Alive"] for one in cluster.ray.nodes()) == 2
                nodes.remove_node(doomed, allow_graceful=False)
        with closing(cluster.Cluster(screener.model, nodes.address)) as pool:
            assert pool.overlay(paths[0], 0, 320) == screener.networks.overlay(paths[0], 0, 320)
    finally:
        nodes.shutdown()
    assert not (tmp_path / "strayed").exists(), (tmp_path / "strayed").read_text()
    assert results == list(screener.grade_many(paths))

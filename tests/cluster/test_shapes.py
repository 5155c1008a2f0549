"""Clusters that grow, shrink or have GPUs."""

import json
import os

import psutil

from tests.cluster.conftest import ray_program
from tests.helpers import reelcap_json
from tests.infra.test_loopback import is_loopback
from tests.servers import wait_until
from workflows.features.video_pipeline import MOST_VIDEOS_IN_PROCESS


def test_every_budget_is_placed_and_uses_every_gpu():
    with ray_program("declared_gpus") as program:
        assert program.wait() == 0


def test_the_autoscaler_adds_a_node_for_an_extraction_and_removes_it(shapes, tiny_set, tmp_path):
    (folder := tmp_path / "archive").mkdir()
    for number in range(count := MOST_VIDEOS_IN_PROCESS + 1):
        os.link(shapes / f"videos/clip{number % 12:03}.mp4", folder / f"{number}.mp4")
    with ray_program("autoscaled") as program:
        environment = os.environ | json.loads(program.stdout.readline())

        def nodes():
            print(file=program.stdin, flush=True)
            return int(program.stdout.readline())

        assert nodes() == 1
        arguments = "extract", folder, "--features", tiny_set, "frames.method=uniform"
        assert reelcap_json(*arguments, env=environment)["extracted"] == count
        pids = {child.pid for child in psutil.Process(program.pid).children(recursive=True)}
        sockets = [own for own in psutil.net_connections() if own.pid in pids]
        assert sockets and all(is_loopback(own.laddr.ip) for own in sockets)
        wait_until(lambda: nodes() == 1)

"""Growing and waiting, on a real Ray that is told it could have more nodes."""

import json
import os
from collections import Counter

import pytest
from ray._private.ray_constants import AUTOSCALER_RESOURCE_REQUEST_CHANNEL
from ray.experimental.internal_kv import _internal_kv_get

from components.base.errors import InputError
from infra.ray import autoscaler, cluster
from infra.ray.runtime import leaving_ray_as_it_is, start_ray
from tests.servers import wait_until

KINDS = {
    "head": {"resources": {"CPU": 0}, "max_workers": 0},
    "decoding": {"resources": {"CPU": 256}, "max_workers": 3},
    "networks": {"resources": {"CPU": 8, "GPU": 4}, "max_workers": 4},
}
SETTINGS = {"available_node_types": KINDS, "head_node_type": "head"}


@pytest.fixture
def autoscaled(monkeypatch):
    start_ray()
    monkeypatch.setattr(cluster, "is_local", lambda: False)
    monkeypatch.setattr(cluster, "possible_nodes", lambda: autoscaler.nodes_allowed_by(SETTINGS))


def test_a_private_ray_counts_only_the_cores_that_it_may_use():
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(cores)])
    try:
        with leaving_ray_as_it_is():
            start_ray()
            assert cluster.present().cpus == 1
    finally:
        os.sched_setaffinity(0, cores)


def test_a_limit_on_all_workers_counts_too():
    nodes = autoscaler.nodes_allowed_by(SETTINGS | {"max_workers": 5})
    assert [node["CPU"] for node in nodes] == [0, 8, 8, 8, 8, 256]


def requested():
    bundles = json.loads(_internal_kv_get(AUTOSCALER_RESOURCE_REQUEST_CHANNEL))
    return Counter(name for own in bundles for name in own.get("resources", own))


def test_the_autoscaler_is_asked_for_no_more_than_it_may_add(autoscaled):
    assert (cluster.possible().cpus, cluster.possible().gpus) == (800, 16)
    with cluster.asking_for(20, 99):
        assert requested() == {"CPU": 20, "GPU": 16}
    assert not requested()


def test_a_request_outlasts_the_end_of_another_job(autoscaled, monkeypatch):
    monkeypatch.setattr(cluster, "_SECONDS_BETWEEN_REQUESTS", 0.1)
    with cluster.asking_for(20, 2):
        with cluster.asking_for(1, 0):
            pass
        wait_until(lambda: requested() == {"CPU": 20, "GPU": 2}, 10)
    assert not requested()


def test_a_wait_for_nodes_is_announced_and_ends(autoscaled, monkeypatch, capsys):
    with pytest.raises(InputError, match="needs 17 GPUs"):
        cluster.wait_for(lambda room: room.gpus >= 17, "17 GPUs")
    monkeypatch.setattr(cluster, "_SECONDS_FOR_A_RELEASE", 0)
    monkeypatch.setattr(cluster, "_MOST_SECONDS_FOR_NEW_NODES", 1)
    with pytest.raises(InputError, match="see why none starts"):
        cluster.wait_for(lambda room: room.gpus >= 16, "16 GPUs")
    assert capsys.readouterr().err == "Waiting for 16 GPUs: nodes are starting.\n"

"""A program: Ray places every budget on loopback nodes that declare GPUs, or it fails."""

import os

import pytest

from components.base.errors import InputError
from components.hardware.gpus import usable_gpus
from infra.ray import budget, cluster
from infra.ray.runtime import configure_ray, private_home, start_ray
from infra.ray.tasks import run_as_task
from tests.servers import wait_until

# The CPUs and GPUs of each node.
SHAPES = ([(4, 1)], [(32, 8)], [(16, 0), (4, 1), (4, 1)])


def budgets(room):
    """Yields the pools that have to run at once for each kind of work."""
    yield budget.extraction_pools(room, 999)
    yield [budget.training_pool(room, room.gpus)]
    yield [budget.trial_pool(room, 99, 2)]
    if room.gpus > 1:
        yield [budget.training_pool(room, 2)] * budget.launcher_pool(room, 2).workers


def place(pools):
    from ray.util import placement_group, remove_placement_group

    group = placement_group(
        [{"CPU": pool.cpus, "GPU": pool.gpus} for pool in pools for _ in range(pool.workers)]
    )
    assert group.wait(60), f"{pools} never start on {cluster.present()}"
    wait_until(lambda: cluster.free().gpus == 0, 30)  # or they leave a GPU idle
    remove_placement_group(group)
    wait_until(lambda: cluster.free().gpus == cluster.present().gpus, 30)


def main():
    configure_ray()
    os.environ["RAY_enable_worker_prestart"] = "0"  # noqa: SIM112
    from ray.cluster_utils import Cluster

    with private_home():
        nodes, address = Cluster(), {"node_ip_address": "127.0.0.1"}
        head = nodes.add_node(num_cpus=0, include_dashboard=False, **address)
        os.environ["RAY_ADDRESS"] = head.address
        start_ray()
        for shape in SHAPES:
            added = [
                nodes.add_node(num_cpus=cpus, num_gpus=gpus, memory=cpus * 2**32, **address)
                for cpus, gpus in shape
            ]
            room = cluster.present()
            assert room.gpus == sum(gpus for _, gpus in shape)
            for pools in budgets(room):
                place(pools)
            if shape is SHAPES[-1] and not usable_gpus():  # a trial is scored on a GPU of Ray's
                with pytest.raises(InputError, match="Ray counts a GPU"):
                    run_as_task(os.getpid, budget.training_pool(room, 2))
            for node in added:
                nodes.remove_node(node)
            wait_until(lambda: not cluster.present().cpus)


if __name__ == "__main__":
    main()

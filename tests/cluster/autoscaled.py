"""A program: a head without CPUs, and Ray's own autoscaler, which may add a node on loopback.

It prints the variables that join it, and then the number of living nodes for each line it reads.
"""

import json
import os
import sys
from pathlib import Path

from infra.ray.runtime import configure_ray, private_home
from tests.servers import free_ports

LISTS = ("setup_commands", "head_setup_commands", "worker_setup_commands", "cluster_synced_files")


def main():
    configure_ray()
    os.environ |= {"RAY_FAKE_CLUSTER": "1", "AUTOSCALER_UPDATE_INTERVAL_S": "1"}
    from ray.autoscaler._private.fake_multi_node import node_provider
    from ray.cluster_utils import Cluster

    [port], head_id = free_ports(1), node_provider.FAKE_HEAD_NODE_ID
    os.environ |= dict.fromkeys(
        ("RAY_CLOUD_INSTANCE_ID", "RAY_OVERRIDE_NODE_ID_FOR_TESTING"), head_id
    )
    worker = {"CPU": 1, "object_store_memory": 2**28}
    config = {
        "cluster_name": "autoscaled",
        "max_workers": 1,
        "idle_timeout_minutes": 0.05,
        "provider": {
            "type": "external",  # since Ray's wheel lacks the defaults of "fake_multinode"
            "module": f"{node_provider.__name__}.FakeMultiNodeProvider",
            "gcs_address": f"127.0.0.1:{port}",
            "head_node_id": head_id,
            **dict.fromkeys(("launch_multiple", "use_node_id_as_ip"), True),
            **dict.fromkeys(("disable_node_updaters", "disable_launch_config_check"), True),
        },
        "head_node_type": node_provider.FAKE_HEAD_NODE_TYPE,
        "available_node_types": {
            node_provider.FAKE_HEAD_NODE_TYPE: {
                "resources": {},
                "node_config": {},
                "max_workers": 0,
            },
            "worker": {"resources": worker, "node_config": {}, "max_workers": 1},
        },
        **{name: [] for name in LISTS},
        "file_mounts": {},
        "auth": {},
    }
    (path := Path(os.environ["RAY_TMPDIR"], "config.json")).write_text(json.dumps(config))
    with private_home():
        cluster = Cluster()
        head = cluster.add_node(
            node_ip_address="127.0.0.1",
            gcs_server_port=port,
            num_cpus=0,
            include_dashboard=False,
            autoscaling_config=str(path),
            _system_config={"enable_autoscaler_v2": True},
        )
        token = os.environ["RAY_AUTH_TOKEN_PATH"]
        print(json.dumps({"RAY_ADDRESS": head.address, "RAY_AUTH_TOKEN_PATH": token}), flush=True)
        for _ in sys.stdin:
            print(sum(node["Alive"] for node in cluster.global_state.node_table()), flush=True)


if __name__ == "__main__":
    main()

"""A program: two Ray nodes of one CPU each, on loopback. It takes orders on standard input."""

import json
import os
import sys

from infra.ray.runtime import configure_ray, private_home


def main():
    configure_ray()
    from ray.cluster_utils import Cluster

    with private_home():
        cluster = Cluster()
        options = {"node_ip_address": "127.0.0.1", "object_store_memory": 2**28}
        head = cluster.add_node(
            include_dashboard=True,
            dashboard_host="127.0.0.1",
            dashboard_port=int(sys.argv[1]),
            dashboard_agent_listen_port=0,
            _system_config={"health_check_period_ms": 500, "health_check_initial_delay_ms": 500},
            **options,
        )
        second = cluster.add_node(**options)
        token = os.environ["RAY_AUTH_TOKEN_PATH"]
        print(json.dumps({"RAY_ADDRESS": head.address, "RAY_AUTH_TOKEN_PATH": token}), flush=True)
        for order in sys.stdin:
            if order == "kill\n":
                cluster.remove_node(second, allow_graceful=False)
                second = None
            elif second is None:
                second = cluster.add_node(**options)
            print("done", flush=True)


if __name__ == "__main__":
    main()

"""What can be checked of the cluster's files without launching anything."""

import re
import tomllib

import yaml
from ray.autoscaler._private.util import validate_config

from infra.ray.runtime import CODE_ROOT


def test_the_launcher_config_is_valid_and_opens_no_port():
    config = yaml.safe_load((CODE_ROOT / "ray_cluster.yaml").read_text())
    validate_config(config)
    assert config["auth_mode"] == "token"
    assert all(
        own["node_config"]["SecurityGroupIds"] for own in config["available_node_types"].values()
    )
    assert all(own["node_config"]["ImageId"] for own in config["available_node_types"].values())
    assert "--env NVIDIA_VISIBLE_DEVICES=all" in config["docker"]["worker_run_options"]
    hosts = re.findall(r"host[= ](\S+)", " ".join(config["head_start_ray_commands"]))
    assert hosts == ["127.0.0.1"] * 2


def test_the_kuberay_manifest_names_the_ray_of_the_image():
    cluster, policy = yaml.safe_load_all((CODE_ROOT / "infra/kuberay.yaml").read_text())
    locked = tomllib.loads((CODE_ROOT / "uv.lock").read_text())["package"]
    assert cluster["spec"]["rayVersion"] == next(p["version"] for p in locked if p["name"] == "ray")
    assert cluster["spec"]["authOptions"] == {"mode": "token"}
    assert (
        policy["spec"]["podSelector"]["matchLabels"]["ray.io/cluster"]
        == cluster["metadata"]["name"]
    )


def test_the_image_gets_every_package():
    project = tomllib.loads((CODE_ROOT / "pyproject.toml").read_text())
    packages = project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    lines = re.findall(r"^COPY (.*) \S+$", (CODE_ROOT / "infra/Dockerfile").read_text(), re.M)
    copied = " ".join(lines).split()
    assert set(packages) <= set(copied) and all((CODE_ROOT / name).exists() for name in copied)
    admitted = (CODE_ROOT / "infra/Dockerfile.dockerignore").read_text().split()
    assert all(f"!{name}" in admitted for name in copied)

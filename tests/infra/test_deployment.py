"""What can be checked of the cluster's files without launching anything."""

import re
import tomllib
from types import SimpleNamespace

import pytest
import yaml
from ray.autoscaler._private.kuberay import node_provider
from ray.autoscaler._private.util import validate_config

from infra.ray import autoscaler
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


def launcher_settings(_monkeypatch):
    return yaml.safe_load((CODE_ROOT / "ray_cluster.yaml").read_text())


def kuberay_settings(monkeypatch):
    """They are read as on a head pod, from a Kubernetes that holds our manifest."""
    manifest, _ = yaml.safe_load_all((CODE_ROOT / "infra/kuberay.yaml").read_text())
    manifest["metadata"]["namespace"] = "mine"
    client = SimpleNamespace(get={"rayclusters/reelcap": manifest}.__getitem__)
    monkeypatch.setattr(node_provider, "KubernetesHttpApiClient", lambda namespace: client)
    monkeypatch.setenv("RAY_CLUSTER_NAME", "reelcap")
    monkeypatch.setenv("RAY_CLUSTER_NAMESPACE", "mine")
    return autoscaler._settings("127.0.0.1:1")


@pytest.mark.parametrize(("read", "cpus"), [(launcher_settings, 320), (kuberay_settings, 160)])
def test_a_job_knows_how_far_the_cluster_may_grow(read, cpus, monkeypatch):
    nodes = autoscaler.nodes_allowed_by(read(monkeypatch))
    assert [sum(node.get(kind, 0) for node in nodes) for kind in ("CPU", "GPU")] == [cpus, 8]


def test_the_image_gets_every_package():
    project = tomllib.loads((CODE_ROOT / "pyproject.toml").read_text())
    packages = project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    lines = re.findall(r"^COPY (.*) \S+$", (CODE_ROOT / "infra/Dockerfile").read_text(), re.M)
    copied = " ".join(lines).split()
    assert set(packages) <= set(copied) and all((CODE_ROOT / name).exists() for name in copied)
    admitted = (CODE_ROOT / "infra/Dockerfile.dockerignore").read_text().split()
    assert all(f"!{name}" in admitted for name in copied)

"""No test here starts Ray, or lets it make a request: the check comes before both."""

import os
import subprocess
import sys

import pytest
import ray
from ray._common.usage import usage_lib

from components.base.errors import InputError
from infra.ray.confinement import require_confinement
from infra.ray.runtime import private_home


@pytest.fixture(autouse=True)
def _own_token(monkeypatch):
    monkeypatch.setenv("RAY_AUTH_TOKEN_PATH", os.environ.get("RAY_AUTH_TOKEN_PATH", ""))


def test_the_installed_ray_passes():
    with private_home():
        require_confinement()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda m: m.setattr(ray.util, "get_node_ip_address", lambda: "192.0.2.1"), "listen on"),
        (lambda m: m.delattr(ray._private.ray_constants, "ENABLE_RAY_CLUSTER"), "not be known"),
        (lambda m: m.delattr(usage_lib, "get_cloud_from_metadata_requests"), "not be known"),
        (
            lambda m: m.setattr(
                usage_lib,
                "get_cluster_config_to_report",
                lambda _: usage_lib.get_cloud_from_metadata_requests(),
            ),
            "ask cloud metadata",
        ),
    ],
)
def test_a_ray_whose_internals_have_changed_is_not_started(change, message):
    with private_home(), pytest.MonkeyPatch.context() as patch:
        change(patch)
        with pytest.raises(InputError, match=message):
            require_confinement()


def test_a_deprecation_that_we_cause_fails_a_process_that_the_tests_start():
    code = (
        "import warnings, ray.util.annotations as a; __name__ = 'infra.any';"
        "warnings.warn('old', a.RayDeprecationWarning)"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode and "RayDeprecationWarning: old" in done.stderr

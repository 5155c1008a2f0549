import json
import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import platformdirs
import psutil
import pytest

from components.io.locations import location
from infra.ray.runtime import CODE_ROOT
from tests.servers import free_ports, mlflow_server, process, s3_server


class TwoNodes:
    def __init__(self, program, port):
        self._program, self.dashboard = program, f"http://127.0.0.1:{port}"
        self.variables = json.loads(program.stdout.readline())

    def order(self, order):
        """kill: the second node. revive: a new one in its place."""
        print(order, file=self._program.stdin, flush=True)
        assert self._program.stdout.readline() == "done\n"

    def processes(self, title):
        found = []
        for child in psutil.Process(self._program.pid).children(recursive=True):
            try:
                found += [child] if title in " ".join(child.cmdline()) else []
            except psutil.Error:
                continue
        return found


@pytest.fixture(scope="package")
def s3_address(tmp_path_factory):
    with s3_server(tmp_path_factory.mktemp("s3")) as address:
        yield address


@pytest.fixture(scope="package")
def mlflow_address(tmp_path_factory):
    with mlflow_server(tmp_path_factory.mktemp("mlflow")) as address:
        yield address


@pytest.fixture
def bucket(s3_address, monkeypatch, tmp_path):
    """A folder of the test's own."""
    monkeypatch.setenv("AWS_ENDPOINT_URL", s3_address)
    return location(f"s3://bucket/{tmp_path.name}")


@pytest.fixture
def remote_home(home, bucket, mlflow_address, monkeypatch):
    monkeypatch.setenv("REELCAP_HOME", str(bucket / "home"))
    monkeypatch.setenv("MLFLOW_TRACKING_URI", mlflow_address)
    return bucket / "home"


@contextmanager
def ray_program(name, *arguments):
    """Its nodes hold any credentials, and know nothing else of the user's settings."""
    own = ("REELCAP_", "MLFLOW_TRACKING", "AWS_ENDPOINT", "RAY_AUTH")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(own)}
    environment["PATH"] = f"{Path(sys.executable).parent}:{environment['PATH']}"
    environment["XDG_CACHE_HOME"] = str(platformdirs.user_cache_path())
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    command = [sys.executable, "-m", f"tests.cluster.{name}", *arguments]
    # A folder of its own, or `RAY_ADDRESS=auto` on this machine would be left pointing at it.
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as own_folder,
        process(
            command, env=environment | {"RAY_TMPDIR": own_folder}, cwd=CODE_ROOT, **pipes
        ) as program,
    ):
        yield program


@pytest.fixture(scope="package")
def _two_nodes(s3_address):
    [port] = free_ports(1)
    with ray_program("two_nodes", port) as program:
        yield TwoNodes(program, port)


@pytest.fixture
def cluster(_two_nodes, monkeypatch):
    _two_nodes.order("revive")
    monkeypatch.setenv("RAY_AUTH_TOKEN_PATH", _two_nodes.variables["RAY_AUTH_TOKEN_PATH"])
    return _two_nodes

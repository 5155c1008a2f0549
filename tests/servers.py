"""Real servers on loopback, each in a process group that ends with its block."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress

import psutil
import requests
from pyarrow import fs

CREDENTIALS = {
    "AWS_ACCESS_KEY_ID": "made-up",
    "AWS_SECRET_ACCESS_KEY": "made-up-secret",
    "AWS_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
}


def free_ports(count):
    with ExitStack() as stack:
        listeners = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [listener.getsockname()[1] for listener in listeners]


def wait_until(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.4)
    return found


@contextmanager
def process(command, **options):
    started = subprocess.Popen(list(map(str, command)), start_new_session=True, **options)
    try:
        yield started
    finally:
        with suppress(psutil.Error):  # Ray's workers and jobs have groups of their own
            for child in psutil.Process(started.pid).children(recursive=True):
                with suppress(psutil.Error):
                    child.kill()
        with suppress(ProcessLookupError):
            os.killpg(started.pid, signal.SIGKILL)
        started.wait()


@contextmanager
def s3_server(folder):
    """Yields its address. It has the bucket `bucket`."""
    port, *others = free_ports(8)
    if shutil.which("weed"):
        names = ["s3.port.grpc"]
        names += [f"{n}.port{end}" for n in ("master", "volume", "filer") for end in ("", ".grpc")]
        command = ["weed", "server", "-ip=127.0.0.1", f"-dir={folder}", "-s3", f"-s3.port={port}"]
        command += [f"-{name}={own}" for name, own in zip(names, others, strict=True)]
        command += ["-s3.port.iceberg=0", "-master.telemetry=false", "-master.raftHashicorp"]
        command += ["-master.volumeSizeLimitMB=64", "-volume.max=100", "-volume.minFreeSpace=0"]
    else:
        command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", port]
    address = f"http://127.0.0.1:{port}"
    os.environ |= CREDENTIALS  # before AWS's client first looks for any

    def is_ready():
        with suppress(OSError):
            store = fs.S3FileSystem(
                endpoint_override=address, region="us-east-1", allow_bucket_creation=True
            )
            store.create_dir("bucket")
            with store.open_output_stream("bucket/ready") as file:
                file.write(b"yes")
            return True

    with (folder / "log").open("w") as log, process(command, stdout=log, stderr=log, cwd=folder):
        wait_until(is_ready, 90)
        yield address


@contextmanager
def mlflow_server(folder):
    """Yields its address."""
    [port] = free_ports(1)
    command = [sys.executable, "-m", "mlflow", "server", "--host", "127.0.0.1", "--port", port]
    command += ["--backend-store-uri", f"sqlite:///{folder}/mlflow.db", "--workers", "1"]
    command += ["--artifacts-destination", folder / "artifacts"]
    address = f"http://127.0.0.1:{port}"

    def is_ready():
        with suppress(requests.ConnectionError):
            return requests.get(f"{address}/health").ok

    environment = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    with (
        (folder / "log").open("w") as log,
        process(command, stdout=log, stderr=log, cwd=folder, env=environment),
    ):
        wait_until(is_ready)
        yield address

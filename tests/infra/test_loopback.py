"""A whole run, with Ray Data, Ray Train and two DeepSpeed workers, stays on loopback.

Two watchers cover each other: a poll of every process's sockets sees native code's, and an
audit hook in every Python process sees even the briefest attempt, and refuses it.
"""

import contextlib
import ipaddress
import json
import os
import signal
import subprocess
import time

import platformdirs
import psutil
import pytest

from components.datasets.synthetic import generate_dataset
from tests.helpers import TINY_RECIPE, command
from workflows.features.video_pipeline import most_videos_in_process

AUDIT_HOOK = """
import os, sys

def audit(event, arguments):
    if event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    elif event == "socket.getaddrinfo":
        host = arguments[0]
    else:
        return
    with open(os.environ["AUDIT_LOG"], "a") as log:
        print(os.getpid(), host, file=log)
    if host not in ("localhost", "127.0.0.1", "::1", "::ffff:127.0.0.1"):
        raise OSError("refused by the test")

sys.addaudithook(audit)
"""


def is_loopback(host):
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost"
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "192.0.2.1", "::ffff:192.0.2.1", "a.example"])
def test_the_check_knows_what_is_not_loopback(host):
    assert not is_loopback(host)


def test_listeners_and_connections_are_loopback_only(tmp_path, tiny_set):
    generate_dataset(tmp_path / "clips", most_videos_in_process() + 4)
    for name in ("hook", "user", "current"):
        (tmp_path / name).mkdir()
    (tmp_path / "hook" / "sitecustomize.py").write_text(AUDIT_HOOK)
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("RAY_", "GLOO_"))}
    environment = inherited | {
        "PYTHONPATH": str(tmp_path / "hook"),
        "AUDIT_LOG": str(tmp_path / "audit.log"),
        "HOME": str(tmp_path / "user"),
        "XDG_CACHE_HOME": str(platformdirs.user_cache_path()),
    }
    settings = (*TINY_RECIPE, "train.engine=deepspeed", "train.workers=2", "train.epochs=4")
    arguments = ("multi-attention", tmp_path / "clips", "--features", tiny_set, "--size", "small")
    sockets = set()
    with (tmp_path / "out.json").open("w") as out:
        driver = subprocess.Popen(
            command("train", *arguments, "--json", *settings),
            env=environment,
            cwd=tmp_path / "current",
            stdout=out,
            start_new_session=True,
        )
    try:
        while driver.poll() is None:
            with contextlib.suppress(psutil.Error):
                parent = psutil.Process(driver.pid)
                names = {p.pid: p.name() for p in [parent, *parent.children(recursive=True)]}
                for found in psutil.net_connections("inet"):
                    if found.pid in names:
                        ends = filter(None, (found.laddr, found.raddr))
                        sockets |= {(names[found.pid], found.status, end.ip) for end in ends}
            time.sleep(0.3)
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(driver.pid, signal.SIGKILL)

    assert driver.returncode == 0
    assert json.loads((tmp_path / "out.json").read_text())["extracted"] > most_videos_in_process()
    listeners = " ".join(name for name, status, _ in sockets if status == psutil.CONN_LISTEN)
    for process in ("gcs_server", "raylet", "ray::MapWorker", "ray::RayTrainWo"):
        assert process in listeners
    assert [socket for socket in sockets if not is_loopback(socket[2])] == []
    attempts = [line.split() for line in (tmp_path / "audit.log").read_text().splitlines()]
    assert {pid for pid, _ in attempts} - {str(driver.pid)}, "the hook ran in Ray's processes"
    assert [host for _, host in attempts if not is_loopback(host)] == []
    assert list((tmp_path / "current").iterdir()) == []
    assert not any("ray" in path.name for path in (tmp_path / "user").iterdir())

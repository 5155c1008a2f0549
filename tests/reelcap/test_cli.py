import contextlib
import os
import signal
import socket
import subprocess
import sys
import time
import urllib.request

import psutil
from PIL import Image

from tests.helpers import command, reelcap, reelcap_json


def test_inspect(dataset):
    (dataset / "videos/clip000.mp4").unlink()
    report = reelcap_json("inspect", dataset)
    assert report["clips"] == {"train": 8, "val": 2, "test": 2}
    assert report["captions"] == {"train": 32, "val": 8, "test": 8}
    assert report["problems"] == ["1 of 12 videos are missing: videos/clip000.mp4."]


def test_bad_input_exits_2_with_one_message(tmp_path):
    done = reelcap("inspect", tmp_path / "[bold]absent", "--json", status=2)
    assert done.stdout == ""
    [line] = done.stderr.splitlines()
    assert "[bold]absent does not exist" in line


def test_a_bad_video_exits_3_after_the_rest(shapes, tmp_path):
    good, sheet = shapes / "videos/clip000.mp4", tmp_path / "sheet.png"
    settings = ("frames.method=uniform", "frames.count=2")
    rows = reelcap_json("keyframes", "absent.mp4", good, *settings, "--sheet", sheet, status=3)
    assert "absent.mp4" in rows[0]["error"]
    assert rows[1] == {"video": str(good), "frames": [4, 12], "seconds": [0.5, 1.5]}
    assert Image.open(sheet).width > 1000


def test_extract_list_and_remove(shapes, tiny_set):
    assert reelcap_json("extract", shapes, "--features", tiny_set)["extracted"] == 12
    assert "tiny" in reelcap("features", "list").stdout
    assert reelcap_json("features", "remove", "tiny")["bytes"] > 0
    assert reelcap_json("features", "list") == []


def test_quick_commands_and_mistakes_import_nothing_heavy(shapes, released):
    model = released["stacked-lstm"]["model"]
    for status, *arguments in (
        (0, "--help"),
        (0, "inspect", shapes),
        (2, "extract", shapes, "frames.cont=1"),
        (2, "train", "flagship", shapes, "model.widht=1"),
        (2, "train", "flagship", shapes, "--init", model),
        (2, "sweep", "methods", shapes, "train.epoch=1"),
        (2, "evaluate", model, shapes, "decode.bem=1"),
        (2, "caption", model, shapes, "decode.bem=1"),
        (2, "demo", "train.epoch=1"),
    ):
        log = reelcap(*arguments, status=status, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
        imported = {line.rsplit("|", 1)[-1].strip() for line in log.stderr.splitlines()}
        assert "typer" in imported
        assert not imported & {"torch", "ray", "mlflow", "numba"}, arguments


def test_a_users_own_components_package_does_not_hide_ours(shapes, tmp_path):
    (tmp_path / "components").mkdir()
    (tmp_path / "components/__init__.py").touch()
    assert reelcap_json("inspect", shapes, cwd=tmp_path)["problems"] == []
    code = [sys.executable, "-c", "import components, reelcap"]
    done = subprocess.run(code, cwd=tmp_path, capture_output=True, text=True)
    assert "Rename that package" in done.stderr


def test_the_dashboard_serves_on_loopback(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert "another --port" in reelcap("ui", "--port", port, status=2).stderr
    (tmp_path / "current").mkdir()
    arguments = command("ui", "--port", port)
    with (tmp_path / "log").open("w") as log:
        options = {"cwd": tmp_path / "current", "stderr": log, "start_new_session": True}
        server = subprocess.Popen(arguments, **options)
    opener, page = urllib.request.build_opener(urllib.request.ProxyHandler({})), ""
    try:
        while not page and server.poll() is None:
            time.sleep(0.5)
            with contextlib.suppress(OSError):
                page = opener.open(f"http://127.0.0.1:{port}/").read().decode()
        assert "MLflow" in page
        runs = f":{port}/#/experiments/1/runs?workflowType=machine_learning"
        assert runs in (tmp_path / "log").read_text()
        family = [psutil.Process(server.pid), *psutil.Process(server.pid).children(recursive=True)]
        assert {found.laddr.ip for p in family for found in p.net_connections()} == {"127.0.0.1"}
    finally:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()
    assert list((tmp_path / "current").iterdir()) == []

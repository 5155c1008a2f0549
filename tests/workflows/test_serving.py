"""Real servers on loopback: reelcap's own, the same on Ray Serve, and MLflow's."""

import asyncio
import base64
import os
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import mlflow
import pandas
import psutil
import pytest
import requests
from starlette.applications import Starlette
from starlette.routing import Mount
from starlette.testclient import TestClient

import reelcap
from infra.tracking.packaging import package_model
from reelcap.serving import asgi_app, ray_app
from tests.helpers import command
from tests.helpers import reelcap as run_command
from tests.infra.test_loopback import is_loopback
from tests.servers import free_ports, process, wait_until
from workflows.serving.batching import Batcher


@contextmanager
def serving(model, log, *options):
    arguments = command("serve", model, "--port=0", "--max-megabytes=1", *options)
    with log.open("w") as file, process(arguments, stderr=file) as server:
        wait_until(lambda: "Serving at" in log.read_text() or server.poll() is not None, 600)
        assert server.poll() is None, log.read_text()
        yield re.search(r"Serving at (\S+)\.", log.read_text())[1]
        family = [psutil.Process(server.pid), *psutil.Process(server.pid).children(recursive=True)]
        pids = {member.pid for member in family}
        assert all(is_loopback(own.laddr.ip) for own in psutil.net_connections() if own.pid in pids)
        server.terminate()
        assert server.wait(120) == 0, log.read_text()


@pytest.fixture(scope="module")
def address(tiny_model, tmp_path_factory):
    with serving(tiny_model, tmp_path_factory.mktemp("server") / "log") as found:
        yield found


@pytest.fixture(scope="module")
def expected(tiny_model, shapes):
    videos = sorted(shapes.glob("videos/*"))
    return dict(zip(videos, reelcap.load(tiny_model).caption(videos), strict=True))


def test_uploads_at_once_each_get_their_own_answer(address, expected):
    bodies = [b"no video", *(video.read_bytes() for video in expected)]
    with ThreadPoolExecutor(len(bodies)) as pool:
        bad, *good = pool.map(lambda body: requests.post(f"{address}/caption", body), bodies)
    assert [answer.json()["caption"] for answer in good] == list(expected.values())
    assert bad.status_code == 422 and bad.json()["error"].startswith("The upload can't be read")
    video, caption = next(iter(expected.items()))
    form = {"video": ("../a.mp4", video.read_bytes())}
    assert requests.post(f"{address}/caption", files=form).json() == {"caption": caption}
    assert requests.get(f"{address}/health").json()["status"] == "ok"


def test_it_reads_no_path_and_no_large_upload(address, expected):
    video, url = str(next(iter(expected))), f"{address}/caption"
    answers = [
        requests.post(url, json={"video": video}),
        requests.post(url, files={"video": (None, video)}),
        requests.post(url, video.encode(), params={"video": video}),
        requests.post(url, f"ffconcat version 1.0\nfile '{video}'\n".encode()),
        requests.post(url, b"x" * 1_000_001),
        requests.post(url, (b"x" * 100_001 for _ in range(10))),
        requests.get(f"{address}/health", headers={"Host": "another.example"}),
    ]
    assert [answer.status_code for answer in answers] == [415, 400, 422, 422, 413, 413, 400]


def test_a_taken_port_is_refused(address, tiny_model):
    done = run_command("serve", tiny_model, "--port", address.rpartition(":")[2], status=2)
    assert "another --port" in done.stderr


def test_the_page_captions_a_chosen_file(address, expected, browser):
    video, caption = next(iter(expected.items()))
    (page := browser.new_page()).goto(address)
    name = "<i>a.mp4"
    page.set_input_files("input", {"name": name, "mimeType": "", "buffer": video.read_bytes()})
    page.get_by_text(caption, exact=True).wait_for()
    assert page.inner_text(".name") == name


def test_what_arrives_during_a_batch_makes_up_the_next():
    batches = []

    def work(items):
        batches.append(items)
        time.sleep(0.05)
        return [1 // item for item in items]

    async def ask():
        batcher = Batcher(work, 3)
        first = asyncio.create_task(batcher(0))
        await asyncio.sleep(0.01)
        return await asyncio.gather(first, *map(batcher, [1, 2, -1, 1]), return_exceptions=True)

    with ThreadPoolExecutor(1) as thread:  # the browser may have a loop in this one
        failed, *answers = thread.submit(asyncio.run, ask()).result()
    assert isinstance(failed, ZeroDivisionError) and answers == [1, 0, -1, 1]
    assert batches == [[0], [1, 2, -1], [1]]


def test_the_same_app_runs_on_ray_serve(tiny_model, expected, tmp_path):
    video, caption = next(iter(expected.items()))
    with serving(tiny_model, tmp_path / "log", "--replicas=1") as address:
        assert requests.post(f"{address}/caption", video.read_bytes()).json()["caption"] == caption
        assert requests.post(f"{address}/caption", b"x" * 1_000_001).status_code == 413


@pytest.mark.filterwarnings("ignore::DeprecationWarning:ray.serve")  # in Ray's own imports
def test_the_app_can_be_built_for_a_server_of_your_own(tiny_model, expected):
    video, caption = next(iter(expected.items()))
    client = TestClient(Starlette(routes=[Mount("/own", asgi_app(tiny_model))]))
    assert client.post("/own/caption", content=video.read_bytes()).json() == {"caption": caption}
    assert type(ray_app({"model": tiny_model, "replicas": 2})).__name__ == "Application"
    with pytest.raises(reelcap.InputError, match="replica"):
        ray_app({"model": tiny_model, "replica": 2})


@pytest.fixture(scope="module")
def packaged(tiny_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("packaged") / "model"
    package_model(Path(tiny_model), folder, mlflow.models.Model())
    return folder


def test_the_pyfunc_gives_one_prediction_for_each_row(packaged, expected, shapes):
    pyfunc, (video, caption) = mlflow.pyfunc.load_model(packaged), next(iter(expected.items()))
    assert pyfunc.metadata.signature.inputs.input_names() == [0, "video"]
    given = [video.read_bytes(), str(shapes / "videos"), str(video)]
    for table in (given, {"video": given}, pandas.DataFrame({"id": 1, "video": given})):
        with pytest.warns(UserWarning, match="is not one video"):
            assert pyfunc.predict(table) == [caption, None, caption]


def test_mlflows_server_takes_bytes_and_no_path(packaged, expected):
    [port], (video, caption) = free_ports(1), next(iter(expected.items()))
    arguments = [sys.executable, "-m", "mlflow", "models", "serve", "-m", packaged, "-p", port]
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    url = f"http://127.0.0.1:{port}"

    def is_ready():
        with suppress(requests.ConnectionError):
            return requests.get(f"{url}/health").ok

    with process([*arguments, "--env-manager=local"], env=environment):
        wait_until(is_ready)
        encoded = [base64.b64encode(data).decode() for data in (video.read_bytes(), b"no video")]
        for body in ({"dataframe_records": [{"video": v} for v in encoded]}, {"inputs": encoded}):
            good, bad = requests.post(f"{url}/invocations", json=body).json()["predictions"]
            assert good == caption and "can't be read" in bad["error"]
        csv = {"data": f"video\n{video}\n", "headers": {"Content-Type": "text/csv"}}
        for request in (csv, {"json": {"inputs": [str(video)]}}):
            assert caption not in requests.post(f"{url}/invocations", **request).text


def test_the_models_requirement_travels_with_it_and_installs(packaged, tmp_path):
    [wheel] = [r for r in (packaged / "requirements.txt").read_text().split() if "reelcap" in r]
    install = ["pip", "install", "--quiet", "--no-deps", "--target", tmp_path, wheel]
    subprocess.run([sys.executable, "-m", "uv", *install], cwd=packaged, check=True)
    assert wheel.startswith("wheels/") and (tmp_path / "workflows/review/page.js").exists()
    assert "Requires-Dist: torch" in next(tmp_path.glob("reelcap-*/METADATA")).read_text()

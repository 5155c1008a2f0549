"""`search` and `check` on a small folder as whole commands, and `serve` beside MLflow's server."""

import base64
import csv
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import mlflow
import psutil
import requests

from benchmarks.samples import Samples
from benchmarks.timing import new_home, print_header, print_row, process, reelcap_json, seconds
from components.datasets.loading import load_dataset
from components.extractors.weights import network_folder
from infra.ports import listening_socket
from infra.tracking.packaging import package_model
from workflows.config.presets import load_feature_set

CLIPS = 15


def search_and_check(clips, home: Path) -> None:
    network = network_folder(load_feature_set("siglip").streams["image"], text=True)
    (folder := home / "videos").mkdir()
    for clip in clips:
        (folder / clip.video.name).symlink_to(clip.video)
    with (table := home / "captions.csv").open("w", newline="") as file:
        rows = ((folder / clip.video.name, clip.captions[0]) for clip in clips)
        csv.writer(file).writerows([("video", "caption"), *rows])
    search = "search", folder, clips[0].captions[0]
    for work, *ours in (
        (f"`search`, {CLIPS} new clips, in a new home", *search),
        ("`search` again", *search),
        ("`check` of a caption for each", "check", table),
    ):
        theirs = process("benchmarks.peers.matching", network, home / "peer.npz", table, ours[0])
        print_row(work, process("reelcap", *ours).seconds, "a plain script", theirs.seconds)


@contextmanager
def server(*arguments: object):
    """Yields the address of `python -m ARGUMENTS --port PORT`, once that is healthy."""
    with listening_socket("127.0.0.1", 0) as free:
        address = f"http://127.0.0.1:{(port := free.getsockname()[1])}"
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    quiet = dict.fromkeys(("stdout", "stderr"), subprocess.DEVNULL)
    command = [sys.executable, "-m", *map(str, arguments), "--port", str(port)]
    running = psutil.Popen(command, env=environment, **quiet)
    try:
        while running.poll() is None:
            with suppress(requests.ConnectionError):
                requests.get(f"{address}/health")
                break
            time.sleep(0.5)
        yield address
    finally:
        for member in (*running.children(recursive=True), running):
            member.kill()


def uploads(send, bodies) -> float:
    send(bodies[0]).raise_for_status()
    with ThreadPoolExecutor(len(bodies)) as pool:
        return seconds(lambda: [answer.raise_for_status() for answer in pool.map(send, bodies)])


def serving(samples: Samples, clips, home: Path) -> None:
    model = reelcap_json("train", "neighbours", *samples.imported())["model"]
    package_model(Path(model), home / "pyfunc", mlflow.models.Model())
    bodies = [clip.video.read_bytes() for clip in clips]
    with server("reelcap", "serve", model) as address:
        ours = uploads(lambda body: requests.post(f"{address}/caption", body), bodies)
    with server(
        "mlflow", "models", "serve", "-m", home / "pyfunc", "--env-manager=local"
    ) as address:
        encoded = [{"inputs": [base64.b64encode(body).decode()]} for body in bodies]
        theirs = uploads(lambda body: requests.post(f"{address}/invocations", json=body), encoded)
    print_row(
        f"`serve`, {CLIPS} uploads at once", ours, "the same model in MLflow's server", theirs
    )


def main(samples: Samples) -> None:
    clips = load_dataset(samples.msrvtt).split("train")[-CLIPS:]
    print_header()
    with new_home() as home:
        search_and_check(clips, home)
        serving(samples, clips, home)

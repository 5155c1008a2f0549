"""On one machine: decoders that hang or crash, interruptions, and jobs that share a store."""

import errno
import os
import signal
import subprocess
import threading
import time
from contextlib import closing

import av
import pyarrow.parquet as pq
import pytest
import torch

from components.base.errors import BugError, InputError
from components.extractors import stages
from components.keyframes import picking
from components.media.guard import Guarded
from infra.ray import budget
from infra.ray import data as ray_data
from infra.ray.data import map_batches
from infra.ray.runtime import start_ray
from infra.ray.train import run_on_workers
from infra.stores import parts
from infra.stores.feature_catalog import FeatureCatalog
from tests.helpers import TINY_RECIPE, command
from tests.servers import wait_until
from workflows.captioning.video_captioner import VideoCaptioner
from workflows.commands import caption as captioning
from workflows.commands.extract import extract
from workflows.commands.keyframes import keyframes
from workflows.commands.train import train


@pytest.fixture
def faulty_decoder(monkeypatch):
    decode = picking.decode_frames

    def faulty(path, *arguments):
        for frame in decode(path, *arguments):
            if frame.index == 2 and path.stem == "clip001":
                os.kill(os.getpid(), signal.SIGSTOP)
            if frame.index == 2 and path.stem == "clip004":
                os.kill(os.getpid(), signal.SIGKILL)
            time.sleep(0.2 * (path.stem == "clip007"))  # slow, and longer than the limit in all
            yield frame

    monkeypatch.setenv("REELCAP_DECODE_TIMEOUT", "3")
    monkeypatch.setattr(picking, "decode_frames", faulty)
    return lambda: monkeypatch.setattr(picking, "decode_frames", decode)


def test_a_hang_and_a_crash_fail_alone_and_are_tried_again(shapes, tiny_set, faulty_decoder):
    report = extract(shapes, tiny_set, ["frames.method=uniform"])
    hung, crashed = (row["error"] for row in report["errors"])
    assert "clip001.mp4: the decoder gave no frame for 3 s" in hung
    assert "clip004.mp4: the decoder crashed" in crashed
    assert report["extracted"] == 10
    rows = keyframes(
        [str(shapes / f"videos/clip00{n}.mp4") for n in (3, 4, 5)], None, ["frames.method=uniform"]
    )
    assert ["error" in row for row in rows] == [False, True, False]
    faulty_decoder()
    assert extract(shapes, tiny_set, ["frames.method=uniform"])["extracted"] == 2


def test_a_network_that_runs_out_of_memory_on_one_video_loses_no_other(
    shapes, tiny_set, monkeypatch
):
    run = stages.NetworkStage._run

    def picky(self, name, jobs):
        torch.empty(2**60 if any(job.video.stem == "clip002" for job in jobs) else 1)
        run(self, name, jobs)

    monkeypatch.setattr(stages.NetworkStage, "_run", picky)
    report = extract(shapes, tiny_set)
    assert report["extracted"] == 11 and "ran out of memory" in report["errors"][0]["error"]


@pytest.mark.parametrize("place", ["av.open", "components.extractors.stages.NetworkStage._run"])
def test_a_bug_stops_the_command_and_blames_no_video(shapes, tiny_set, monkeypatch, place):
    monkeypatch.setattr(place, lambda: None)
    with pytest.raises((BugError, TypeError), match="lambda"):
        extract(shapes, tiny_set)


def test_a_bug_in_a_ray_worker_is_no_lost_worker():
    start_ray()
    with pytest.raises(BugError, match="ZeroDivisionError"):
        list(map_batches([[0]], [lambda: lambda batch: 1 / 0]))
    with pytest.raises(BugError, match="ZeroDivisionError"):
        run_on_workers(lambda send: 1 / 0, 1, print)


def test_workers_that_keep_dying_end_in_a_message():
    def stage():
        return lambda batch: batch if batch != [0] else os._exit(1)

    start_ray()
    with pytest.raises(InputError, match="keep failing"):
        list(map_batches([[0]], [stage]))


def test_two_jobs_fill_one_store_at_once(shapes, tiny_set):
    jobs = [subprocess.Popen(command("extract", shapes, "--features", tiny_set)) for _ in range(2)]
    assert [job.wait() for job in jobs] == [0, 0]
    clips = pq.read_table(FeatureCatalog().summary()[0]["folder"]).column("clip").to_pylist()
    assert len(clips) == len(set(clips)) == 12


def test_rows_are_saved_while_no_more_come_and_outlive_a_full_disk(monkeypatch):
    saved, is_full, tried = {}, True, threading.Event()

    def save(rows):
        tried.set()
        if is_full:
            raise OSError(errno.ENOSPC, "full")
        saved.update(rows)

    monkeypatch.setattr(parts, "PART_SECONDS", 0.01)
    with closing(parts.PartWriter(save)) as writer:
        writer.add("a", 1)
        assert tried.wait(10)
        time.sleep(0.1)
        with pytest.raises(OSError, match="full"):
            writer.add("b", 2)
        is_full = False
        writer.close()
        writer.add("c", 3)
        wait_until(lambda: len(saved) == 3, 10)


def test_captioning_continues_and_serves_nothing_stale(dataset, tiny_set, tmp_path, monkeypatch):
    model = train("multi-attention", dataset, tiny_set, "small", overrides=TINY_RECIPE)["model"]
    results, done, most = VideoCaptioner.results, [], 5

    def watched(self, videos, allow_ray):
        for footage, result in results(self, videos, allow_ray):
            if len(done) == most:
                raise KeyboardInterrupt
            done.append(footage.video.stem)
            yield footage, result

    def run(*overrides):
        done.clear()
        return captioning.caption(model, [dataset / "videos"], tmp_path / "out.csv", overrides)

    monkeypatch.setattr(VideoCaptioner, "results", watched)
    with pytest.raises(KeyboardInterrupt):
        run()
    assert len((tmp_path / "out.csv").read_text().splitlines()) == 1 + 5
    most = None
    whole = run()
    assert (len(whole), len(done)) == (12, 7)
    assert run() == whole and not done

    (dataset / "videos/clip003.mp4").write_bytes(b"broken")
    for _ in range(2):
        assert "error" in run()[3] and done == ["clip003"]
    assert len(run("decode.max_words=1")[0]["caption"].split()) == 1


def test_a_thread_decodes_after_another_has_used_pyav(shapes, monkeypatch):
    monkeypatch.setenv("REELCAP_DECODE_TIMEOUT", "5")
    av.VideoFrame(640, 480, "yuv420p").reformat(format="rgb24", threads=2)
    [row] = keyframes([str(shapes / "videos/clip000.mp4")], None, ["frames.method=uniform"])
    assert len(row["frames"]) == 8


def test_a_new_round_for_a_grown_cluster_repeats_nothing(monkeypatch):
    def stage():
        return lambda batch: time.sleep(0.05) or [(batch[0], os.getpid())]

    start_ray()
    answers = iter([True])
    monkeypatch.setattr(ray_data, "is_local", lambda: False)
    monkeypatch.setattr(ray_data, "_SECONDS_BETWEEN_LOOKS", 0)
    monkeypatch.setattr(budget, "is_outgrown", lambda *_: next(answers, False))
    done = [row for [row] in map_batches([[number] for number in range(20)], [stage])]
    assert sorted(number for number, _ in done) == list(range(20))
    assert done[0][1] not in {pid for _, pid in done[1:]}


def test_a_waiting_decoder_holds_none_of_its_parents_pipes(tmp_path):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as other:
        decoder = Guarded(lambda file: file.name)
        assert decoder(tmp_path / "a") == "a"
        other.stdin.close()
        try:
            assert other.wait(10) == 0
        finally:
            other.kill()

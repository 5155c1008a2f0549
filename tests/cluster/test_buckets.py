"""Everything in an object store, from one machine."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from components.base.errors import InputError
from components.datasets.loading import load_dataset
from components.io.files import fingerprint, read_text, write_json
from components.io.locations import BucketPath, StorageError, location
from components.io.transfer import copy_folder, remove_folder, written_atomically
from components.model_folder.folder import copy_model
from infra import locks
from infra.stores.feature_catalog import FeatureCatalog
from tests.helpers import TINY_RECIPE, reelcap
from tests.servers import free_ports
from tests.workflows.test_outputs import replace_and_fail_everywhere
from workflows.commands.caption import caption
from workflows.commands.evaluate import evaluate
from workflows.commands.extract import extract
from workflows.commands.keyframes import keyframes
from workflows.commands.score import score
from workflows.commands.train import train


@pytest.mark.parametrize(
    ("name", "key", "options"),
    [
        ("s3://b/a clip?.mp4", "b/a clip?.mp4", ""),
        ("s3://b/folder/", "b/folder", ""),
        ("s3://b/x?scheme=http&region=r", "b/x", "scheme=http&region=r"),
    ],
)
def test_addresses(name, key, options):
    assert (location(name).key, location(name).options) == (key, options)
    assert (location(name) / "y").parent == BucketPath("s3", key)


@pytest.mark.parametrize("name", ["http://127.0.0.1/a.mp4", "s3://", "s3://id:secret@b/x"])
def test_other_addresses_are_refused(name):
    with pytest.raises(InputError) as refusal:
        location(name)
    assert "secret@" not in str(refusal.value)


def test_a_failed_write_leaves_the_earlier_object(bucket):
    write_json(bucket / "é 1.json", 1)
    with pytest.raises(KeyboardInterrupt), written_atomically(bucket / "é 1.json") as draft:  # noqa: PT012
        draft.write_text("2")
        raise KeyboardInterrupt
    [listed] = bucket.glob("*")
    assert read_text(listed) == "1"
    assert fingerprint(listed) == fingerprint(bucket / "é 1.json")
    remove_folder(bucket)
    with pytest.raises(InputError, match=r"s3://bucket/.*é 1.json: No such file"):
        read_text(bucket / "é 1.json")


def test_a_model_is_replaced_whole(bucket, tiny_model, released, monkeypatch):
    old = location(released["flagship"]["model"])
    replace_and_fail_everywhere(old, location(tiny_model), bucket / "model", monkeypatch)
    copy_model(location(tiny_model), bucket / "model")
    files = {file.name for file in bucket.rglob("*") if file.is_file()}
    assert files == {file.name for file in location(tiny_model).iterdir()}


def test_a_store_that_does_not_answer_is_named(bucket):
    [port] = free_ports(1)
    with pytest.raises(StorageError, match=r"s3://silent/a can't be reached.*AWS_ENDPOINT_URL"):
        load_dataset(location(f"s3://silent/a?endpoint_override=127.0.0.1:{port}&scheme=http"))


def test_a_lease_keeps_others_out_until_its_holder_is_dead(bucket, monkeypatch):
    monkeypatch.setattr(locks, "_RENEW_SECONDS", 0.1)
    monkeypatch.setattr(locks, "_EXPIRY_SECONDS", 4)
    lease, busy, turns = bucket / "lock", InputError("busy"), []

    def wait_for_turn():
        with locks.exclusively(lease):
            turns.append("second")

    write_json(bucket / "lock.claims/dead", "left by a killed process")
    with locks.exclusively(lease, busy):
        with pytest.raises(InputError, match="busy"), locks.exclusively(lease, busy):
            pass
        (waiting := threading.Thread(target=wait_for_turn)).start()
        time.sleep(5)
        turns.append("first")
    waiting.join()
    assert turns == ["first", "second"] and not (bucket / "lock.claims").glob("*")


def test_no_two_jobs_hold_a_lock_however_late_a_claim_arrives(bucket, monkeypatch):
    delays, holders, most = iter([1.5]), [], []

    def late(path, value):
        time.sleep(next(delays, 0))
        write_json(path, value)

    def hold():
        with locks.exclusively(bucket / "lock"):
            holders.append(1)
            time.sleep(2)
            most.append(len(holders))
            holders.pop()

    monkeypatch.setattr(locks, "write_json", late)
    with ThreadPoolExecutor(2) as pool:
        jobs = [pool.submit(hold) for _ in range(2)]
    assert [job.result() for job in jobs] == [None] * 2 and most == [1, 1]


def test_a_home_in_a_bucket_needs_a_tracking_server(bucket, shapes, monkeypatch):
    monkeypatch.setenv("REELCAP_HOME", str(bucket))
    with pytest.raises(InputError, match="set MLFLOW_TRACKING_URI"):
        train("multi-attention", shapes)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://me:secret@127.0.0.1:{free_ports(1)[0]}")
    with pytest.raises(InputError, match=r"MLflow at http://127.*server is running"):
        train("multi-attention", shapes)
    assert not bucket.rglob("*.parquet")


def test_every_command_takes_buckets(remote_home, bucket, shapes, tiny_set):
    copy_folder(shapes, clips := bucket / "my clips")
    write_json(clips / "videos/clip003.mp4", "no video")
    report = train("multi-attention", clips, tiny_set, "small", None, bucket / "model", TINY_RECIPE)
    assert (report["extracted"], report["model"]) == (11, f"{bucket}/model")
    assert report["errors"][0]["error"].startswith(f"{clips}/videos/clip003.mp4 can't be read")
    assert not [file for file in (remote_home / "checkpoints").rglob("*") if file.is_file()]

    copy_folder(shapes / "videos", bucket / "whole")
    with written_atomically(clips / "videos/clip003.mp4") as draft:
        draft.write_bytes((bucket / "whole/clip003.mp4").read_bytes())
    assert extract(clips, tiny_set)["extracted"] == 1
    assert evaluate(report["run_id"], clips)["scores"] == report["scores"]

    tests = [f"{clips}/{row['clip']}" for row in report["captions"]]
    rows = caption(report["model"], tests, bucket / "out.jsonl")
    assert list(map(json.loads, read_text(bucket / "out.jsonl").splitlines())) == rows
    assert score(bucket / "out.jsonl", clips)["scores"] == report["scores"]
    here = keyframes([str(shapes / report["captions"][0]["clip"])])
    assert keyframes(tests[:1], bucket / "sheet.png")[0]["frames"] == here[0]["frames"]
    assert (bucket / "sheet.png").read_bytes().startswith(b"\x89PNG")

    [stream] = FeatureCatalog().summary()
    assert stream["clips"] == 12
    reelcap("features", "remove", "tiny")
    assert not (remote_home / "features").rglob("*.parquet") and not FeatureCatalog().summary()

"""Machines that differ from this one, as far as they can be imitated here."""

import os
import shutil
import weakref

import pytest
import torch
from huggingface_hub import constants

import reelcap
from components.base.errors import InputError
from components.data.feature_set import FeatureSet, Stream
from components.extractors import kinds, weights
from components.extractors.stages import NetworkStage, VideoJob
from components.hardware import gpus
from components.hardware.devices import best_device
from infra.ray import gpus as ray_gpus
from tests import networks
from tests.servers import mlflow_server


@pytest.fixture
def old_driver(tmp_path, monkeypatch):
    (tmp_path / "version").write_text(
        "NVRM version: NVIDIA UNIX x86_64 Kernel Module  470.57.02  Tue"
    )
    monkeypatch.setattr(gpus, "_DRIVER", tmp_path / "version")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)


def test_the_doctor_tries_each_part_and_names_an_old_driver(old_driver):
    result = reelcap.doctor()
    rows = {row["check"]: row for row in result}
    assert [name for name, row in rows.items() if "error" in row] == ["driver"]
    assert "470.57.02" in rows["driver"]["error"] and result.has_failures
    assert "decoded 2" in rows["decoder"]["found"] and "took a step" in rows["CPU"]["found"]


def test_a_worker_refuses_a_gpu_that_it_cant_use(old_driver, monkeypatch):
    monkeypatch.setattr("ray.get_gpu_ids", lambda: [0])
    with pytest.raises(InputError, match=r"Ray counts a GPU.*470\.57\.02"):
        ray_gpus.require_given_gpu()


def test_a_gpu_that_is_too_old_for_pytorch_is_left_unused(monkeypatch):
    answers = {"is_available": True, "device_count": 1, "get_arch_list": ["sm_75", "sm_100"]}
    answers |= {"get_device_capability": (7, 0), "get_device_name": "Tesla V100"}
    for name, answer in answers.items():
        monkeypatch.setattr(torch.cuda, name, lambda *_, answer=answer: answer)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    assert best_device().type == "cpu" and "no code for the Tesla V100" in gpus.gpu_problem()


def test_windows_is_refused_at_once(monkeypatch, shapes):
    monkeypatch.delattr(os, "fork")
    with pytest.raises(InputError, match="WSL"):
        reelcap.keyframes(shapes)


def test_a_batch_that_ran_out_of_memory_is_freed_before_the_retry(tiny_network, monkeypatch):
    held, freed = [], []

    def run(_stage, _name, jobs):
        freed.extend(tensor() is None for tensor in held)
        if len(jobs) > 1:
            held.append(weakref.ref(_activations := torch.ones(1)))
            raise torch.OutOfMemoryError

    stage = NetworkStage(FeatureSet("set", {"image": Stream(str(tiny_network))}))
    monkeypatch.setattr(NetworkStage, "_run", run)
    stage._run_apart("image", [VideoJob(tiny_network, ()) for _ in range(2)])
    assert freed == [True, True]


def test_a_motion_stream_counts_every_frame_of_its_windows():
    assert kinds.input_size(Stream(networks.xclip(), kind="motion"), 3) == 4 * 8


def test_a_partly_filled_cache_is_completed(tmp_path, monkeypatch):
    stream = Stream("timm/resnet18.a1_in1k")
    repository = weights.network_folder(stream).parents[1]
    copy = shutil.copytree(repository, tmp_path / "hub" / repository.name)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(copy.parent))
    asked, download = [], weights.snapshot_download

    def watched(*arguments, **options):
        asked.append(options.get("local_files_only", False))
        return download(*arguments, **options)

    monkeypatch.setattr(weights, "snapshot_download", watched)
    folder = weights.network_folder(stream)
    assert folder.is_relative_to(copy) and asked == [True]
    (folder / "model.safetensors").rename(folder / "model-00001-of-00002.safetensors")
    assert (weights.network_folder(stream) / "model.safetensors").exists()


def test_a_host_name_that_mlflow_refuses_is_told_from_wrong_credentials(tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_SERVER_ALLOWED_HOSTS", "mlflow:5000")
    with mlflow_server(tmp_path) as address:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", address)
        [row] = [row for row in reelcap.doctor() if row["check"] == "MLflow"]
    assert f"--allowed-hosts {address.removeprefix('http://')}" in row["error"]

import gc
import json
import os
import shutil
import tarfile
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings

from components.datasets.synthetic import generate_dataset
from infra.ray.runtime import configure_ray, leaving_ray_as_it_is

gc.set_threshold(200_000)  # as in the processes that the tests start
configure_ray()
os.environ["PYTHONPATH"] = str(Path(__file__).with_name("strict"))
os.environ["PYTHONWARNINGS"] = "default::UserWarning"  # without one, Ray puts its own filter first
os.environ["OMP_WAIT_POLICY"] = "PASSIVE"  # or idle threads spin on the other tests' core
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each of many processes compiles all anew
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share costly fixtures stay in one process: a file's, and all of the cluster's."""
    for item in items:
        folder = item.path.parent.name
        group = folder if folder == "cluster" else f"{folder}-{item.path.stem}"
        item.add_marker(pytest.mark.xdist_group(group))
    # The short ones come last, so that neither process ends long after the other.
    items.sort(key=lambda item: item.path.parent.name == "components")


@pytest.fixture(scope="module", autouse=True)
def _no_idle_ray():
    """A Ray that is left running takes an eighth of a core from all later tests."""
    with leaving_ray_as_it_is():
        yield


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("REELCAP_HOME", str(tmp_path / "home"))
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    return tmp_path / "home"


@pytest.fixture(scope="module")
def shared_home(tmp_path_factory):
    return tmp_path_factory.mktemp("home")


@pytest.fixture
def in_shared_home(home, shared_home, monkeypatch):
    """For a module whose tests build on the same stored features."""
    monkeypatch.setenv("REELCAP_HOME", str(shared_home))


@pytest.fixture(scope="session")
def tiny_network(tmp_path_factory):
    from tests.helpers import save_resnet

    return save_resnet(tmp_path_factory.mktemp("network"), 64)


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or shutil.which("google-chrome")
    assert program, "The pages' tests need Chromium on PATH."
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    quiet.append("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=quiet)


@pytest.fixture(scope="session")
def tiny_set(tiny_network, tmp_path_factory):
    path = tmp_path_factory.mktemp("sets") / "tiny.yaml"
    path.write_text(f"frames: {{count: 3}}\nstreams:\n  image: {{network: {tiny_network}}}\n")
    return str(path)


@pytest.fixture(scope="session")
def shapes(tmp_path_factory):
    """Twelve generated clips, split 8/2/2. Don't change it: take `dataset` for that."""
    folder = tmp_path_factory.mktemp("shapes")
    generate_dataset(folder, 12)
    return folder


@pytest.fixture
def dataset(shapes, tmp_path):
    return shutil.copytree(shapes, tmp_path / "dataset")


@pytest.fixture
def released(home):
    """The results of reelcap 0.4.0's trainings, with its home moved to this test's.

    Its videos and networks go back to where they were, since the store knows them by their paths.
    """
    root = Path("/tmp/reelcap-0.4.0")
    with tarfile.open(Path(__file__).with_name("released") / "0.4.0.tar.xz") as archive:
        archive.extractall(unpacked := home.with_name("unpacked"), filter="data")
    (unpacked / "home").rename(home)
    with FileLock(f"{root}.lock"):
        if not (root / "runs.json").exists():
            shutil.copytree(unpacked, root, dirs_exist_ok=True)
    runs = json.loads((root / "runs.json").read_text())
    for name, run in runs.items():
        run["model"] = str(home / "models" / run["run_id"])
        run["dataset"] = root / ("unsplit" if name == "unsplit" else "clips")
    return runs


@pytest.fixture(scope="session")
def tiny_model(shapes, tiny_set, tmp_path_factory):
    """A model folder, trained on `shapes` in a home of its own. Don't change it."""
    from tests.helpers import TINY_RECIPE
    from workflows.commands.train import train

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("REELCAP_HOME", str(tmp_path_factory.mktemp("home")))
        patch.delenv("MLFLOW_TRACKING_URI", raising=False)
        return train("multi-attention", shapes, tiny_set, "small", overrides=TINY_RECIPE)["model"]

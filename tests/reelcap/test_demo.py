"""The demo as a user meets it: from a wheel, in a clean environment, in a folder of their own."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]


def uv(*arguments):
    command = [sys.executable, "-m", "uv", "--quiet", *map(str, arguments)]
    subprocess.run(command, cwd=CHECKOUT, check=True)


@pytest.mark.timeout(900)
def test_the_installed_demo_beats_a_fixed_sentence_several_times_over(tmp_path):
    environment, locked = tmp_path / "environment", tmp_path / "locked.txt"
    uv("build", "--wheel", "--out-dir", tmp_path)
    uv("export", "--frozen", "--no-emit-project", "--no-hashes", "--output-file", locked)
    uv("venv", "--python", sys.executable, environment)
    uv("pip", "install", "--python", environment, "--constraint", locked, *tmp_path.glob("*.whl"))
    own = tmp_path / "project" / "components"
    own.mkdir(parents=True)
    (own / "__init__.py").write_text("raise SystemExit('the wrong components')")

    command = [environment / "bin" / "reelcap", "demo", "--json"]
    done = subprocess.run(command, cwd=own.parent, stdout=subprocess.PIPE, check=True)

    report = json.loads(done.stdout)
    assert report["scores"]["CIDEr"] > 4 * report["fixed_scores"]["CIDEr"] > 0
    assert (report["extracted"], report["failed"]) == (216, 0)
    assert (Path(report["model"]) / "weights.safetensors").exists()
    assert list(own.parent.iterdir()) == [own]

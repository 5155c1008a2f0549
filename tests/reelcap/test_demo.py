"""The demo as a user meets it: from a wheel with the newest dependencies, in a folder of theirs."""

import json
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]
SMALLEST_VLM = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct"


def uv(*arguments):
    command = [sys.executable, "-m", "uv", "--quiet", *map(str, arguments)]
    subprocess.run(command, cwd=CHECKOUT, check=True)


def test_the_installed_demo_beats_a_fixed_sentence_several_times_over(tmp_path):
    environment = tmp_path / "environment"
    uv("build", "--wheel", "--out-dir", tmp_path)
    uv("venv", "--python", sys.executable, environment)
    # Resolved afresh, as pip would: the lock file plays no part.
    options = "--python", environment, "--upgrade", "--no-compile-bytecode"
    uv("pip", "install", *options, *tmp_path.glob("*.whl"))
    own = tmp_path / "project" / "components"
    own.mkdir(parents=True)
    (own / "__init__.py").write_text("raise SystemExit('the wrong components')")

    command = [environment / "bin" / "reelcap", "demo", f"model.network={SMALLEST_VLM}", "--json"]
    command.append("train.epochs=8")
    done = subprocess.run(command, cwd=own.parent, stdout=subprocess.PIPE, check=True)

    report = json.loads(done.stdout)
    for row, word in zip(report["untrained"][:2], ("cat", "coffee"), strict=True):
        assert word in row["caption"].lower() and row["caption"].endswith(".")
    assert report["scores"]["CIDEr"] > 4 * report["fixed_scores"]["CIDEr"] > 0
    assert (report["extracted"], report["failed"]) == (216, 0)
    assert (Path(report["model"]) / "weights.safetensors").exists()
    assert (report["verdict"], report["advice"]) == ("better", None)
    first = report["captions"][0]
    command[1:] = "caption", report["model"], Path(report["dataset"], first["clip"]), "--json"
    [row] = json.loads(subprocess.check_output(command, cwd=own.parent))
    assert row["caption"].split()[:2] == first["caption"].split()[:2]
    assert list(own.parent.iterdir()) == [own]

"""Stores what a release makes, for later releases to open. Run it in that release's checkout.

    python make.py ARCHIVE.tar.xz

The store names videos and networks by their paths and times. So everything is made under one
fixed folder, with whole seconds as times, and the tests unpack it to the same place.
"""

import json
import os
import subprocess
import sys
import tarfile
from pathlib import Path
from shutil import copytree

sys.path.insert(0, os.getcwd())

import transformers

from components import VERSION
from components.datasets.synthetic import generate_dataset
from tests import networks

ROOT = Path(f"/tmp/reelcap-{VERSION}")
BLOCKS = ["model.width=16", "model.heads=2"]
SETTINGS = {
    "flagship": ["model.width=16", "decode.samples=32", "train.least_steps_per_epoch=1"],
    "multi-attention": ["model.encoder_width=8", "model.attention_width=8", "frames.count=2"],
    "stacked-lstm": ["model.width=16"],
    "semantic-guidance": [*BLOCKS, "model.metric_width=8", "model.encoder_layers=1"],
    "bottleneck-fusion": [*BLOCKS, "model.decoder_layers=1"],
    "retrieval-guided": [
        *("model.width=16", "model.frozen_layers=1", f"model.language_model={ROOT}/gpt2"),
        f"model.corpus.network={ROOT}/sentences",
    ],
}
QUICK = ["train.engine=torch", "train.epochs=60", "train.learning_rate=0.02"]


def reelcap(*arguments):
    command = [sys.executable, "-m", "reelcap", *map(str, arguments), "--json"]
    environment = os.environ | {"REELCAP_HOME": str(ROOT / "home")}
    return json.loads(subprocess.check_output(command, env=environment))


generate_dataset(clips := ROOT / "clips", 18)
copytree(networks.gpt2(), ROOT / "gpt2")
copytree(networks.sentence_encoder(), ROOT / "sentences")
transformers.ViTModel(transformers.ViTConfig(**networks.VISION)).save_pretrained(ROOT / "vision")
transformers.ViTImageProcessor(**networks.SQUARE).save_pretrained(ROOT / "vision")
stream = {"network": f"{ROOT}/vision", "precision": "fp32"}
(ROOT / "tiny.yaml").write_text(json.dumps({"frames": {"count": 3}, "streams": {"image": stream}}))

# A second table has no splits, its own spelling of the paths, and imported features.
rows = [line.rsplit(",", 1)[0] for line in (clips / "captions.csv").read_text().splitlines()]
(unsplit := ROOT / "unsplit").mkdir()
(unsplit / "captions.csv").write_text("\n".join(rows))
for path in ROOT.rglob("*"):
    os.utime(path, (1_700_000_000, 1_700_000_000))

runs = {}
for method, settings in SETTINGS.items():
    options = ["--features", ROOT / "tiny.yaml", "--size", "small", *QUICK, *settings]
    runs[method] = reelcap("train", method, clips, *options)
    runs[method]["raw"] = reelcap("caption", runs[method]["model"], clips / "videos")

import numpy as np  # noqa: E402

random = np.random.default_rng(0)
np.savez(ROOT / "f.npz", **{f"clip{n:03d}": random.random((2, 8)) for n in range(18)})
reelcap("import-features", unsplit, ROOT / "f.npz", "--features", "published")
options = ["--features", "published", "--size", "small", *QUICK, *SETTINGS["stacked-lstm"]]
runs["unsplit"] = reelcap("train", "stacked-lstm", unsplit, *options)
(ROOT / "runs.json").write_text(json.dumps(runs))
with tarfile.open(sys.argv[1], "w:xz") as archive:
    archive.add(ROOT, ".")

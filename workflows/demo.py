"""`reelcap demo`: the whole pipeline, on clips that it generates."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from components.datasets.loading import load_dataset
from components.datasets.synthetic import ANNOTATIONS, generate_dataset
from components.metrics.scorer import Scorer
from components.transfer import written_folder
from infra.home import home
from workflows.train import train

_CLIPS = 216
_SETTINGS = ("frames.count=4", "train.epochs=20", "train.batch_captions=32", "model.dropout=0.1")


def demo(overrides: Sequence[str] = ()) -> dict[str, Any]:
    folder = home() / "demo"
    if not (folder / ANNOTATIONS).exists():
        with written_folder(folder, ANNOTATIONS) as local:
            generate_dataset(local, _CLIPS)
    settings = [*_SETTINGS, *overrides]
    report = train("multi-attention", folder, "resnet18", "small", overrides=settings)

    training = load_dataset(folder).split("train")
    [(commonest, _)] = Counter(text for clip in training for text in clip.captions).most_common(1)
    references = [row["references"] for row in report["captions"]]
    fixed = Scorer(references).score([commonest] * len(references))
    return report | {"dataset": str(folder), "fixed_sentence": commonest, "fixed_scores": fixed}

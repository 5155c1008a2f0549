"""`reelcap demo`: the whole pipeline, on clips that it generates."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from components.datasets.loading import load_dataset
from components.metrics.scorer import Scorer
from components.transfer import written_folder
from components.validation import parse_overrides
from infra.home import home
from workflows.settling import settle
from workflows.train import train

_RECIPE, _FEATURES, _CLIPS = "multi-attention", "resnet18", 216
_SETTINGS = ("frames.count=4", "train.epochs=20", "train.batch_captions=32", "model.dropout=0.1")


def demo(overrides: Sequence[str] = ()) -> dict[str, Any]:
    settings, folder = [*_SETTINGS, *overrides], home() / "demo"
    settle(_RECIPE, "small", _FEATURES, parse_overrides(settings), None)  # before any clip is drawn
    from components.datasets.synthetic import ANNOTATIONS, generate_dataset

    if not (folder / ANNOTATIONS).exists():
        with written_folder(folder, ANNOTATIONS) as local:
            generate_dataset(local, _CLIPS)
    report = train(_RECIPE, folder, _FEATURES, "small", overrides=settings)

    training = load_dataset(folder).split("train")
    [(commonest, _)] = Counter(text for clip in training for text in clip.captions).most_common(1)
    references = [row["references"] for row in report["captions"]]
    fixed = Scorer(references).score([commonest] * len(references))
    return report | {"dataset": str(folder), "fixed_sentence": commonest, "fixed_scores": fixed}

"""Loss and scores on the validation clips."""

import torch

from components.data.loaded_clips import LoadedClips
from components.metrics.scorer import Scorer
from components.models.captioner import Captioner
from components.models.captioning import generate_captions
from components.text.vocabulary import Tokenizer
from components.training.batches import CaptionBatches
from components.training.config import TrainConfig


class Validation:
    """Decodes greedily, so that a recipe's decoding settings can't change what training gives."""

    def __init__(self, clips: LoadedClips, tokenizer: Tokenizer, config: TrainConfig) -> None:
        self._clips = clips
        self._scorer = Scorer(clips.references)
        whole_clips = TrainConfig(batch_captions=128, captions_per_clip=128)
        self._batches = CaptionBatches(clips, tokenizer, whole_clips, config.admits)

    def run(self, model: Captioner) -> tuple[dict[str, float], list[float]]:
        """Returns the metrics, and each clip's CIDEr."""
        captions = list(generate_captions(model, self._clips, model.greedy()))
        measured = self._scorer.measure(captions, ("BLEU", "ROUGE-L", "CIDEr"))
        metrics = measured.corpus()
        if self._batches.steps_per_epoch:
            steps = self._batches.epoch([0])
            with torch.inference_mode():
                total = sum(float(model.loss(self._batches.batch(s, model.device))) for s in steps)
            metrics["loss"] = total / sum(map(self._batches.token_count, steps))
        return metrics, measured.per_clip()["CIDEr"].tolist()

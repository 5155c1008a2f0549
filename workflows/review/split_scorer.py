"""The report that comes with every score."""

from collections.abc import Sequence
from typing import Any

from components.base.progress import note
from components.data.clips import Clip, Dataset
from components.metrics.diversity import caption_statistics, words_of
from components.metrics.measured import Measured
from components.metrics.scorer import METRICS, Scorer
from components.metrics.significance import intervals
from components.metrics.spice import require_spice
from workflows.config.datasets import annotation_files

_LEAST_CLIPS_TO_TELL = 10  # resampling fewer says nothing about the noise


def usual_metrics(with_spice: bool) -> Sequence[str]:
    """Returns their names, once it has checked that SPICE can run if that is wanted."""
    if not with_spice:
        return METRICS
    require_spice()
    return (*METRICS, "SPICE")


class SplitScorer:
    """For some or all of the clips of a split, which may be "all"."""

    def __init__(
        self, dataset: Dataset, split: str, clips: Sequence[Clip], metrics: Sequence[str] = METRICS
    ) -> None:
        self._clips, self._metrics = clips, metrics
        self._scorer = Scorer(clip.captions for clip in clips)
        training = dataset.split("train") if split != "all" else []
        self._training = {words_of(caption) for clip in training for caption in clip.captions}
        self._dataset, self.split = dataset, split

    def context(self) -> dict[str, Any]:
        """Returns what the scores are of."""
        if caveat := self._scorer.cider_caveat():
            note(caveat)
        return annotation_files(self._dataset) | {
            "signature": self._scorer.signature(self.split, self._metrics),
            "split": self.split,
            "clips": len(self._clips),
            "clips_listed": len(self._dataset.split(self.split)),
            "notes": [caveat] if caveat else [],
        }

    def measure(self, captions: Sequence[str]) -> Measured:
        return self._scorer.measure(captions, self._metrics)

    def summary(self, captions: Sequence[str], measured: Measured) -> dict[str, Any]:
        return {
            "scores": self.defined(measured.corpus()),
            "intervals": self.defined(intervals(measured)),
            "statistics": caption_statistics(captions, self._training),
        }

    def report(self, captions: Sequence[str], per_clip: bool = True) -> dict[str, Any]:
        measured = self.measure(captions)
        report = self.summary(captions, measured) | self.context()
        if per_clip:
            scores = {name: values.tolist() for name, values in measured.per_clip().items()}
            report["captions"] = [
                {"clip": clip.id, "caption": caption}
                | self.defined({name: values[row] for name, values in scores.items()})
                | {"references": clip.captions}
                for row, (clip, caption) in enumerate(zip(self._clips, captions, strict=True))
            ]
        return report

    def against_fixed_sentence(self, captions: Sequence[str], sentence: str) -> dict[str, Any]:
        """Returns the scores of saying `sentence` of every clip, and whether `captions`
        do better.
        """
        models, fixed = self.measure(captions), self.measure([sentence] * len(captions))
        metric = "CIDEr" if self._scorer.has_cider else "ROUGE-L"
        verdict = "no better"
        if models.corpus()[metric] > fixed.corpus()[metric]:
            is_clear = (
                len(captions) >= _LEAST_CLIPS_TO_TELL and intervals(models, fixed)[metric][0] > 0
            )
            verdict = "better" if is_clear else "not clearly better"
        return {
            "fixed_sentence": sentence,
            "fixed_scores": self.defined(fixed.corpus()),
            "verdict": verdict,
        }

    def defined(self, by_metric: dict[str, Any]) -> dict[str, Any]:
        """Puts None in place of a CIDEr that could only be 0."""
        return by_metric if self._scorer.has_cider else by_metric | {"CIDEr": None}

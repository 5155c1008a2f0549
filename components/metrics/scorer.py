"""All the metrics, on references that are prepared once."""

import hashlib
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property

import numpy as np

from components.base.errors import InputError, suggest
from components.base.lazy import lazy_imports
from components.metrics.bleu import bleu_statistics
from components.metrics.cider import Cider
from components.metrics.measured import Measured, with_count
from components.metrics.ngrams import Reals, References
from components.metrics.rouge import rouge_l
from components.text.scripts import has_other_script
from components.text.tokens import TOKENIZER, TOKENIZER_OF_ALL_SCRIPTS, tokenize

with lazy_imports():
    from components.metrics.meteor.statistics import Meteor
    from components.metrics.spice import spice


METRICS = ("BLEU", "METEOR", "ROUGE-L", "CIDEr")
_VERSIONS = {
    "BLEU": "bleu:closest",
    "METEOR": "meteor:1.5-norm",
    "ROUGE-L": "rouge:L-1.2",
    "CIDEr": "cider:D",
    "SPICE": "spice:1.0",
}
_FEW_CLIPS = 30


class Scorer:
    """Scores captions against references that are prepared once.

    Scores are on the papers' scale: pycocoevalcap's numbers times 100.

    Every method takes one caption for each clip, in the order of the references.
    """

    def __init__(self, references: Iterable[Sequence[str]]) -> None:
        """Takes one or more sentences for each clip."""
        self._by_clip, self._tokenizer = [], TOKENIZER
        for number, clip in enumerate(references):
            if isinstance(clip, str) or not len(clip):
                raise InputError(f"references[{number}] must be a list of one or more sentences.")
            self._by_clip.append(list(map(tokenize, clip)))
            if has_other_script(" ".join(clip)):
                self._tokenizer = TOKENIZER_OF_ALL_SCRIPTS
        if not self._by_clip:
            raise InputError("There are no references. Give at least one clip's.")

    def score(self, captions: Sequence[str], metrics: Sequence[str] = METRICS) -> dict[str, float]:
        """Returns each metric's score over all the clips."""
        return self.measure(captions, metrics).corpus()

    def score_clips(
        self, captions: Sequence[str], metrics: Sequence[str] = METRICS
    ) -> dict[str, Reals]:
        """Returns each metric's score for each clip."""
        return self.measure(captions, metrics).per_clip()

    def measure(self, captions: Sequence[str], metrics: Sequence[str] = METRICS) -> Measured:
        """Returns the clips' statistics, from which any score or interval follows."""
        if isinstance(captions, str) or len(captions) != len(self._by_clip):
            raise InputError(f"Give a list of {len(self._by_clip)} captions, one for each clip.")
        if unknown := [name for name in metrics if name not in _VERSIONS]:
            raise InputError(f"There is no metric {unknown[0]!r}. {suggest(unknown[0], _VERSIONS)}")
        sentences = list(map(tokenize, captions))
        # METEOR's aligner releases the interpreter lock, so the other metrics run beside it.
        with ThreadPoolExecutor(1) as thread:
            if "METEOR" in metrics:
                aligned = thread.submit(self._meteor.alignment(sentences))
            found = self._without_meteor(sentences, metrics)
            if "METEOR" in metrics:
                found["METEOR"] = aligned.result()
        return Measured({name: found[name] for name in _VERSIONS if name in metrics})

    def _without_meteor(
        self, sentences: list[list[str]], metrics: Sequence[str]
    ) -> dict[str, Reals]:
        found = {}
        if "BLEU" in metrics or "CIDEr" in metrics:
            candidates = self._ngrams.match(sentences)
        if "BLEU" in metrics:
            found["BLEU"] = bleu_statistics(self._ngrams, candidates)
        if "ROUGE-L" in metrics:
            found["ROUGE-L"] = with_count(np.array(list(map(rouge_l, sentences, self._by_clip))))
        if "CIDEr" in metrics:
            found["CIDEr"] = with_count(self._cider.per_clip(candidates))
        if "SPICE" in metrics:
            found["SPICE"] = with_count(spice(sentences, self._by_clip))
        return found

    def signature(self, split: str, metrics: Sequence[str] = METRICS) -> str:
        """Returns a line that is equal for two scores only if they can be compared."""
        clips = sorted("\t".join(sorted(map(" ".join, clip))) for clip in self._by_clip)
        references = hashlib.sha256("\n".join(clips).encode()).hexdigest()[:16]
        parts = [f"tok:{self._tokenizer}", *(_VERSIONS[name] for name in metrics)]
        return "|".join([*parts, f"split:{split}", f"clips:{len(clips)}", f"refs:{references}"])

    @property
    def has_cider(self) -> bool:
        """It is false if every caption would get a CIDEr of 0."""
        return self._cider.has_weights

    def cider_caveat(self) -> str | None:
        """Returns a sentence on why CIDEr means little for these clips, if it does."""
        reason = "it weighs a word by how few of the scored clips' references have it"
        if not self.has_cider:
            return f"CIDEr is undefined: {reason}, and here all have every word. Score more clips."
        if len(self._by_clip) < _FEW_CLIPS:
            return f"CIDEr on {len(self._by_clip)} clips is a rough guide only: {reason}."
        return None

    @cached_property
    def _ngrams(self) -> References:
        return References(self._by_clip)

    @cached_property
    def _cider(self) -> Cider:
        return Cider(self._ngrams)

    @cached_property
    def _meteor(self) -> "Meteor":
        return Meteor(self._by_clip)

"""All the metrics, on references that are prepared once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from components.metrics.bleu import bleu, bleu_statistics
from components.metrics.cider import Cider
from components.metrics.ngrams import Reals, References
from components.metrics.rouge import rouge_l
from components.settings import digest
from components.text.tokens import TOKENIZER, tokenize


class Scored(NamedTuple):
    """On the papers' scale: pycocoevalcap's numbers times 100."""

    scores: dict[str, float]
    cider_per_clip: Reals


class Scorer:
    def __init__(self, references: Sequence[Sequence[str]]) -> None:
        """references: at least one sentence for each clip."""
        self._by_clip = [[tokenize(sentence) for sentence in clip] for clip in references]
        self._references = References(self._by_clip)
        self._cider = Cider(self._references)

    def score(self, captions: Sequence[str]) -> Scored:
        """captions: one for each clip, in the references' order."""
        sentences = [tokenize(caption) for caption in captions]
        rouge = [rouge_l(*pair) for pair in zip(sentences, self._by_clip, strict=True)]
        candidates = self._references.match(sentences)
        bleus = bleu(bleu_statistics(self._references, candidates).sum(axis=0))
        cider = self._cider.per_clip(candidates)
        scores = {f"BLEU-{order}": value for order, value in enumerate(bleus, 1)}
        scores |= {"ROUGE-L": np.mean(rouge), "CIDEr": cider.mean()}
        return Scored({name: 100 * float(value) for name, value in scores.items()}, 100 * cider)

    def signature(self, split: str) -> str:
        references = digest(sorted(sorted(clip) for clip in self._by_clip))
        return f"tok:{TOKENIZER}|cider:D|split:{split}|clips:{len(self._by_clip)}|refs:{references}"

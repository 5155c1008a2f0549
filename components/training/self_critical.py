"""Self-critical training (Rennie et al., 2017), with the clip's other draws as the baseline."""

import numpy as np
import torch
from torch import Tensor

from components.data.batch import CaptionedBatch, Captions
from components.data.loaded_clips import LoadedClips
from components.decoding.search import draw_captions
from components.metrics.cider import Cider
from components.metrics.ngrams import References
from components.models.captioner import Captioner
from components.text.tokens import tokenize

_DRAWS, _MOST_WORDS = 5, 30
# The ending counts as a word. Otherwise "with a" earns its n-grams at the end of any caption.
_END = "\n"


class SelfCritical:
    def __init__(self, model: Captioner, training: LoadedClips) -> None:
        self._model, self._clips = model, {id_: row for row, id_ in enumerate(training.ids)}
        self._references = References(
            [list(map(_words, captions)) for captions in training.references]
        )
        self._cider = Cider(self._references)

    def __call__(self, batch: CaptionedBatch) -> Tensor:
        model, clips, ends = self._model, len(batch.clip_ids), self._model.tokenizer
        with torch.no_grad():
            longest = _MOST_WORDS * model.tokenizer.tokens_per_word
            chances = torch.rand(clips, _DRAWS, longest, dtype=torch.float64)
            by_clip = draw_captions(model.eval(), model.encode(batch), chances)
        drawn = [row for rows in by_clip for row in rows]
        rewards = torch.from_numpy(self.rewards(batch, drawn)).view(clips, _DRAWS)
        gains = (rewards - rewards.mean(1, keepdim=True)).flatten() / (_DRAWS - 1) * _DRAWS

        # Numbered by draw, which tells each its gain once they are sorted by length.
        rows = [[ends.start, *row, ends.end] for row in drawn]
        captions = Captions.from_rows(rows, range(len(rows)), model.device)
        inputs, targets = captions.packed()
        by_caption = gains.float().to(model.device)[captions.clip_rows]
        by_token = torch.cat([by_caption[:size] for size in inputs.batch_sizes.tolist()])
        captions = captions._replace(clip_rows=captions.clip_rows // _DRAWS)
        logits = model.teacher_forced(model.train().encode(batch), captions).float()
        return by_token @ torch.nn.functional.cross_entropy(logits, targets, reduction="none")

    def rewards(self, batch: CaptionedBatch, drawn: list[list[int]]) -> np.ndarray:
        """Returns CIDEr, weighed over the whole training set, for equally many draws of
        each clip.
        """
        clips = np.repeat(
            [self._clips[id_] for id_ in batch.clip_ids], len(drawn) // len(batch.clip_ids)
        )
        sentences = [_words(self._model.tokenizer.decode(row)) for row in drawn]
        return self._cider.per_clip(self._references.match(sentences, clips))


def _words(caption: str) -> list[str]:
    return [*tokenize(caption), _END]

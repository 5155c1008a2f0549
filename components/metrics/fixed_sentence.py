"""The baseline that any model must beat: one sentence, said of every clip."""

from collections.abc import Sequence

import numpy as np

from components.metrics.expected_cider import ExpectedCider
from components.text.tokens import tokenize

_MOST_CLIPS, _MOST_CAPTIONS_PER_CLIP = 1000, 20


def best_fixed_sentence(references: Sequence[Sequence[str]]) -> str:
    """Returns the training caption with the highest expected CIDEr over the training clips."""
    stride = 1 + (len(references) - 1) // _MOST_CLIPS
    clips = [captions[:_MOST_CAPTIONS_PER_CLIP] for captions in references[::stride]]
    words = {caption: tokenize(caption) for captions in clips for caption in captions}
    cider = ExpectedCider.from_captions(
        [[words[caption] for caption in captions] for captions in clips]
    )
    expected = cider.against_clips(list(words.values()), np.full(len(clips), 1 / len(clips)))
    return list(words)[int(expected.argmax())]

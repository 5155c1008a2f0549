"""METEOR's statistics for captions, on references that are prepared once."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from components.metrics.meteor.align import align_clips
from components.metrics.meteor.lexicon import Lexicon
from components.metrics.meteor.normalise import normalise
from components.metrics.meteor.tables import load_tables
from components.metrics.ngrams import Reals, Sentence


class Meteor:
    def __init__(self, by_clip: Sequence[Sequence[Sentence]]) -> None:
        tables = load_tables()
        self._phrases, self._lexicon = tables.phrases, Lexicon(tables)
        self._references = self._lexicon.encode([normalise(s) for clip in by_clip for s in clip])
        self._first_reference = np.cumsum([0, *map(len, by_clip)], dtype=np.int32)

    def alignment(self, sentences: Sequence[Sentence]) -> Callable[[], Reals]:
        """Does all that needs the interpreter lock, and returns the rest as a function.

        That gives the statistics, (clips, 6), each against the clip's best reference.
        """
        captions = self._lexicon.encode([normalise(sentence) for sentence in sentences])
        heads = np.zeros(len(self._phrases.first_edge) + len(self._lexicon.synset_ids), np.int32)
        given = captions, self._references, self._first_reference, self._lexicon.words
        align = partial(align_clips, *given, self._phrases, heads)
        align(0)  # loads the kernel
        return partial(align, len(sentences))

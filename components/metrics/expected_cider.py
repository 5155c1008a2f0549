"""The CIDEr that a caption can expect when its references are unknown, but others stand in.

CIDEr-D is nearly linear in its references' vectors, so each known clip's captions are summed to
one vector of n-gram weights. The sentences themselves are not kept.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from components.metrics.cider import Cider, length_agreement, vectorise
from components.metrics.ngrams import ORDERS, Ints, NgramIndex, Reals, References, Sentence

_EDGE, _UNKNOWN = -1, -2  # in a run of word ids
_RARELY_LAST = 0.03


class ExpectedCider:
    def __init__(self, words: Sequence[str], arrays: Mapping[str, NDArray[Any]]) -> None:
        """Takes what `from_captions` worked out. These two are all that has to be stored."""
        self.words, self.arrays = list(words), dict(arrays)
        self._index = NgramIndex(words, [arrays[f"codes{order}"] for order in range(ORDERS)])
        self._runs = set(map(tuple, arrays["runs"].tolist()))
        self._never_last = {words[number] for number in arrays["never_last"]}

    @classmethod
    def from_captions(cls, by_clip: Sequence[Sequence[Sentence]], least_clips: int = 1) -> Self:
        """An n-gram that fewer than `least_clips` clips have is forgotten, as if none had it."""
        said = Counter(word for clip in by_clip for sentence in clip for word in sentence)
        references = References(by_clip, sorted(said))  # so that ids tell nothing of any sentence
        cider = Cider(references)
        kept = [references.clips_with(order) >= least_clips for order in range(ORDERS)]
        index, arrays = references.index.only(kept), dict[str, NDArray[Any]]()
        for order, (rows, keep) in enumerate(zip(references.counts, kept, strict=True)):
            weights, norms = cider.vectors[order]
            shares = weights / (norms * references.per_clip[references.clip])[rows.sentence]
            keys = (np.cumsum(keep) - 1)[rows.ngram] << 32 | references.clip[rows.sentence]
            pairs, places = np.unique(keys[keep[rows.ngram]], return_inverse=True)
            arrays |= {
                f"codes{order}": index.codes[order],
                f"rarity{order}": cider.rarity[order][np.append(keep, True)],
                f"ngrams{order}": (pairs >> 32).astype(np.int32),
                f"clips{order}": (pairs & 0xFFFFFFFF).astype(np.int32),
                f"shares{order}": np.bincount(places, shares[keep[rows.ngram]]),
            }
        runs = Counter(
            run for clip in by_clip for run in {r for s in clip for r in _runs(s, index)}
        )
        common = sorted(r for r, n in runs.items() if n >= least_clips and _UNKNOWN not in r)
        last = Counter(word for sentence in references.sentences for word in sentence[-1:])
        # One is added, so that a word counts only once it has had its chances.
        never_last = [n for w, n in index.word_ids.items() if last[w] + 1 < _RARELY_LAST * said[w]]
        arrays |= {
            "runs": np.array(common, np.int32).reshape(-1, ORDERS),
            "never_last": np.array(never_last, np.int32),
            "lengths": np.bincount(references.lengths) / len(references.lengths),
        }
        return cls(list(index.word_ids), arrays)

    def against_clips(self, sentences: Sequence[Sentence], clip_weights: Reals) -> Reals:
        """Scores them with each known clip's captions as references, by that clip's weight."""
        lengths, counts = self._index.count(sentences)
        totals = np.zeros(len(sentences))
        for order, rows in enumerate(counts):
            weights, norms = vectorise(self.arrays[f"rarity{order}"], rows, len(sentences))
            votes = self._votes(order, clip_weights).take(rows.ngram, mode="clip")
            # Saying an n-gram again earns nothing, as under CIDEr-D's clipping.
            totals += np.bincount(rows.sentence, weights / rows.times * votes, len(totals)) / norms
        return totals * self._length_agreement(lengths)

    def against_each_other(self, sentences: Sequence[Sentence], times: Ints) -> Reals:
        """Scores them against the other draws. `times` says how often each sentence was drawn."""
        lengths, counts = self._index.count(sentences)
        totals = np.zeros(len(sentences))
        for order, rows in enumerate(counts):
            weights, norms = vectorise(self.arrays[f"rarity{order}"], rows, len(sentences))
            shares = weights / norms[rows.sentence]
            ngrams = np.unique(rows.ngram, return_inverse=True)[1]
            others = np.bincount(ngrams, shares * times[rows.sentence])[ngrams] - shares
            totals += np.bincount(rows.sentence, shares / rows.times * others, len(sentences))
        return totals / max(1, float(times.sum()) - 1) * self._length_agreement(lengths)

    def favoured_phrases(self, clip_weights: Reals, most: int) -> list[tuple[Sentence, float]]:
        """Returns the longest n-grams that get the most votes, each with its vote."""
        votes, phrases = self._votes(ORDERS - 1, clip_weights)[:-1], []
        for best in np.argsort(-votes)[:most]:
            ngram, words = int(best), list[str]()
            for codes in reversed(self._index.codes):
                ngram, word = divmod(int(codes[ngram]), 2**32)
                words.insert(0, self.words[word])
            phrases.append((words, float(votes[best])))
        return list(phrases)

    def novelties(self, sentences: Sequence[Sentence]) -> Ints:
        """Returns how many of each one's runs of four words, with its start and end, are
        not known.
        """
        runs = (_runs(sentence, self._index) for sentence in sentences)
        return np.array(
            [sum(run not in self._runs for run in sentence_runs) for sentence_runs in runs]
        )

    def dangles(self, sentence: Sentence) -> bool:
        """Returns whether it ends on a word that hardly ever ends a caption, as "with a" does."""
        return not self._never_last.isdisjoint(sentence[-1:])

    def _votes(self, order: int, clip_weights: Reals) -> Reals:
        """For each n-gram. The last entry serves unknown ones."""
        ngrams, clips, shares = (self.arrays[f"{n}{order}"] for n in ("ngrams", "clips", "shares"))
        size = len(self._index.codes[order]) + 1
        return np.bincount(ngrams, shares * clip_weights[clips], size).astype(np.float64)

    def _length_agreement(self, lengths: Ints) -> Reals:
        usual = self.arrays["lengths"]
        agreement = length_agreement(lengths[:, None], np.arange(len(usual)))
        return np.asarray(10 / ORDERS * agreement @ usual)


def _runs(sentence: Sentence, index: NgramIndex) -> list[tuple[int, ...]]:
    ids = [_EDGE, _EDGE, *(index.word_ids.get(word, _UNKNOWN) for word in sentence), _EDGE]
    return [tuple(ids[start : start + ORDERS]) for start in range(len(ids) - ORDERS + 1)]

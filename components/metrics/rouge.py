"""ROUGE-L (Lin, 2004), from the best precision and the best recall over the references."""

from collections.abc import Sequence

from components.metrics.ngrams import Sentence

_BETA = 1.2


def rouge_l(candidate: Sentence, references: Sequence[Sentence]) -> float:
    places: dict[str, int] = {}
    for place, word in enumerate(candidate):
        places[word] = places.get(word, 0) | 1 << place
    every_place = (1 << len(candidate)) - 1
    longest, recall = 0, 0.0
    for reference in references:
        # The longest common subsequence, one bit per candidate word (Hyyrö, 2004).
        unmatched = every_place
        for word in reference:
            if word in places:
                hits = unmatched & places[word]
                unmatched = (unmatched + hits) | (unmatched - hits)
        if common := len(candidate) - (unmatched & every_place).bit_count():
            longest, recall = max(longest, common), max(recall, common / len(reference))
    if not longest:
        return 0.0
    precision = longest / len(candidate)
    return (1 + _BETA**2) * precision * recall / (recall + _BETA**2 * precision)

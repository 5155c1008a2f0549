"""How long and how varied a model's captions are."""

from collections.abc import Sequence, Set

from components.text.tokens import tokenize


def words_of(caption: str) -> tuple[str, ...]:
    return tuple(tokenize(caption))


def caption_statistics(
    captions: Sequence[str], seen: Set[tuple[str, ...]]
) -> dict[str, float | None]:
    """`seen` has the words of each training caption. Any other caption is novel."""
    sentences = list(map(words_of, captions))
    novel = sum(1 for words in sentences if words and words not in seen)
    return {
        "mean_length": sum(map(len, sentences)) / len(sentences),
        "vocabulary": len({word for words in sentences for word in words}),
        "distinct_share": len(set(sentences)) / len(sentences),
        "novel_share": novel / len(sentences) if seen else None,
        "empty": sentences.count(()),
    }

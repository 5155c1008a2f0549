"""How long and how varied a model's captions are."""

from collections.abc import Iterable, Sequence

from components.text.tokens import tokenize


def caption_statistics(captions: Sequence[str], training: Iterable[str]) -> dict[str, float | None]:
    """A caption is novel if no training caption has the same words."""
    sentences = [tuple(tokenize(caption)) for caption in captions]
    seen = {tuple(tokenize(caption)) for caption in training}
    novel = sum(1 for words in sentences if words and words not in seen)
    return {
        "mean_length": sum(map(len, sentences)) / len(sentences),
        "vocabulary": len({word for words in sentences for word in words}),
        "distinct_share": len(set(sentences)) / len(sentences),
        "novel_share": novel / len(sentences) if seen else None,
        "empty": sentences.count(()),
    }

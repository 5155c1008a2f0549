"""Where a model's answer should end, so that no caption is cut off or loops."""

import re

from components.base.lazy import lazy_imports

with lazy_imports():
    import sentencex


_MARKS = ".!?…。！？؟।"
_ENDED = re.compile(rf"[{_MARKS}][\"'”’)\]」』]*$")
_CLAUSE_END = re.compile(r"[,;:，；、](?!\d)| [-–—] ")
_LOOP = re.compile(r"(.{2,120}?)\1{2,}", re.DOTALL)
_LEAST_LOOP, _LEAST_REPEATED_SENTENCE = 16, 12  # characters: "ha ha ha" is no loop
_LEAST_CLAUSE = 12
_LINKING_WORDS = re.compile(
    r"(\s+(a|an|the|and|or|but|with|of|in|on|at|to|for|from|by|as|is|are|that|which|while|who|"
    r"its|his|her|their))+$",
    re.IGNORECASE,
)
_MARKUP = re.compile(r"\*\*|^\s*(#+|[-*•]|\d+\.)\s+", re.MULTILINE)


def has_run_on(text: str, one_sentence: bool) -> bool:
    """Returns whether an unfinished answer already holds all that will be kept of it."""
    sentences = _sentences(text)
    return len(_kept(sentences, one_sentence)) < len(sentences) or _loop_start(text) is not None


def whole_text(text: str, is_cut_off: bool) -> str:
    """Returns the answer as it is, or else up to its last whole sentence before any loop."""
    if (start := _loop_start(text)) is not None:
        text, is_cut_off = text[:start], True
    sentences = _kept(found := _sentences(text), False)
    if is_cut_off and len(sentences) == len(found) > 0 and not is_ended(sentences[-1]):
        sentences = sentences[:-1] or [_closed(sentences[0])]
    return "".join(sentences).strip()


def styled_text(text: str, is_cut_off: bool, one_sentence: bool) -> str:
    """Returns one sentence or one paragraph, without the quotes and markup that models add."""
    sentences = _kept(_sentences(_MARKUP.sub("", text)), one_sentence)
    is_cut_off = is_cut_off and not (one_sentence and len(_sentences(text)) > 1)
    text = " ".join(whole_text("".join(sentences), is_cut_off).split())
    if text[:1] in ('"', "“") and not re.search('["”]', text[1:-1]):
        text = text.strip('"“” ')
    if text and not is_ended(text):
        text = text.rstrip(",;: ") + "."
    return text[:1].upper() + text[1:]


def _sentences(text: str) -> list[str]:
    """Each keeps the space that follows it."""
    sentences: list[str] = []
    for part in sentencex.segment("en", text.strip()):
        if part.strip() or not sentences:
            sentences.append(part)
        else:
            sentences[-1] += part
    return sentences


def _kept(sentences: list[str], one_sentence: bool) -> list[str]:
    seen = set()
    for number, sentence in enumerate(sentences[: 1 if one_sentence else None]):
        if (said := sentence.strip().lower()) in seen and len(said) >= _LEAST_REPEATED_SENTENCE:
            return sentences[:number]
        seen.add(said)
    return sentences[: 1 if one_sentence else None]


def _loop_start(text: str) -> int | None:
    """Returns where a phrase, which is said three times running, is first said again."""
    for found in _LOOP.finditer(text):
        if len(found[0]) >= _LEAST_LOOP and any(map(str.isalpha, found[1])):
            start = found.start() + len(found[1])
            rest_of_word = re.match(r"[^\W\d]*" if " " in found[1] else "", text[start:])
            return start + (rest_of_word.end() if rest_of_word else 0)
    return None


def is_ended(sentence: str) -> bool:
    return bool(_ENDED.search(sentence.rstrip()))


def _closed(fragment: str) -> str:
    """Ends a first sentence that never ended, at its last whole clause if it has one."""
    ends = [found.start() for found in _CLAUSE_END.finditer(fragment)]
    fragment = fragment[: ends[-1]] if ends and ends[-1] >= _LEAST_CLAUSE else fragment
    return _LINKING_WORDS.sub("", fragment.rstrip(" ,;:\ufffd")) + "."

"""The text within the paper's two corpora as they are published: Brown's and WikiExtractor's."""

import html
import json
import re

from components.base.errors import InputError
from components.io.locations import Location

_TAG = re.compile(r"/[^/\s]+(?!\S)")  # as in `jury/nn` and `1/2/cd`
_WORDS_LOOKED_AT = 200
_DOCUMENT_EDGE = re.compile(r"^<doc id=.*\n.*|^</doc>", re.MULTILINE)  # with the title's line


def is_brown_index(file: Location) -> bool:
    """Returns whether it is the list of categories that lies beside Brown's texts."""
    return file.name == "cats.txt" and (file.parent / "ca01").exists()


def is_tagged(text: str) -> bool:
    """Returns whether its words carry their parts of speech, as Brown's do."""
    words = text.split(maxsplit=_WORDS_LOOKED_AT)[:_WORDS_LOOKED_AT]
    return sum(bool(_TAG.search(word, 1)) for word in words) > 0.9 * len(words)


def without_tags(text: str) -> str:
    return _TAG.sub("", text)


def wikipedia_articles(text: str, path: Location) -> str | None:
    """Returns the paragraphs of WikiExtractor's output, in either of its forms, or else None."""
    if text.startswith("<doc id="):
        text = _DOCUMENT_EDGE.sub("", text)
    elif text.startswith('{"id":'):
        lines = enumerate(text.split("\n"), 1)
        text = "\n".join(_article(line, path, number) for number, line in lines if line.strip())
    else:
        return None
    return html.unescape(text).replace("\n", "\n\n") + "\n"


def _article(line: str, path: Location, number: int) -> str:
    try:
        return str(json.loads(line)["text"])
    except (ValueError, KeyError, TypeError, RecursionError):
        raise InputError(
            f"{path}, line {number}, is not an article of WikiExtractor's. Extract it again."
        ) from None

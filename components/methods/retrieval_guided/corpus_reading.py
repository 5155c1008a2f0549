"""A corpus's sentences, from text files or caption files, with the held-out captions kept out."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from components.base.errors import InputError, name_some
from components.base.lazy import lazy_imports
from components.base.progress import note
from components.data.clips import Clip, split_named_in
from components.datasets.formats.msvd_text import MAPPING_FILE, is_msvd_text
from components.datasets.formats.reading import ANNOTATION_SUFFIXES
from components.datasets.reading import read_annotations
from components.io.files import read_text
from components.io.locations import Location
from components.methods.retrieval_guided.config import CorpusConfig, TextForm
from components.methods.retrieval_guided.corpus_markup import (
    is_brown_index,
    is_tagged,
    wikipedia_articles,
    without_tags,
)
from components.text.cleaning import MOST_CAPTION_CHARACTERS, clean_caption
from components.text.tokens import normalise

with lazy_imports():
    import sentencex


MOST_SENTENCES = 2_000_000
MOST_WORDS = 60
_PARAGRAPH_BREAK = re.compile(r"\n\s*\n")
_SENTENCE_END = re.compile(r"""[.!?。！？]["'”’)\]]*$""")
_END_WITHIN_A_LINE = re.compile(r"""\w{3}[.!?]["'”’)]? +["'“‘(]?[A-Z]|[。！？].""")
_SHORTEST_WRAPPED_LINE = 45


class Sentences(NamedTuple):
    texts: list[str]  # each once, lower case and unpunctuated
    owners: dict[str, list[int]]  # for each training clip: which of the texts are its captions


def read_corpus(config: CorpusConfig, clips: Sequence[Clip]) -> Sentences:
    """The clips are the whole dataset's, or none if there is no dataset."""
    by_clip = {c.id: [normalise(text) for text in c.captions] for c in clips if c.split == "train"}
    training = dict.fromkeys(text for texts in by_clip.values() for text in texts)
    held_out = {normalise(text) for c in clips if c.split != "train" for text in c.captions}
    held_out.difference_update(training)  # two annotators may write the same sentence
    found = _read_files(config) if config.files else training
    texts = [text for text in found if text not in held_out and 0 < len(text.split()) <= MOST_WORDS]
    if leaked := len(held_out.intersection(found)):
        note(f"{leaked} sentences are validation or test captions, and stay out of the corpus.")
    if long := sum(len(text.split()) > MOST_WORDS for text in found):
        note(f"{long} sentences have over {MOST_WORDS} words, and stay out of the corpus.")
    if not texts:
        source = name_some([str(path) for path in config.paths()]) or "The training split"
        raise InputError(
            f"{source} holds no sentence for a corpus. Validation and test captions don't count: "
            "name a file of other text."
        )
    numbers = {text: number for number, text in enumerate(texts)}
    owners = {id_: sorted({numbers[t] for t in ts if t in numbers}) for id_, ts in by_clip.items()}
    return Sentences(texts, {id_: found for id_, found in owners.items() if found})


def split_sentences(text: str, form: TextForm) -> Iterator[str]:
    lines = [line for line in text.split("\n") if line.strip()]
    if form == "auto":
        ends = sum(bool(_END_WITHIN_A_LINE.search(line)) for line in lines)
        form = "prose" if 5 * ends >= len(lines) else "lines"
    if form == "lines":
        yield from lines
        return
    for paragraph in _PARAGRAPH_BREAK.split(text):
        for passage in _unwrapped(paragraph):
            yield from sentencex.segment("en", passage)


def _unwrapped(paragraph: str) -> Iterator[str]:
    """A line runs on into the next, unless it ends a sentence or is as short as a heading."""
    lines, passage = [line.strip() for line in paragraph.split("\n")], []
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        passage.append(line)
        full = len(line) >= _SHORTEST_WRAPPED_LINE and not _SENTENCE_END.search(line)
        if not following or not (full or following[0].islower()):
            yield " ".join(passage)
            passage = []


def _read_files(config: CorpusConfig) -> dict[str, None]:
    found: dict[str, None] = {}
    for path in (file for named in config.paths() for file in _files(named)):
        for sentence in _sentences(path, config.form):
            # What is cut here has far too many words, and is counted with those.
            found[normalise(clean_caption(sentence[:MOST_CAPTION_CHARACTERS], str(path)))] = None
            if len(found) > MOST_SENTENCES:
                raise InputError(
                    f"{path} takes the corpus over its limit of {MOST_SENTENCES:,} sentences. "
                    "Use a part of it."
                )
    return found


def _files(path: Location) -> list[Location]:
    if not path.is_dir():
        return [path]
    return sorted(file for file in path.rglob("[!.]*") if _holds_text(file, path))


def _holds_text(file: Location, folder: Location) -> bool:
    """Brown's and WikiExtractor's files have no suffix. Nor has a README, but it has capitals."""
    if not file.suffix:
        is_hidden = "/." in f"/{str(file).removeprefix(f'{folder}/')}"  # as all in `.git` is
        return not (file.name.isupper() or is_hidden) and file.is_file()
    is_index = file.name == MAPPING_FILE or is_brown_index(file)
    return file.suffix.lower() in ANNOTATION_SUFFIXES and not is_index


def _sentences(path: Location, form: TextForm) -> Iterator[str]:
    """A caption file gives the rows that it doesn't itself mark as validation or test."""
    suffix = path.suffix.lower()
    if suffix in ANNOTATION_SUFFIXES and (suffix != ".txt" or is_msvd_text(path.name)):
        rows, named = read_annotations(path, needs=["caption"]).rows, split_named_in(path.stem)
        marked = zip(rows.captions, rows.splits, strict=True)
        yield from (caption for caption, split in marked if (split or named) in (None, "train"))
    else:
        text = read_text(path)
        if is_tagged(text):
            yield from split_sentences(without_tags(text), "lines")
        elif articles := wikipedia_articles(text, path):
            yield from split_sentences(articles, "prose")
        else:
            yield from split_sentences(text, form)

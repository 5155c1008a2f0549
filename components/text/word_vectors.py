"""Reading GloVe and word2vec files, a word at a time."""

import codecs
import gzip
import itertools
import re
import zlib
from collections.abc import Callable, Container, Generator, Iterator
from contextlib import closing
from functools import partial
from io import BufferedIOBase
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from components.base.errors import InputError

MOST_WIDTH = 8192
_MOST_LINE_BYTES = 32 * MOST_WIDTH
_FORMS = "Give GloVe's or word2vec's text, or word2vec's binary named .bin; any may be .gz."
_TEXT_ENTRY = re.compile(rb"\S+( -?\d+\.\d+\S*){2}")

Vector = NDArray[np.float32]
_Entry = tuple[str, Callable[[], Vector]]  # most vectors are never wanted, so they are parsed late


def word_vector_width(path: Path) -> int:
    with closing(_entries(path)) as entries:
        for _, parse in entries:
            return len(parse())
    raise InputError(f"{path} holds no word vectors. {_FORMS}")


def read_word_vectors(
    path: Path, wanted: Container[str] | None = None, most: int | None = None
) -> dict[str, Vector]:
    """Reads the file's first `most`, by lower-case word. The lower-case entry wins, if any."""
    vectors: dict[str, Vector] = {}
    exact = set()
    for word, parse in itertools.islice(_entries(path), most):
        key = word.lower()
        is_better = key not in vectors or (word == key and key not in exact)
        if is_better and (wanted is None or key in wanted):
            vectors[key] = parse()
            exact |= {key} if word == key else set()
    return vectors


def _entries(path: Path) -> Generator[_Entry]:
    name = path.name.lower()
    try:
        with gzip.open(path) if name.endswith(".gz") else path.open("rb") as file:
            binary = name.removesuffix(".gz").endswith(".bin")
            yield from (_binary if binary else _text)(file, path)
    except (EOFError, zlib.error):
        raise InputError(f"{path} is damaged or cut short. Download it again.") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}. Check the path. {_FORMS}") from None


def _header(line: bytes) -> tuple[int, int] | None:
    """word2vec's first line: the count of words, and their width."""
    fields = line.split()
    if len(fields) == 2 and all(field.isdigit() and len(field) < 12 for field in fields):
        return int(fields[0]), int(fields[1])
    return None


def _text(file: BufferedIOBase, path: Path) -> Iterator[_Entry]:
    count, width, seen = 0, 0, 0
    for number, line in enumerate(iter(partial(file.readline, _MOST_LINE_BYTES), b""), 1):
        if len(line) == _MOST_LINE_BYTES:
            raise InputError(f"{path}, line {number}: over {MOST_WIDTH} numbers wide. {_FORMS}")
        if not (line := line.removeprefix(codecs.BOM_UTF8).strip()):
            continue
        if not width and (header := _header(line)):
            count, width = header
            continue
        width, seen = width or len(line.split()) - 1, seen + 1
        first, *rest = line.split(maxsplit=1)
        numbers = b"".join(rest)
        # GloVe 840B has a few words with spaces, such as `. . .`, which no caption's word equals.
        if numbers[:1] not in b"-+0123456789" and len(fields := line.split()) > width + 1:
            first, numbers = b" ".join(fields[:-width]), b" ".join(fields[-width:])
        yield first.decode(errors="replace"), partial(_parsed, numbers, width, path, number)
    if seen < count:
        raise InputError(f"{path} ends after {seen} of its {count} words. Download it again.")


def _parsed(numbers: bytes, width: int, path: Path, line: int) -> Vector:
    try:
        vector = np.array(numbers.split(), np.float32)
    except ValueError:
        vector = np.empty(0, np.float32)
    if not width or len(vector) != width or not np.isfinite(vector).all():
        raise InputError(
            f"{path}, line {line}: expected a word and {width or 'its'} numbers. {_FORMS}"
        )
    return vector


def _binary(file: BufferedIOBase, path: Path) -> Iterator[_Entry]:
    count, width = _header(file.readline(64)) or (0, 0)
    if not 0 < width <= MOST_WIDTH:
        raise InputError(f"{path}, line 1: expected the count of words and their width. {_FORMS}")
    buffer, at, size = file.read(2**22), 0, 4 * width
    if _TEXT_ENTRY.match(buffer):  # its digits would pass for floats
        raise InputError(f"{path} is text, but is named as a binary file. Rename it to .txt.")
    for number in range(1, count + 1):
        if len(buffer) - at < _MOST_LINE_BYTES:
            buffer, at = buffer[at:] + file.read(2**22), 0
        space = buffer.find(b" ", at)
        if space < 0 or space + 1 + size > len(buffer):
            raise InputError(f"{path} ends at word {number} of {count}. Download it again.")
        word, at = buffer[at:space].strip(), space + 1 + size
        yield (
            word.decode(errors="replace"),
            partial(_unpacked, buffer[space + 1 : at], path, number),
        )


def _unpacked(packed: bytes, path: Path, number: int) -> Vector:
    vector = np.frombuffer(packed, "<f4").astype(np.float32)
    if not np.isfinite(vector).all():
        raise InputError(f"{path}, word {number}: holds NaN or infinity. {_FORMS}")
    return vector

"""Every way in which words of a caption can match words of a reference.

The kernels here and in `align` use plain loops: numba takes many seconds to compile NumPy's
sorts and slice assignments. Its cache notices changes to `align.py` only, so touch that file
after editing this one or `formula.py`.
"""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from numba import njit
from numpy.typing import NDArray

from components.hardware.compiled import cached_kernel
from components.metrics.meteor.formula import EXACT, PARAPHRASE, STEM, SYNONYM
from components.metrics.meteor.lexicon import Words
from components.metrics.meteor.tables import Ids, Phrases

Table = NDArray[np.int64]

# A match: where it lies in the reference and the caption, its kind, and its place among equals.
MATCH_COLUMNS = 6
REF_AT, REF_SPAN, AT, SPAN, KIND, _ORDER = range(MATCH_COLUMNS)
# A link leads from a synset or a phrase to a span of the caption. A key's links form a list,
# which starts at heads[key]; row 0 stands for its end.
KEY, _NEXT, _LINK_AT, _LINK_SPAN, _TABLE_ROW = range(5)

kernel = cached_kernel(nogil=True)


def helper[Function: Callable[..., Any]](function: Function) -> Function:
    """Compiles it for kernels only, which is quicker: it can't be called from Python."""
    options: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, njit(error_model="numpy", **options)(function))


# A plain 0 would make numba compile each helper that receives it twice, once for the literal.
ZERO = cast(int, np.int64(0))


@helper
def copy_row(source: Table, row: int, target: Table, to: int) -> None:
    for column in range(source.shape[1]):
        target[to, column] = source[row, column]


@helper
def with_room(table: Table, rows: int) -> Table:
    if rows <= len(table):
        return table
    larger = np.empty((2 * rows, table.shape[1]), np.int64)
    for row in range(len(table)):
        copy_row(table, row, larger, row)
    return larger


@helper
def _child(phrases: Phrases, node: int, word: int) -> int:
    """The phrase with one more word, or 0 if the table has none that starts so."""
    low, end = phrases.first_edge[node], phrases.first_edge[node + 1]
    high = end
    while low < high:
        middle = (low + high) >> 1
        if phrases.edge_word[middle] < word:
            low = middle + 1
        else:
            high = middle
    return int(phrases.edge_child[low]) if low < end and phrases.edge_word[low] == word else 0


@helper
def link_caption(
    caption: Ids, words: Words, phrases: Phrases, heads: Ids, links: Table
) -> tuple[Table, int]:
    """Links all the caption's synsets and paraphrases, so that a reference needs no search."""
    row, first_synset_key = 1, len(phrases.first_edge)
    for at in range(len(caption)):
        start, stop = words.first_synset[caption[at]], words.first_synset[caption[at] + 1]
        links = with_room(links, row + stop - start)
        for number in range(start, stop):
            key = first_synset_key + words.synsets[number]
            links[row, KEY], links[row, _NEXT], links[row, _LINK_AT] = key, heads[key], at
            heads[key], row = row, row + 1
        node = ZERO
        for end in range(at, len(caption)):
            node = _child(phrases, node, words.in_phrases[caption[end]])
            if not node:
                break
            start, stop = phrases.first_link[node], phrases.first_link[node + 1]
            links = with_room(links, row + stop - start)
            for number in range(start, stop):
                key = phrases.link_node[number]
                links[row, KEY], links[row, _NEXT], links[row, _LINK_AT] = key, heads[key], at
                links[row, _LINK_SPAN], links[row, _TABLE_ROW] = (
                    end + 1 - at,
                    phrases.link_row[number],
                )
                heads[key], row = row, row + 1
    return links, row


@helper
def find_matches(
    caption: Ids,
    reference: Ids,
    words: Words,
    phrases: Phrases,
    heads: Ids,
    links: Table,
    matches: Table,
) -> tuple[Table, int]:
    """Lists them as the search must try them: by place in the reference, and then by kind."""
    identical = len(caption) == len(reference)  # and then only exact matches count
    for at in range(len(caption)):
        identical = identical and caption[at] == reference[at]
    count, synonym_of = ZERO, np.zeros(len(caption), np.int64)
    for ref_at in range(len(reference)):
        theirs = reference[ref_at]
        for number in range(words.first_synset[theirs], words.first_synset[theirs + 1]):
            link = heads[len(phrases.first_edge) + words.synsets[number]]
            while link:
                synonym_of[links[link, _LINK_AT]] = ref_at + 1
                link = links[link, _NEXT]
        if count + 2 * len(caption) > len(matches):
            matches = with_room(matches, count + 2 * len(caption))
        for kind in range(EXACT + 1 if identical else SYNONYM + 1):
            for at in range(len(caption)):
                word = caption[at]
                if kind == EXACT:
                    holds = word == theirs
                elif kind == STEM:
                    holds = word != theirs and words.stem[word] == words.stem[theirs]
                else:
                    holds = word != theirs and synonym_of[at] == ref_at + 1
                if holds:
                    _write(matches, count, (ref_at, 1, at, 1, kind, 0))
                    count += 1

        node, first_paraphrase = ZERO, count
        for end in range(ref_at, ref_at if identical else len(reference)):
            node = _child(phrases, node, words.in_phrases[reference[end]])
            if not node:
                break
            link = heads[node]
            while link:
                matches = with_room(matches, count + 1)
                _add_paraphrase(matches, first_paraphrase, count, links[link], ref_at, end + 1)
                count, link = count + 1, links[link, _NEXT]
    return matches, count


@helper
def _write(matches: Table, row: int, match: tuple[int, ...]) -> None:
    for column in range(MATCH_COLUMNS):
        matches[row, column] = match[column]


@helper
def _add_paraphrase(
    matches: Table, first: int, row: int, link: Table, ref_at: int, ref_end: int
) -> None:
    """As the jar does: the reference's phrases are looked up first, then the caption's."""
    at, span, table_row = link[_LINK_AT], link[_LINK_SPAN], link[_TABLE_ROW]
    if table_row & 1:
        order = 1 << 60 | at << 40 | span << 32 | table_row
    else:
        order = (ref_end - ref_at) << 48 | table_row << 20 | at
    while row > first and matches[row - 1, _ORDER] > order:
        copy_row(matches, row - 1, matches, row)
        row -= 1
    _write(matches, row, (ref_at, ref_end - ref_at, at, span, PARAPHRASE, order))

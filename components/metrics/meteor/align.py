"""Aligning a caption with its references, by a beam search among the possible matches.

The search gives the reference implementation's results, including where those depart from the
paper; such places are marked "as the jar does".
"""

import numpy as np
from numpy.typing import NDArray

from components.metrics.meteor import formula
from components.metrics.meteor.lexicon import Sentences, Words
from components.metrics.meteor.matches import (
    AT,
    KEY,
    KIND,
    MATCH_COLUMNS,
    REF_AT,
    REF_SPAN,
    SPAN,
    ZERO,
    Table,
    copy_row,
    find_matches,
    helper,
    kernel,
    link_caption,
    with_room,
)
from components.metrics.meteor.tables import Ids, Phrases

_BEAM = 40
# A partial alignment, followed by one bit for each word of the caption that it has used.
_COVERED, _CHUNKS, _DISTANCE, _END, _NEXT, _TRAIL, _USED = range(7)

_meteor = helper(formula.meteor)


@kernel
def align_clips(
    captions: Sentences,
    references: Sentences,
    first_reference: Ids,
    words: Words,
    phrases: Phrases,
    heads: Ids,
    clips: int,
) -> NDArray[np.float64]:
    """Finds the statistics of the first `clips` captions, each against its best reference.

    `heads` must hold a zero for each phrase, and then for each synset.
    """
    links, matches = np.empty((1, 5), np.int64), np.empty((1, MATCH_COLUMNS), np.int64)
    statistics, out = np.empty(formula.STATISTICS), np.empty((clips, formula.STATISTICS))
    for clip in range(clips):
        caption = captions.words[captions.first_word[clip] : captions.first_word[clip + 1]]
        links, linked = link_caption(caption, words, phrases, heads, links)
        best = -1.0
        for number in range(first_reference[clip], first_reference[clip + 1]):
            start, end = references.first_word[number], references.first_word[number + 1]
            reference = references.words[start:end]
            matches, count = find_matches(caption, reference, words, phrases, heads, links, matches)
            # No alignment scores more than all the matches together, in one chunk.
            _measure(caption, reference, words, matches[:count], ZERO + 1, statistics)
            if _meteor(statistics) <= best:
                continue
            chosen, chunks = _search(len(caption), len(reference), matches[:count])
            _measure(caption, reference, words, chosen, chunks, statistics)
            if _meteor(statistics) > best:
                best = _meteor(statistics)
                for column in range(formula.STATISTICS):
                    out[clip, column] = statistics[column]
        for link in range(1, linked):
            heads[links[link, KEY]] = 0
    return out


@helper
def _measure(
    caption: Ids,
    reference: Ids,
    words: Words,
    matches: Table,
    chunks: int,
    out: NDArray[np.float64],
) -> None:
    """Where matches overlap, a word counts once, at its highest weight."""
    weights = np.zeros(len(caption) + len(reference))
    for number in range(len(matches)):
        for start, span in _spans(matches, number, len(caption)):
            for at in range(start, start + span):
                weights[at] = max(weights[at], formula.WEIGHTS[matches[number, KIND]])
    for column in range(formula.STATISTICS):
        out[column] = 0
    for at in range(len(weights)):
        side = int(at >= len(caption))
        word = reference[at - len(caption)] if side else caption[at]
        worth = 1 - formula.DELTA if words.is_function[word] else formula.DELTA
        out[formula.LENGTH + side] += worth
        out[formula.MATCHED + side] += worth * weights[at]
        out[formula.MATCHED_WORDS] += weights[at] > 0
    is_whole = chunks == 1 and out[formula.MATCHED_WORDS] == len(weights)
    out[formula.CHUNKS] = 0 if is_whole else chunks


@helper
def _spans(matches: Table, number: int, length: int) -> tuple[tuple[int, int], ...]:
    """A match's (start, length) on each side, with the reference laid after the caption."""
    place = matches[number, AT], matches[number, SPAN]
    return place, (length + matches[number, REF_AT], matches[number, REF_SPAN])


@helper
def _unrivalled(matches: Table, length: int, ref_length: int) -> Table:
    """For each match, 1 if no other wants any of its words."""
    wanted, alone = np.zeros(length + ref_length, np.int64), np.zeros(len(matches), np.int64)
    for number in range(len(matches)):
        for start, span in _spans(matches, number, length):
            for at in range(start, start + span):
                wanted[at] += 1
    for number in range(len(matches)):
        alone[number] = 1
        for start, span in _spans(matches, number, length):
            for at in range(start, start + span):
                alone[number] &= wanted[at] == 1
    return alone


@helper
def _search(length: int, ref_length: int, matches: Table) -> tuple[Table, int]:
    """The matches of the best alignment, and its number of chunks."""
    unrivalled = _unrivalled(matches, length, ref_length)
    shape = _BEAM + 1, _USED + length // 64 + 1
    beam, ahead = np.empty(shape, np.int64), np.empty(shape, np.int64)
    for column in range(shape[1]):
        beam[0, column] = 0
    trail = np.empty((4 * _BEAM, 2), np.int64)  # (match, the entry before it); 0 is the start
    size, last, entries = ZERO + 1, 0, 1
    for ref_at in range(ref_length + 1):  # the extra step closes the last chunk
        first, filled = last, ZERO
        while last < len(matches) and matches[last, REF_AT] == ref_at:
            last += 1
        forced = last > first and unrivalled[first] == 1
        for path in range(size):
            is_free = ref_at >= beam[path, _NEXT]  # not inside a phrase that it has matched
            for number in range(first, last if is_free else first):
                copy_row(beam, path, ahead, filled)
                if not _extend(ahead, filled, matches, number):
                    continue
                # As the jar does: the distance goes to the path's later extensions instead.
                if forced:
                    ahead[filled, _DISTANCE] += abs(ref_at - matches[number, AT])
                else:
                    beam[path, _DISTANCE] += abs(ref_at - matches[number, AT])
                if filled < _BEAM or _beats(ahead, filled):
                    trail = with_room(trail, entries + 1)
                    trail[entries, 0], trail[entries, 1] = number, beam[path, _TRAIL]
                    ahead[filled, _TRAIL], entries = entries, entries + 1
                    filled = _ranked(ahead, filled)
            if not forced:
                copy_row(beam, path, ahead, filled)
                if is_free:
                    _close_chunk(ahead, filled)
                filled = _ranked(ahead, filled)
        beam, ahead, size = ahead, beam, filled

    chosen, count, entry = np.empty((length, MATCH_COLUMNS), np.int64), ZERO, beam[0, _TRAIL]
    while entry:
        copy_row(matches, trail[entry, 0], chosen, count)
        count, entry = count + 1, trail[entry, 1]
    return chosen[:count], beam[0, _CHUNKS]


@helper
def _extend(beam: Table, path: int, matches: Table, number: int) -> bool:
    """False if the path has used one of the match's words already."""
    start, span, ref_span = matches[number, AT], matches[number, SPAN], matches[number, REF_SPAN]
    for at in range(start, start + span):
        if beam[path, _USED + (at >> 6)] >> (at & 63) & 1:
            return False
        beam[path, _USED + (at >> 6)] |= 1 << (at & 63)
    # As the jar does: an inexact match covers half its words, rounded down on each side.
    is_exact = matches[number, KIND] == formula.EXACT
    beam[path, _COVERED] += 2 if is_exact else span // 2 + ref_span // 2
    if beam[path, _END] != start:
        _close_chunk(beam, path)
    beam[path, _END], beam[path, _NEXT] = start + span, matches[number, REF_AT] + ref_span
    return True


@helper
def _close_chunk(beam: Table, path: int) -> None:
    beam[path, _CHUNKS] += beam[path, _END] > 0
    beam[path, _END] = 0


@helper
def _beats(beam: Table, path: int) -> bool:
    """The path above it: by more words covered, then fewer chunks, then less distance."""
    for column in range(_DISTANCE + 1):
        if beam[path, column] != beam[path - 1, column]:
            return bool((beam[path, column] > beam[path - 1, column]) == (column == _COVERED))
    return False


@helper
def _ranked(beam: Table, size: int) -> int:
    """Moves beam[size] up to its place, behind its equals. Returns the beam's new size."""
    at = size
    while at and _beats(beam, at):
        for column in range(beam.shape[1]):
            beam[at, column], beam[at - 1, column] = beam[at - 1, column], beam[at, column]
        at -= 1
    return min(size + 1, _BEAM)

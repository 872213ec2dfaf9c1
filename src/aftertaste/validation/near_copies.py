"""Texts that are copies of each other, or would be but for a cut, an added line or an edit.

Each text gets a few keys that most such changes leave alone, and a Bloom filter of its word pairs.
Sorting by a key brings candidates together (the sorted-neighbourhood method), and the filters tell
whether nearly all of the shorter text is in the longer.
"""

from collections.abc import Iterator
from zlib import crc32

import numpy as np
import polars as pl

from aftertaste._core.arrays import Ints, Mask
from aftertaste._core.hashing import HASH_MULTIPLIER
from aftertaste._core.jit import inline, kernel
from aftertaste.parallel import Shards
from aftertaste.parallel.threads import prefetch
from aftertaste.text.characters import are_punctuation, initials
from aftertaste.text.tokens import Corpus, Tokens
from aftertaste.validation.disjoint_sets import join_equal, root, roots, singletons

LONG_TEXT = 10
"""Tokens. Different people do write the same short text, such as "Great beer!"."""

U = np.uint64
_HEAD, _TAIL, _EARLY_SHINGLE, _ANY_SHINGLE = _KEYS = range(4)
_FILTER_WORDS = 4
"""Of 64 bits each."""
_READ_WORDS = 128
"""The rest of a longer text would only fill its filter up."""
_EARLY_WORDS, _SHINGLE_WORDS, _END_WORDS, _MIN_WORDS = 32, 6, 16, 7
_NEIGHBOURS = 8
_CHANGED_PAIRS, _CHANGED_SHARE = 2.5, 0.06
"""The word pairs of the shorter text that the longer may lack: one edit's, and this share more."""
_CUT_PAIRS = 12
"""The least that must be left of a text that was cut. Strangers do share one plain sentence."""


def copy_groups(corpus: Corpus) -> Ints:
    """For each row, the first row among the exact and near copies of its text.

    A short text is in a group of its own. A group holds any number of exact copies, but only so
    many different texts that reviews written to a template cannot chain into a large part of the
    file.

    Parameters
    ----------
    corpus : Corpus

    Returns
    -------
    array of int
    """
    first, is_long = singletons(len(corpus)), corpus.lengths >= LONG_TEXT
    if not is_long.any():
        return first
    join_equal(first, corpus.digests, np.flatnonzero(is_long))
    is_distinct = is_long & (first == singletons(len(corpus)))
    sketches = _sketches(corpus)
    filters = _joined(sketches.gather(_filters), len(corpus), _FILTER_WORDS)
    sizes, most = np.ones(len(corpus), np.uint8), int(np.clip(len(corpus) // 50, 4, 64))
    for in_order, prefixes in prefetch(_sorted_by(sketches, k, is_distinct) for k in _KEYS):
        _join_similar(first, sizes, most, in_order, prefixes, filters)
    return roots(first)


def end_hashes(corpus: Corpus) -> list[Ints]:
    """Hashes of each text's first 16 words and of its last 16, or 0 for a text of a few words.

    They depend on spelling alone, so they can be saved and compared with another corpus's.
    """
    sketches = _sketches(corpus)
    return [_joined(sketches.gather(_keys, kind), len(corpus)) for kind in (_HEAD, _TAIL)]


def _sketches(corpus: Corpus) -> Shards[tuple[Ints, Ints]]:
    hashes = np.fromiter(map(crc32, map(str.encode, corpus.words)), U, len(corpus.words)) + U(1)
    hashes[are_punctuation(initials(corpus.words))] = 0
    return corpus.shards.map(_sketch_shard, hashes)


def _sketch_shard(tokens: Tokens, word_hashes: Ints) -> tuple[Ints, Ints]:
    rows = len(tokens.offsets) - 1
    keys, filters = np.zeros((len(_KEYS), rows), U), np.zeros((rows, _FILTER_WORDS), U)
    _sketch(tokens.ids, tokens.offsets, word_hashes, np.empty(_READ_WORDS, U), keys, filters)
    return keys, filters


def _sorted_by(sketches: Shards[tuple[Ints, Ints]], kind: int, chosen: Mask) -> tuple[Ints, Ints]:
    """The chosen rows in the order of one key, and the part of it that candidates must share."""
    keys = _joined(sketches.gather(_keys, kind), len(chosen))
    rows = singletons(len(chosen))[chosen & (keys != 0)]
    keys = keys[rows]
    order = pl.Series(keys).arg_sort().to_numpy()  # Stable, and several times quicker than NumPy.
    keys >>= U(40)
    return rows[order], keys.astype(np.uint32)[order]


def _joined(pieces: Iterator[Ints], *shape: int) -> Ints:
    """As `np.concatenate`, without holding every piece beside the whole."""
    whole, start = np.empty(shape, U), 0
    for piece in pieces:
        whole[start : (start := start + len(piece))] = piece
    return whole


def _keys(sketch: tuple[Ints, Ints], kind: int) -> Ints:
    return np.asarray(sketch[0][kind])


def _filters(sketch: tuple[Ints, Ints]) -> Ints:
    return sketch[1]


@inline
def _mix(digest: U, word: U) -> U:
    return (digest ^ digest >> U(29) ^ word) * HASH_MULTIPLIER


@inline
def _read(ids: Ints, start: int, stop: int, step: int, hashes: Ints, most: int, words: Ints) -> int:
    """Put the hashes of up to `most` words in `words`, and return how many there are."""
    count = 0
    for at in range(start, stop, step):
        words[count] = hashes[ids[at]]
        count += words[count] != 0
        if count == most:
            break
    return count


@inline
def _end_key(words: Ints, count: int) -> U:
    """Hashes of the first 5, 9 and 16 words, so that a longer shared start sorts closer."""
    digest = key = U(0)
    for at in range(min(count, _END_WORDS)):
        digest = _mix(digest, words[at])
        if at == 4:
            key = digest >> U(40) << U(40)
        elif at == 8:
            key |= digest >> U(44) << U(20)
    return key | digest >> U(44)


@kernel
def _sketch(
    ids: Ints, offsets: Ints, word_hashes: Ints, words: Ints, keys: Ints, filters: Ints
) -> None:
    for row in range(len(offsets) - 1):
        start, stop = offsets[row], offsets[row + 1]
        count = _read(ids, start, stop, 1, word_hashes, _READ_WORDS, words)
        if count < _MIN_WORDS:
            continue
        keys[_HEAD, row] = _end_key(words, count)
        least, shingle = ~U(0), words[0]
        for at in range(1, count):
            bit = _mix(words[at - 1] * HASH_MULTIPLIER, words[at]) >> U(56)
            filters[row, bit >> U(6)] |= U(1) << (bit & U(63))
            # Each word is shifted out of the rolling hash after a shingle's length.
            shingle = (shingle << U(64 // _SHINGLE_WORDS + 1)) + words[at]
            if at >= _SHINGLE_WORDS - 1:
                least = min(least, _mix(shingle, U(0)))
            if at < _EARLY_WORDS:
                keys[_EARLY_SHINGLE, row] = _mix(least, U(0))
        keys[_ANY_SHINGLE, row] = _mix(least, U(0))
        count = _read(ids, stop - 1, start - 1, -1, word_hashes, _END_WORDS, words)
        keys[_TAIL, row] = _end_key(words, count)


@inline
def _bits(word: U) -> int:
    count = 0
    while word:
        word &= word - U(1)
        count += 1
    return count


@inline
def _are_similar(filters: Ints, one: int, other: int) -> bool:
    first = second = both = 0
    for word in range(_FILTER_WORDS):
        first += _bits(filters[one, word])
        second += _bits(filters[other, word])
        both += _bits(filters[one, word] & filters[other, word])
    shorter, longer = min(first, second), max(first, second)
    # A pair that the longer text lacks still finds its bit set, as often as the filter is full.
    missing = (shorter - both) / (1 - longer / (64 * _FILTER_WORDS + 1))
    allowed = _CHANGED_PAIRS + _CHANGED_SHARE * shorter
    is_contained = shorter - both <= _CHANGED_PAIRS or missing <= allowed
    return is_contained and both >= min(_CUT_PAIRS, longer - 2 * _CHANGED_PAIRS)


@kernel
def _join_similar(
    parents: Ints, sizes: Ints, most: int, in_order: Ints, prefixes: Ints, filters: Ints
) -> None:
    """Join similar rows that lie close `in_order`, into sets of at most `most` different texts."""
    for at in range(1, len(in_order)):
        row = in_order[at]
        for before in range(at - 1, max(at - _NEIGHBOURS, 0) - 1, -1):
            if prefixes[at] != prefixes[before]:
                break
            neighbour = in_order[before]
            if _are_similar(filters, row, neighbour):
                one, other = root(parents, row), root(parents, neighbour)
                size = sizes[one] + sizes[other]
                if one != other and size <= most:
                    parents[max(one, other)], sizes[min(one, other)] = min(one, other), size

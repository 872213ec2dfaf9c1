"""The compiled loop that cuts UTF-8 bytes into tokens."""

import numpy as np

from aftertaste._core.arrays import Ints
from aftertaste._core.hashing import HASH_MULTIPLIER
from aftertaste._core.jit import inline, kernel
from aftertaste.text.characters import (
    APOSTROPHE,
    DIGIT,
    INVISIBLE,
    LETTER,
    PUNCTUATION,
    SYMBOL,
    UNSPACED,
)

# Positions are unsigned throughout, which spares every index a test for being negative.
U = np.uint64
ONE = U(1)
_SEED = U(0xCBF29CE484222325)
_NUMBER_JOINERS = (ord("."), ord(","), ord("/"))
_ASCII_WORD = np.array([ord(c.lower()) * c.isalnum() for c in map(chr, range(128))] + [0] * 128, U)


@inline
def _decode(data: Ints, at: U, classes: Ints) -> tuple[int, U]:
    """The class of the character at `at`, and where the next one starts."""
    lead = U(data[at])
    if lead < 0x80:
        return classes[lead], at + ONE
    length = U(2 if lead < 0xE0 else 3 if lead < 0xF0 else 4)
    point = lead & (U(0x7F) >> length)
    for follower in range(at + ONE, at + length):
        point = point << U(6) | U(data[follower] & 0x3F)
    return classes[min(point, U(len(classes) - 1))], at + length


@inline
def _mix(digest: U, data: Ints, start: U, stop: U) -> U:
    for at in range(start, stop):
        digest = (digest ^ U(data[at])) * HASH_MULTIPLIER
    return digest


@inline
def _scan_word(data: Ints, at: U, end: U, classes: Ints) -> tuple[U, U]:
    """Where the word at `at` stops, and its hash. "don't", "4.5" and "8/10" are one word each."""
    digest = _SEED
    while True:
        while at < end and _ASCII_WORD[data[at]]:
            digest = (digest ^ _ASCII_WORD[data[at]]) * HASH_MULTIPLIER
            at += ONE
        if at == end or data[at] == 32:
            return at, digest
        kind, after = _decode(data, at, classes)
        if kind > DIGIT:
            if after == end:
                return at, digest
            following = _decode(data, after, classes)[0]
            in_word = (kind == APOSTROPHE or kind == INVISIBLE) and following == LETTER  # noqa: SIM109
            joins = following == DIGIT and data[at] in _NUMBER_JOINERS
            if not (in_word or (joins and 48 <= data[at - ONE] <= 57)):
                return at, digest
        digest = _mix(digest, data, at, after)
        at = after


@inline
def _scan_token(data: Ints, at: U, end: U, classes: Ints) -> tuple[U, U, U]:
    """The end and hash of the token at `at`, and where to go on. With no token, the end is `at`."""
    kind, after = _decode(data, at, classes)
    if kind <= DIGIT:
        stop, digest = _scan_word(data, at, end, classes)
        return stop, digest, stop
    stop = resume = after
    if kind == UNSPACED:
        # Overlapping pairs: the next starts at this pair's second character, unless the run ends.
        if after < end and _decode(data, after, classes)[0] == UNSPACED:
            stop = _decode(data, after, classes)[1]
            if stop == end or _decode(data, stop, classes)[0] != UNSPACED:
                resume = stop
    elif kind == PUNCTUATION:
        while resume < end and data[resume] == data[at] and data[at] < 0x80:
            resume += ONE
    elif kind != SYMBOL:
        return at, _SEED, after
    return stop, _mix(_SEED, data, at, stop), resume


@kernel
def scan(
    data: Ints,
    bounds: Ints,
    classes: Ints,
    slots: Ints,
    distinct: Ints,
    ids: Ints,
    offsets: Ints,
    digests: Ints,
    spans: Ints,
) -> int:
    """Number the tokens of the texts `data[bounds[i]:bounds[i + 1]]`, in order of first use.

    Fills `ids`, their row `offsets`, a digest of each row's words, the hash and byte span of each
    `distinct` token and, unless it is empty, the byte span of every token. `slots` is a zeroed hash
    table whose size is a power of two. Returns how many are distinct, or -1 if they do not fit.
    """
    mask, count, found = U(len(slots) - 1), U(0), U(0)
    for row in range(len(bounds) - 1):
        at, end, row_digest = U(bounds[row]), U(bounds[row + 1]), _SEED
        while at < end:
            if data[at] == 32:
                at += ONE
                continue
            stop, digest, resume = _scan_token(data, at, end, classes)
            if stop > at:
                slot = digest >> U(36) & mask
                while slots[slot] and distinct[slots[slot] - ONE, 0] != digest:
                    slot = (slot + ONE) & mask
                if not slots[slot]:
                    if found == U(len(distinct)):
                        return -1
                    distinct[found, 0], distinct[found, 1], distinct[found, 2] = digest, at, stop
                    found += ONE
                    slots[slot] = found
                ids[count] = slots[slot] - ONE
                if len(spans):
                    spans[count, 0], spans[count, 1] = at, stop
                count += ONE
                if classes[data[at]] != PUNCTUATION:
                    row_digest = (row_digest ^ row_digest >> U(29) ^ digest) * HASH_MULTIPLIER
            at = resume
        offsets[row + 1], digests[row] = count, row_digest
    return np.int64(found)  # type: ignore[return-value]


@kernel
def join_spans(data: Ints, distinct: Ints, out: Ints) -> None:
    """Copy each distinct token to `out`, followed by a space."""
    written = 0
    for token in range(len(distinct)):
        for at in range(distinct[token, 1], distinct[token, 2]):
            out[written] = data[at]
            written += 1
        out[written] = 32
        written += 1

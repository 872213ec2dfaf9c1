"""Counting the terms of one shard, and summing counts across shards.

A term is a run of up to three words. Its key packs their vocabulary ids, plus one, into 21 bits
each, so that a key spells its term and is never zero.
"""

from typing import NamedTuple

import numpy as np

from aftertaste._core.arrays import Array, Floats, Ints
from aftertaste._core.hashing import HASH_MULTIPLIER
from aftertaste._core.jit import inline, kernel
from aftertaste.text.tokens import Tokens

U = np.uint64
WORD_BITS = 21
MAX_WORDS = (1 << WORD_BITS) - 1
BREAK = -1
"""In a word map: a word that is in no term, and that no term spans."""

_NEW_TERMS_A_TOKEN = (0.1, 0.45, 0.8)
_MAX_COUNT = np.iinfo(np.uint16).max


class Counts(NamedTuple):
    """How often each term occurs in each row of a shard."""

    offsets: Ints
    terms: Ints
    counts: Ints
    keys: Ints
    rows_with: Ints


@inline
def _probe(slots: Ints, keys: Ints, key: U) -> U:
    """The slot that holds one more than the position of `key`, or the empty slot where it would."""
    mask = U(len(slots) - 1)
    slot = key * HASH_MULTIPLIER >> U(32) & mask
    while slots[slot] and keys[slots[slot] - U(1)] != key:
        slot = (slot + U(1)) & mask
    return slot


def _empty_slots(capacity: int) -> Ints:
    return np.zeros(2 << capacity.bit_length(), np.uint32)


def count_terms(tokens: Tokens, word_map: Ints, shortest: int, longest: int) -> Counts:
    """Every term of a shard, numbered in order of first use."""
    most = len(tokens.ids) * (longest - shortest + 1)
    # Most short terms repeat an earlier one. A table sized for that stays in cache.
    usual = int(len(tokens.ids) * sum(_NEW_TERMS_A_TOKEN[shortest - 1 : longest]))
    capacity, found = min(most, max(usual, 1 << 16)), -1
    while found < 0:
        out = _blank(tokens, most, np.empty(capacity, U), np.zeros(capacity, np.uint32))
        slots, latest = _empty_slots(capacity), np.zeros(capacity, np.uint32)
        found = _count(tokens.ids, tokens.offsets, word_map, shortest, longest, slots, latest, out)
        capacity = min(most, capacity * 2)
    used = out.offsets[-1]
    per_entry = out.terms[:used].copy(), out.counts[:used].copy()
    return Counts(out.offsets, *per_entry, out.keys[:found].copy(), out.rows_with[:found].copy())


def _blank(tokens: Tokens, entries: int, keys: Ints, rows_with: Ints) -> Counts:
    per_entry = np.empty(entries, np.uint32), np.empty(entries, np.uint16)
    return Counts(np.zeros(len(tokens.offsets), U), *per_entry, keys, rows_with)


@kernel
def _count(
    ids: Ints,
    offsets: Ints,
    word_map: Ints,
    shortest: int,
    longest: int,
    slots: Ints,
    latest: Ints,
    out: Counts,
) -> int:
    """Fill `out`, and return the number of distinct terms, or -1 if they do not fit.

    `latest` is one past each term's newest entry, which tells a repeat within the row. With no
    room for `rows_with`, the table is a finished vocabulary, and other terms are passed over.
    """
    row_offsets, terms, counts, keys, rows_with = out
    found, written, learning = 0, U(0), len(rows_with) > 0
    for row in range(len(offsets) - 1):
        row_start, recent, run = written, U(0), 0
        for at in range(U(offsets[row]), U(offsets[row + 1])):
            word = word_map[ids[at]]
            if word == BREAK:
                run = 0
                continue
            recent = recent << U(WORD_BITS) | U(word + 1)
            run = min(run + 1, longest)
            for length in range(shortest, run + 1):
                key = recent & (U(1) << U(length * WORD_BITS)) - U(1)
                slot = _probe(slots, keys, key)
                if not slots[slot]:
                    if not learning:
                        break  # Any longer term that ends here is rarer still.
                    if found == len(keys):
                        return -1
                    keys[found] = key
                    found += 1
                    slots[slot] = found
                term = slots[slot] - U(1)
                if latest[term] > row_start:
                    counts[latest[term] - U(1)] += counts[latest[term] - U(1)] < _MAX_COUNT
                else:
                    terms[written], counts[written] = term, 1
                    written += U(1)
                    latest[term] = written
                    if learning:
                        rows_with[term] += 1
        row_offsets[row + 1] = written
    return found


class KeyTable:
    """A set of term keys, numbered in order of arrival, with a sum for each."""

    def __init__(self) -> None:
        self._size = 0
        self._reserve(0)

    @property
    def keys(self) -> Ints:
        return self._keys[: self._size]

    @property
    def sums(self) -> Ints:
        return self._sums[: self._size]

    def add(self, keys: Ints, counts: Ints) -> None:
        if self._size + len(keys) > len(self._keys):
            old_keys, old_sums = self.keys, self.sums
            self._reserve(3 * self._size + len(keys))
            self._size = _add(self._slots, self._keys, self._sums, 0, old_keys, old_sums)
        self._size = _add(self._slots, self._keys, self._sums, self._size, keys, counts)

    def find(self, keys: Ints) -> Ints:
        """Each key's number, or -1."""
        positions = np.empty(len(keys), np.int32)
        _find(self._slots, self._keys, keys, positions)
        return positions

    def count(self, tokens: Tokens, word_map: Ints, shortest: int, longest: int) -> Counts:
        """A shard's counts of these terms alone, under this table's numbers."""
        most = len(tokens.ids) * (longest - shortest + 1)
        out, latest = (
            _blank(tokens, most, self._keys, self._sums[:0]),
            np.zeros(self._size, np.uint32),
        )
        _count(tokens.ids, tokens.offsets, word_map, shortest, longest, self._slots, latest, out)
        return out

    def _reserve(self, capacity: int) -> None:
        self._slots = _empty_slots(capacity)
        self._keys: Ints = np.empty(capacity, U)
        self._sums: Ints = np.zeros(capacity, np.uint32)


@kernel
def _add(slots: Ints, keys: Ints, sums: Ints, size: int, new_keys: Ints, counts: Ints) -> int:
    for at in range(len(new_keys)):
        slot = _probe(slots, keys, new_keys[at])
        if not slots[slot]:
            keys[size] = new_keys[at]
            size += 1
            slots[slot] = size
        sums[slots[slot] - U(1)] += counts[at]
    return size


@kernel
def _find(slots: Ints, keys: Ints, wanted: Ints, out: Ints) -> None:
    for at in range(len(wanted)):
        out[at] = np.int64(slots[_probe(slots, keys, wanted[at])]) - 1


@kernel
def weigh(
    counted: Counts,
    column_of_term: Ints,
    term_scales: Floats,
    count_values: Floats,
    unit_rows: bool,
    out: tuple[Array, Array, Array],
) -> None:
    """Write the rows of a count matrix as `count_values[count] * term_scales[term]`."""
    offsets, columns, values = out
    written = U(0)
    for row in range(len(offsets) - 1):
        row_start, squares = written, np.float32(0)
        for at in range(counted.offsets[row], counted.offsets[row + 1]):
            term = counted.terms[at]
            value = count_values[counted.counts[at]] * term_scales[term]
            # Writing always, and moving on only for a known term, avoids an unpredictable branch.
            columns[written], values[written] = column_of_term[term], value
            written += U(column_of_term[term] >= 0)
            squares += value * value
        if unit_rows:
            scale = np.float32(1) / np.sqrt(squares)
            for at in range(row_start, written):
                values[at] *= scale
        offsets[row + 1] = written

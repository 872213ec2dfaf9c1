"""Count, for each item and descriptor, the reviewers who use it, praise it and fault it."""

from typing import NamedTuple

import numpy as np

from aftertaste._core.arrays import Floats, Ints, Mask
from aftertaste.features.dataset import Dataset
from aftertaste.learners.collaborative.ordering import stable_order
from aftertaste.recommend.flavour.descriptors import (
    FLAVOURS,
    MAX_DESCRIPTORS,
    OFF_FLAVOURS,
    QUALITIES,
    Descriptors,
    base_form,
)
from aftertaste.recommend.names.drink_words import word_set
from aftertaste.text.clauses import clause_roles, split_clauses
from aftertaste.text.sentiment import negated_tokens, negation_roles, token_valences, word_valences
from aftertaste.text.tokens import Corpus, Tokens

MAX_REVIEWS_AN_ITEM = 250
"""Enough to know a share within a few points, and a count fits in a byte."""
_MIN_REVIEWS_AN_ITEM, _MAX_REVIEWS = 10, 300_000
_CLEAR_VALENCE = 0.5
_BITS = MAX_DESCRIPTORS.bit_length()
_BLOCK = 1 << 20
"""Entries to work on at once. A large catalog has tens of millions."""
_NEUTRAL, _PRAISED, _FAULTED = range(3)
# "Chocolate brown" and "hazy orange" are colours.
_AFTER_COLOUR = word_set("""
    color colour colored coloured hue hued head body brown amber gold golden yellow red black tint
    highlights foam
""")
_BEFORE_COLOUR = word_set("""
    hazy cloudy murky clear golden amber yellow reddish copper pale
""")


class DescriptorCounts(NamedTuple):
    """An entry for each item and descriptor that occur together, sorted by both."""

    items: Ints
    descriptors: Ints
    counts: Ints
    praise: Ints
    faults: Ints

    def totals(self, counts: Ints, size: int = 0) -> Floats:
        """The sum of `counts`, which has one for each entry, for at least `size` descriptors."""
        totals = np.zeros(max(size, int(self.descriptors.max(initial=0)) + 1))
        for start in range(0, len(counts), _BLOCK):
            block = slice(start, start + _BLOCK)
            totals += np.bincount(self.descriptors[block], counts[block], len(totals))
        return totals


class _WordTables(NamedTuple):
    descriptors: Ints
    clause_roles: Ints
    negation_roles: Ints
    valences: Floats
    is_unjudged: Mask
    """Words that are not themselves praised or faulted, such as "bad"."""
    is_after_colour: Mask
    is_before_colour: Mask


def rows_to_read(features: Dataset, items: Ints) -> Mask:
    """One review of an item by each user, and a random sample where there are very many."""
    users = features.labels("user").codes
    (rows,) = np.nonzero((items >= 0) & features.notnull("text"))
    rows = rows[stable_order(items[rows])]
    rows = rows[stable_order(np.where(users < 0, np.iinfo(np.int32).max, users)[rows])]
    is_last = (np.diff(users[rows], append=-1) != 0) | (np.diff(items[rows], append=-1) != 0)
    rows = np.random.default_rng(0).permutation(rows[is_last | (users[rows] < 0)])
    rows = rows[stable_order(items[rows])]
    counts = np.bincount(items[rows])
    ranks = np.arange(len(rows)) - np.repeat(np.cumsum(counts) - counts, counts)
    affordable = np.searchsorted(np.cumsum(np.bincount(ranks)), _MAX_REVIEWS, side="right")
    chosen = np.zeros(len(items), bool)
    chosen[rows[ranks < np.clip(affordable, _MIN_REVIEWS_AN_ITEM, MAX_REVIEWS_AN_ITEM)]] = True
    return chosen


def count_mentions(corpus: Corpus, items: Ints, descriptors: Descriptors) -> DescriptorCounts:
    """`items` holds each row's item, or -1 for a row that is not to be read."""
    words = corpus.words
    valences = np.zeros(len(words), np.float32)
    (repeated,) = np.nonzero(corpus.word_counts > 1)
    valences[repeated] = word_valences([words[at] for at in repeated.tolist()])
    # In general English "sour" and "bitter" blame, and "sweet" praises. Here they only describe.
    bases = [base_form(label) for label in descriptors.labels]
    is_flavour, is_off = (
        np.array([*(b in s for b in bases), False]) for s in (FLAVOURS, OFF_FLAVOURS)
    )
    valences[is_flavour[descriptors.of_words]] = 0
    is_unjudged = np.abs(valences) >= _CLEAR_VALENCE
    if descriptors.is_tasting:
        is_judged = np.array([*(b in FLAVOURS or b in QUALITIES for b in bases), False])
        is_unjudged = ~is_judged[descriptors.of_words]
    valences[is_off[descriptors.of_words]] = -1
    tables = _WordTables(
        descriptors.of_words,
        clause_roles(words),
        negation_roles(words),
        valences,
        is_unjudged,
        *(np.fromiter(map(s.__contains__, words), bool) for s in (_AFTER_COLOUR, _BEFORE_COLOUR)),
    )
    key_type = np.min_scalar_type(int(items.max(initial=0)) + 1 << _BITS + 2)
    found = corpus.shards.gather(_mentions, corpus.colocate(items), tables)
    keys = np.concatenate([each.astype(key_type) for each in found])
    keys.sort()
    return _counted(keys)


def _counted(keys: Ints) -> DescriptorCounts:
    """From sorted keys, block by block. A block ends with an item, and so splits no entry."""
    types = np.int32, np.uint16, np.uint8, np.uint8, np.uint8
    columns: list[Ints] = [np.empty(len(keys), each) for each in types]
    size = 0
    for block in np.split(keys, keys.searchsorted(keys[_BLOCK::_BLOCK] >> _BITS + 2 << _BITS + 2)):
        counted = _count_block(block.astype(np.int64))
        for column, values in zip(columns, counted, strict=True):
            column[size : size + len(values)] = values
        size += len(counted.items)
    return DescriptorCounts(*(column[:size] for column in columns))


def _count_block(keys: Ints) -> DescriptorCounts:
    (starts,) = np.nonzero(np.diff(keys >> 2, prepend=-1))
    pairs, opinions = keys[starts] >> 2, keys.astype(np.uint8) & 3
    praise, faults = (
        np.add.reduceat(opinions == k, starts, dtype=np.uint8) for k in (_PRAISED, _FAULTED)
    )
    counts = np.diff(starts, append=len(keys))
    return DescriptorCounts(pairs >> _BITS, pairs & (1 << _BITS) - 1, counts, praise, faults)


def _mentions(tokens: Tokens, items: Ints, tables: _WordTables) -> Ints:
    """A key of item, descriptor and opinion for each descriptor that a review affirms."""
    ids = tokens.ids
    found = tables.descriptors.take(ids)
    (at,) = np.nonzero((found >= 0) & ~negated_tokens(tokens, tables.negation_roles))
    is_colour = tables.is_after_colour.take(ids.take(at + 1, mode="clip"))
    at = at[~is_colour & ~tables.is_before_colour.take(ids.take(at - 1, mode="clip"))]
    if not len(at):
        return np.zeros(0, np.int64)
    clauses = split_clauses(tokens, tables.clause_roles)
    values = token_valences(tokens, tables.negation_roles, tables.valences)
    clause_of = np.repeat(np.arange(len(clauses)), np.diff(clauses.starts, append=len(ids)))
    clause_of = clause_of.take(at - clauses.starts[0], mode="clip")
    opinions = np.add.reduceat(values, clauses.starts)[clause_of] * ~tables.is_unjudged[ids[at]]
    kinds = _PRAISED * (opinions >= _CLEAR_VALENCE) + _FAULTED * (opinions <= -_CLEAR_VALENCE)
    keys = np.sort((clauses.rows[clause_of].astype(np.int64) << _BITS | found[at]) << 2 | kinds)
    keys = keys[np.diff(keys >> 2, append=-1) != 0]  # Of a review's opinions, a fault stands.
    owners = items[keys >> _BITS + 2].astype(np.int64)
    return np.asarray((owners << _BITS + 2 | keys & (4 << _BITS) - 1)[owners >= 0])

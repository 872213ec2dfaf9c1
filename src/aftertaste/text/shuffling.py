"""Shuffling rows among shards, so that a learner may take one shard at a time.

Files are often sorted by item, date or rating, and stochastic gradient descent would remember
little but the end of one. So each new shard draws its rows from up to 32 old ones, evenly spaced
through the corpus, and only that many need be in memory together.
"""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from aftertaste._core.arrays import Ints
from aftertaste.parallel.spill import paged
from aftertaste.text.tokens import Corpus, Tokens, join_tokens

_GROUP_SHARDS = 32


class Shuffled(NamedTuple):
    corpus: Corpus
    origins: Ints
    """Where each of its rows stood before."""


def shuffle(corpus: Corpus, seed: int) -> Shuffled:
    shards, bounds = len(corpus.shards), corpus.bounds
    count = -(-shards // _GROUP_SHARDS)
    count += count > 1 and count % 2  # Two workers can then share the groups evenly.
    groups = [range(first, shards, count) for first in range(count)]
    origins: list[Ints] = []
    for number, group in enumerate(groups):
        rows = np.concatenate([np.arange(bounds[at], bounds[at + 1], dtype="u4") for at in group])
        origins += [rows[part] for part in _assign_rows(len(rows), len(group), seed, number)]
    shuffled = corpus.shards.regrouped(groups, partial(_shuffle_group, seed))
    new_bounds = np.cumsum([0, *map(len, origins)])
    return Shuffled(Corpus(corpus.words, shuffled, new_bounds), paged(np.concatenate(origins)))


def _assign_rows(rows: int, shards: int, seed: int, group: int) -> list[Ints]:
    """The rows of a group that go to each new shard."""
    order = np.random.default_rng([seed, group]).permutation(rows)
    return [np.sort(part) for part in np.array_split(order, shards)]


def _shuffle_group(seed: int, shards: list[Tokens], group: int) -> list[Tokens]:
    tokens = join_tokens(shards)
    return [
        _rows(tokens, part) for part in _assign_rows(len(tokens.digests), len(shards), seed, group)
    ]


def _rows(tokens: Tokens, rows: Ints) -> Tokens:
    starts = tokens.offsets[rows]
    lengths = tokens.offsets[rows + 1] - starts
    offsets = np.append(0, np.cumsum(lengths))
    places = np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1])
    return replace(tokens.keep(places, offsets), digests=tokens.digests[rows])

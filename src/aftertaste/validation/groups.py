"""Rows that must stay on one side of a split, because one would give the other away."""

import numpy as np

from aftertaste._core.arrays import Ints
from aftertaste._core.jit import inline, kernel
from aftertaste.features.dataset import Dataset

LONG_TEXT = 10
"""Tokens. Different people do write the same short text, such as "Great beer!"."""


def related_rows(features: Dataset, whole: str | None = None) -> Ints:
    """For each row, the first row of its group.

    A group joins copies of a long text, repeats of a user and item pair and, if `whole` names a
    column, all rows that share a value in it.
    """
    first = np.arange(len(features))
    users, items = features.labels("user"), features.labels("item")
    pairs = users.codes.astype(np.int64) * len(items.names) + items.codes
    _join_equal(first, pairs, np.flatnonzero((users.codes >= 0) & (items.codes >= 0)))
    if features.texts:
        corpus = features.corpus
        _join_equal(first, corpus.digests, np.flatnonzero(corpus.lengths >= LONG_TEXT))
    if whole:
        _join_equal(first, features.labels(whole).codes, np.flatnonzero(features.notnull(whole)))
    while not np.array_equal(earlier := first[first], first):
        first = earlier
    return first


def _join_equal(parents: Ints, keys: Ints, rows: Ints) -> None:
    in_order = rows[np.argsort(keys[rows])]
    same = keys[in_order[1:]] == keys[in_order[:-1]]
    _join(parents, in_order[1:][same], in_order[:-1][same])


@inline
def _root(parents: Ints, row: int) -> int:
    while parents[row] != row:
        parents[row] = parents[parents[row]]
        row = parents[row]
    return row


@kernel
def _join(parents: Ints, left: Ints, right: Ints) -> None:
    for link in range(len(left)):
        one, other = _root(parents, left[link]), _root(parents, right[link])
        parents[max(one, other)] = min(one, other)

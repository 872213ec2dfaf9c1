"""Rows that must stay on one side of a split, because one would give the other away."""

from weakref import WeakKeyDictionary

import numpy as np

from aftertaste._core.arrays import Ints
from aftertaste.features.dataset import Dataset, Texts
from aftertaste.validation.disjoint_sets import join_equal, roots, singletons
from aftertaste.validation.near_copies import copy_groups

_COPY_GROUPS: WeakKeyDictionary[Texts, Ints] = WeakKeyDictionary()
"""Found once for a column of text, and shared by every split of its rows."""


def related_rows(features: Dataset, whole: str | None = None) -> Ints:
    """For each row, the first row of its group.

    A group joins copies and near copies of a long text, repeats of a user and item pair and, if
    `whole` names a column, all rows that share a value in it.
    """
    first = singletons(len(features))
    if features.texts:
        if (copies := _COPY_GROUPS.get(features.texts)) is None:
            copies = _COPY_GROUPS[features.texts] = copy_groups(features.texts.corpus)
        copies = copies if features.text_rows is None else copies[features.text_rows]
        join_equal(first, copies, np.flatnonzero(np.bincount(copies)[copies] > 1))
    users, items = features.labels("user"), features.labels("item")
    pairs = users.codes.astype(np.int64) * len(items.names) + items.codes
    join_equal(first, pairs, np.flatnonzero((users.codes >= 0) & (items.codes >= 0)))
    if whole:
        join_equal(first, features.labels(whole).codes, np.flatnonzero(features.notnull(whole)))
    return roots(first)

"""Who rated what, one rating a pair."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from aftertaste._core.arrays import Floats, Ints, Mask
from aftertaste._core.serialization import State
from aftertaste.features.dataset import Dataset
from aftertaste.features.ids import Index


class Lists(NamedTuple):
    """The rows of a sparse matrix. Each row's `others` rise."""

    starts: Ints
    others: Ints
    ratings: Floats

    @property
    def counts(self) -> Ints:
        return np.diff(self.starts)

    @property
    def owners(self) -> Ints:
        return np.repeat(np.arange(len(self.starts) - 1, dtype=np.uint32), self.counts)

    def take(self, kept: Mask) -> "Lists":
        starts = group_starts(self.owners[kept], len(self.starts) - 1)
        return Lists(starts, self.others[kept], self.ratings[kept])

    def transposed(self, count: int) -> "Lists":
        order = np.argsort(self.others, kind="stable")
        return Lists(group_starts(self.others, count), self.owners[order], self.ratings[order])


@dataclass(frozen=True, eq=False)
class Histories(State, tag="histories"):
    """Where a user rated an item more than once, the latest rating stands."""

    users: Index
    items: Index
    starts: Ints
    rated: Ints
    ratings: Floats

    def __post_init__(self) -> None:
        self.require(self.starts.shape == (len(self.users) + 1,), "a list for each user")
        self.require(self.starts[0] == 0 and (np.diff(self.starts) >= 0).all(), "rising starts")
        self.require(self.rated.shape == self.ratings.shape == (self.starts[-1],), "whole lists")
        kinds = [each.dtype.name for each in (self.starts, self.rated, self.ratings)]
        self.require(kinds == ["int64", "uint32", "float32"], "its number types")
        self.require((self.rated < len(self.items)).all(), "known items")

    @classmethod
    def of(cls, features: Dataset, ratings: Floats) -> "Histories":
        (users, user_of), (items, item_of) = (features.labels(n).learned for n in ("user", "item"))
        rows = np.flatnonzero((user_of >= 0) & (item_of >= 0))
        pairs = user_of[rows].astype(np.int64) * len(items) + item_of[rows]
        order = np.argsort(pairs, kind="stable")
        is_last = np.diff(pairs[order], append=-1) != 0
        if not is_last.all() and features.any_present("time"):
            order = np.lexsort((np.nan_to_num(features.numbers("time")[rows], nan=-np.inf), pairs))
        rows = rows[order[is_last]]
        starts, rated = group_starts(user_of[rows], len(users)), item_of[rows].astype(np.uint32)
        return cls(users, items, starts, rated, ratings[rows].astype(np.float32))

    @property
    def by_user(self) -> Lists:
        return Lists(self.starts, self.rated, self.ratings)

    @cached_property
    def by_item(self) -> Lists:
        return self.by_user.transposed(len(self.items))

    def of_user(self, user: int) -> tuple[Ints, Floats]:
        own = slice(self.starts[user], self.starts[user + 1])
        return self.rated[own], self.ratings[own]

    def emptied(self) -> "Histories":
        nobody = Index([]), self.items, self.starts[:1].copy()
        return Histories(*nobody, self.rated[:0].copy(), self.ratings[:0].copy())


def group_starts(owners: Ints, count: int) -> Ints:
    """Where each owner's entries start, and the last one's end, once sorted by owner."""
    return np.append(0, np.cumsum(np.bincount(owners, minlength=count)))

"""Who rated what, one rating a pair."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from aftertaste._core.arrays import Floats, Ints, Mask
from aftertaste._core.serialization import State
from aftertaste.features.csr import Csr, row_offsets
from aftertaste.features.dataset import Dataset
from aftertaste.features.ids import Index, count_codes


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
    def of(cls, features: Dataset, ratings: Floats, rows: Ints | None = None) -> "Histories":
        """`rows` spares a caller who has `latest_rows` a second sort."""
        (users, user_of), (items, item_of) = (features.labels(n).learned for n in ("user", "item"))
        rows = latest_rows(features) if rows is None else rows
        starts = row_offsets(np.bincount(user_of[rows], minlength=len(users)))
        rated = item_of[rows].astype(np.uint32)
        return cls(users, items, starts, rated, ratings[rows].astype(np.float32))

    @cached_property
    def by_user(self) -> Csr:
        """Users by items. Each row's items rise."""
        return Csr.of(self.starts, self.rated, self.ratings)

    def entries(self, user: int) -> slice:
        return slice(self.starts[user], self.starts[user + 1])

    def of_user(self, user: int) -> tuple[Ints, Floats]:
        own = self.entries(user)
        return self.rated[own], self.ratings[own]

    def updated(self, features: Dataset, ratings: Floats) -> tuple["Histories", Ints]:
        """With these later ratings, and each entry's source: an old entry or, past those, a row."""
        users, items = (
            index.extended(features.labels(name))
            for name, index in (("user", self.users), ("item", self.items))
        )
        rows = latest_rows(features)
        user_of = np.append(self.by_user.entry_rows(), users.encode(features.labels("user"))[rows])
        item_of = np.append(self.rated, items.encode(features.labels("item"))[rows])
        pairs = user_of.astype(np.int64) * len(items) + item_of
        order = np.argsort(pairs, kind="stable")
        kept = order[np.diff(pairs[order], append=-1) != 0]
        starts = row_offsets(np.bincount(user_of[kept].astype(np.intp), minlength=len(users)))
        values = np.append(self.ratings, ratings[rows].astype(np.float32))[kept]
        sources = np.append(np.arange(len(self.rated)), len(self.rated) + rows)[kept]
        return Histories(users, items, starts, item_of[kept].astype(np.uint32), values), sources

    def counts(self, side: str, index: Index) -> Floats:
        """The entries of each "user" or "item" that `index` names, then a zero for the unknown."""
        names, codes = self.users, self.by_user.entry_rows()
        if side == "item":
            names, codes = self.items, self.rated
        return count_codes(index.find(names.names)[codes], len(index))

    def has_pair(self, features: Dataset) -> Mask:
        """The rows whose user had rated their item already."""
        users = self.users.encode(features.labels("user")).astype(np.int64)
        items = self.items.encode(features.labels("item"))
        pairs = self.by_user.entry_rows().astype(np.int64) * len(self.items) + self.rated
        return (users >= 0) & (items >= 0) & np.isin(users * len(self.items) + items, pairs)

    def emptied(self) -> "Histories":
        nobody = Index([]), self.items, self.starts[:1].copy()
        return Histories(*nobody, self.rated[:0].copy(), self.ratings[:0].copy())


def latest_rows(features: Dataset) -> Ints:
    """The row behind each entry of `Histories.of`: the latest of each pair, by user and item."""
    (_, user_of), (items, item_of) = (features.labels(n).learned for n in ("user", "item"))
    rows = np.flatnonzero((user_of >= 0) & (item_of >= 0))
    pairs = user_of[rows].astype(np.int64) * len(items) + item_of[rows]
    order = np.argsort(pairs, kind="stable")
    is_last = np.diff(pairs[order], append=-1) != 0
    if not is_last.all() and features.any_present("time"):
        order = np.lexsort((np.nan_to_num(features.numbers("time")[rows], nan=-np.inf), pairs))
    return np.asarray(rows[order[is_last]])

"""What training met, and the ways in which a row can differ from it."""

from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from aftertaste._core.arrays import Ints, Mask
from aftertaste._core.serialization import State
from aftertaste.data.schema import FACTS
from aftertaste.features.dataset import Dataset
from aftertaste.features.evidence import Evidence
from aftertaste.features.ids import Index
from aftertaste.features.item_facts import ItemFacts


class Situation(IntEnum):
    """Ways of differing that change the size of errors, as bit positions that models save."""

    FUTURE = 0
    NEW_USER = 1
    NO_USER = 2
    NEW_ITEM = 3
    NO_ITEM = 4
    SOME_ASPECTS = 5
    ONE_ASPECT = 6
    """The first aspect alone. The next bit is for the second, and so on."""


SITUATIONS = 24
_ID_SITUATIONS = (
    ("user", ("user",), Situation.NEW_USER, Situation.NO_USER),
    ("item", ("item", *FACTS), Situation.NEW_ITEM, Situation.NO_ITEM),
)
"""An unknown id is new if the row has any of these columns, and otherwise absent."""


@dataclass(frozen=True, eq=False)
class KnownIds(State, tag="known_ids"):
    """The users, items and facts that training met. Any others are no evidence."""

    items: ItemFacts
    labels: dict[str, Index]
    numbers: list[str]
    last_day: float = np.nan

    @classmethod
    def of(cls, features: Dataset) -> "KnownIds":
        columns = list(filter(features.any_present, Evidence.HISTORY.columns(features.schema)))
        labels = {n: features.labels(n).learned[0] for n in columns if n in features.label_columns}
        numbers = [name for name in columns if name not in labels]
        last_day = float(np.fmax.reduce(features.numbers("time")))
        return cls(ItemFacts.of(features), labels, numbers, last_day)

    def updated(self, features: Dataset) -> "KnownIds":
        labels = {n: index.extended(features.labels(n)) for n, index in self.labels.items()}
        last_day = float(np.fmax.reduce(features.numbers("time"), initial=self.last_day))
        return replace(self, items=self.items.updated(features), labels=labels, last_day=last_day)

    def usable(self, features: Dataset) -> Dataset:
        """The rows without the columns of history, or the time, that training did not have."""
        had = {*self.labels, *self.numbers, *["time"] * (not np.isnan(self.last_day))}
        lacked = {*Evidence.HISTORY.columns(features.schema), "time"} - had
        return features.masked(lacked, np.ones(len(features), bool))

    def knows(self, features: Dataset, name: str) -> Mask:
        if not features.has_column(name):
            return np.zeros(len(features), bool)
        if name in self.labels:
            return self.labels[name].encode(features.labels(name)) >= 0
        return features.notnull(name) & (name in self.numbers)

    def recognises(self, features: Dataset) -> Mask:
        rows = np.zeros(len(features), bool)
        for name in filter(features.has_column, (*self.labels, *self.numbers)):
            rows |= self.knows(features, name)
            if rows.all():
                break
        return rows

    def situations(self, features: Dataset) -> Ints:
        """For each row, a bit for each `Situation` that it is in."""
        flags = np.zeros(len(features), np.int64)

        def mark(situation: Situation, rows: Mask) -> None:
            flags[rows] |= 1 << situation

        if features.has_column("time"):
            mark(Situation.FUTURE, features.numbers("time") > self.last_day)
        for name, hints, new, absent in _ID_SITUATIONS:
            if name in self.labels and (unknown := ~self.knows(features, name)).any():
                named = np.zeros(len(features), bool)
                for column in filter(features.has_column, hints):
                    named |= features.notnull(column)
                mark(new, unknown & named)
                mark(absent, unknown & ~named)
        if any(map(features.has_column, features.schema.aspects)):
            given = ~np.isnan(features.matrix(features.schema.aspects))
            count, alone = given.sum(axis=1), Situation.ONE_ASPECT + given.argmax(axis=1)
            bit = np.where(count == 1, np.minimum(alone, SITUATIONS - 1), Situation.SOME_ASPECTS)
            flags |= ((count > 0) & (count < given.shape[1])) << bit
        return flags

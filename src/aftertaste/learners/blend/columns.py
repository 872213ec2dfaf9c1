"""The columns that components give to the stacker."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from aftertaste._core.arrays import Floats, Ints, Mask
from aftertaste._core.serialization import State
from aftertaste.errors import ModelFileError
from aftertaste.features.keys import Key
from aftertaste.parallel.spill import paged


@dataclass(frozen=True)
class Standardizer(State, tag="standardizer"):
    """The blend works in standard deviations from the mean, so that its priors suit any scale."""

    mean: float
    deviation: float

    def standardise(self, ratings: Floats) -> Floats:
        return (ratings - self.mean) / (self.deviation or 1)

    def restore(self, scores: Floats) -> Floats:
        return self.mean + self.deviation * scores


class ColumnKey(NamedTuple):
    """Keys are saved with the stacker, so they are part of the model format."""

    component: str
    owner: Key
    """What takes the credit in an explanation."""
    detail: str | int


@dataclass(frozen=True)
class Columns:
    estimates: dict[ColumnKey, Floats] = field(default_factory=dict)
    """In standard deviations of the rating. A weighted sum of these is a prediction."""
    context: dict[ColumnKey, Floats] = field(default_factory=dict)
    """These say how far to trust the estimates. Only the stacker's network reads them."""

    def __len__(self) -> int:
        return len(next(iter((self.estimates | self.context).values()), ()))

    def __or__(self, other: "Columns") -> "Columns":
        return Columns(self.estimates | other.estimates, self.context | other.context)

    @property
    def keys(self) -> tuple[ColumnKey, ...]:
        return *self.estimates, *self.context

    def take(self, rows: Mask | Ints | slice) -> "Columns":
        parts = self.estimates, self.context
        return Columns(*({key: column[rows] for key, column in part.items()} for part in parts))

    def paged(self) -> "Columns":
        """The same, on disk if memory is short."""
        parts = self.estimates, self.context
        return Columns(*({key: paged(column) for key, column in part.items()} for part in parts))

    def scattered(self, rows: Mask) -> "Columns":
        """The inverse of `take`, with zeros in the other rows."""

        def scatter(column: Floats) -> Floats:
            whole = np.zeros(len(rows), np.float32)
            whole[rows] = column
            return paged(whole)

        parts = self.estimates, self.context
        return Columns(*({key: scatter(column) for key, column in part.items()} for part in parts))

    def matrix(self, keys: Sequence[ColumnKey]) -> Floats:
        """Shape (rows, keys)."""
        columns = self.estimates | self.context
        if missing := [key for key in keys if key not in columns]:
            raise ModelFileError(
                f"The model's stacker needs the column {tuple(missing[0])}, which none of its "
                "components gives. Train the model again."
            )
        return np.ascontiguousarray(np.array([columns[key] for key in keys], np.float32).T)

    @classmethod
    def concatenate(cls, folds: list["Columns"], wanted: Collection[ColumnKey]) -> "Columns":
        """The `wanted` columns, end to end. A term that a fold was too small to learn is zero."""
        blanks = [np.zeros(len(fold), np.float32) for fold in folds]

        def join(parts: list[dict[ColumnKey, Floats]]) -> dict[ColumnKey, Floats]:
            keys = dict.fromkeys(key for part in parts for key in part if key in wanted)
            pairs = list(zip(parts, blanks, strict=True))
            return {
                key: np.concatenate([part.get(key, blank) for part, blank in pairs], dtype="f4")
                for key in keys
            }

        return cls(join([fold.estimates for fold in folds]), join([fold.context for fold in folds]))

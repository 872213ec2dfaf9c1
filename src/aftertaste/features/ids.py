"""Ids and categories as small integers."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import count, repeat

import numpy as np
import polars as pl

from aftertaste._core.arrays import Array, Floats, Ints, Mask
from aftertaste._core.serialization import State
from aftertaste.parallel.spill import paged

UNKNOWN = -1


@dataclass(frozen=True, eq=False)
class Index(State, tag="index"):
    """The names that a model has learned, each with its position."""

    names: list[str]

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def positions(self) -> dict[str, int]:
        return dict(zip(self.names, count()))

    def find(self, names: Iterable[str | None]) -> Ints:
        """Each name's position, or UNKNOWN."""
        return np.fromiter(map(self.positions.get, names, repeat(UNKNOWN)), np.int32)  # type: ignore[arg-type]

    def encode(self, labels: "Labels") -> Ints:
        """Each row's position, or UNKNOWN where its label is null or new."""
        if len(labels.names) <= len(labels.codes):
            return self.find([*labels.names, None])[labels.codes]
        return self.find(labels.values())

    def extended(self, labels: "Labels") -> "Index":
        """With the rows' new names at the end, in order of first use. No position changes."""
        new = [name for name in labels.learned[0].names if name not in self.positions]
        return Index(self.names + new) if new else self


@dataclass(frozen=True, eq=False)
class Labels:
    """A column of strings, as positions in `names`. A null is UNKNOWN."""

    names: list[str]
    codes: Ints

    @classmethod
    def of(cls, values: Iterable[str | None]) -> "Labels":
        numbering: defaultdict[str | None, int] = defaultdict(count().__next__, {None: UNKNOWN})
        codes = np.fromiter(map(numbering.__getitem__, values), np.int32)
        return cls([name for name in numbering if name is not None], codes)

    @classmethod
    def of_column(cls, column: pl.Series) -> "Labels":
        """The same as `of`. Polars takes longer to start, and then a third of the time."""
        if len(column) < 2000:
            return cls.of(column)
        names = column.drop_nulls().unique(maintain_order=True)
        if column.dtype == pl.Categorical and len(names):
            # Its own codes are renumbered, which spares hashing every row's string again.
            used = names.to_physical().to_numpy()
            positions = np.full(int(used.max()) + 2, UNKNOWN, np.int32)
            positions[used] = np.arange(len(used))
            own = column.to_physical().fill_null(len(positions) - 1).to_numpy()
            return cls(names.to_list(), paged(positions[own]))
        names = names.cast(pl.String)
        codes = column.cast(pl.Enum(names)).to_physical().cast(pl.Int32).fill_null(UNKNOWN)
        return cls(names.to_list(), paged(codes.to_numpy(writable=True)))

    @classmethod
    def unknown(cls, size: int) -> "Labels":
        return cls([], np.full(size, UNKNOWN, np.int32))

    @classmethod
    def same(cls, name: str, size: int) -> "Labels":
        return cls([name], np.zeros(size, np.int32))

    def values(self) -> list[str | None]:
        return [None if code < 0 else self.names[code] for code in self.codes.tolist()]

    def take(self, rows: Mask | Ints) -> "Labels":
        return Labels(self.names, paged(self.codes[rows]))

    @cached_property
    def learned(self) -> tuple[Index, Ints]:
        """An index of the names that these rows use, in order of first use, and the rows' codes."""
        first_use = np.full(len(self.names) + 1, len(self.codes))
        first_use[self.codes[::-1]] = np.arange(len(self.codes))[::-1]
        used = np.argsort(first_use[:-1])[: np.count_nonzero(first_use[:-1] < len(self.codes))]
        position = np.full(len(self.names) + 1, UNKNOWN, np.int32)
        position[used] = np.arange(len(used))
        return Index([self.names[code] for code in used.tolist()]), paged(position[self.codes])


def grown(values: Array, size: int) -> Array:
    """A copy for an index of `size` names. New ones start as the last row, the unknown's."""
    return np.concatenate([values, np.repeat(values[-1:], size + 1 - len(values), axis=0)])


def padded(values: Array, size: int, fill: float = 0) -> Array:
    """A copy with `size` rows, of which the new ones hold `fill`."""
    new = np.full((size - len(values), *values.shape[1:]), fill, values.dtype)
    return np.concatenate([values, new])


def count_codes(codes: Ints, size: int) -> Floats:
    """The rows of each of `size` names, then a zero for the unknown."""
    return np.bincount(codes[codes >= 0], minlength=size + 1).astype(np.float32)

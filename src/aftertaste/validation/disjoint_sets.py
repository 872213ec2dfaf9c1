"""Union-find over rows. `parents` starts as `singletons`, and a set's root is its first row."""

import numpy as np

from aftertaste._core.arrays import Ints
from aftertaste._core.jit import inline, kernel


def singletons(rows: int) -> Ints:
    """Each row in a set of its own."""
    return np.arange(rows, dtype=np.int32 if rows < 1 << 31 else np.int64)


def join_equal(parents: Ints, keys: Ints, rows: Ints) -> None:
    """Join those of `rows` that have the same key."""
    keys = keys[rows]
    order = np.argsort(keys)
    keys = keys[order]
    same = np.flatnonzero(keys[1:] == keys[:-1])
    _join(parents, rows[order[same + 1]], rows[order[same]])


def roots(parents: Ints) -> Ints:
    """The first row of each row's set."""
    while not np.array_equal(earlier := parents[parents], parents):
        parents = earlier
    return parents


@inline
def root(parents: Ints, row: int) -> int:
    while parents[row] != row:
        parents[row] = parents[parents[row]]
        row = parents[row]
    return row


@kernel
def _join(parents: Ints, left: Ints, right: Ints) -> None:
    for link in range(len(left)):
        one, other = root(parents, left[link]), root(parents, right[link])
        parents[max(one, other)] = min(one, other)

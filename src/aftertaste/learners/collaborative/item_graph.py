"""Each item's strongest links to the items that the same users rated.

    link[i, j] = Σ_u w_u(i, j) / ((n_i + 2)^0.6 · n_j^0.4)

The sum runs over the users who rated both, and n counts an item's raters. There are two kinds:

- a walk: w is 1/√(the user's number of ratings), so that whoever rates everything says little. This
  is a form of RP3β: Paudel and others, "Updatable, accurate, diverse, and scalable recommendations
  for interactive applications" (TiiS 2016).
- closeness in time: w falls with the time between the two ratings, and with the number of the
  user's ratings that lie in it.

Memory is linear in the items, and time in the ratings. No link depends on a rating's value.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from aftertaste._core.arrays import Floats, Ints
from aftertaste._core.jit import inline, kernel
from aftertaste._core.serialization import State
from aftertaste.features.csr import Csr, row_offsets
from aftertaste.learners.collaborative.ordering import stable_order
from aftertaste.parallel import map_ranges

WALK, CLOSENESS = 0, 1
_LINKS_PER_RATING, _FEWEST_LINKS, _MOST_LINKS = 3, 24, 100
"""Links for each item, so that the graph's size follows that of the ratings."""
_WINDOW = 100
"""A rating is paired with this many of the user's before it, and as many after."""
_SAME_TIME = 16
"""A gap of fewer ticks than this hardly counts."""
_LEVELS = 255


@dataclass(frozen=True, eq=False)
class ItemGraph(State, tag="item_graph"):
    neighbors: Ints
    """Shape (items, links). An item with fewer links is padded with ones of no weight."""
    levels: Ints
    """Shape (items, 2, links): the root of each weight over its kind's highest, in a byte."""
    highest: Floats
    """Shape (items, 2)."""

    def __post_init__(self) -> None:
        items, links = self.neighbors.shape
        self.require(self.levels.shape == (items, 2, links), "two weights for each link")
        self.require(self.highest.shape == (items, 2), "two scales for each item")
        self.require(((self.neighbors >= 0) & (self.neighbors < items)).all(), "known items")

    @classmethod
    def fit(cls, by_user: Csr, ticks: Ints, item_count: int, min_raters: int = 1) -> "ItemGraph":
        """Link the items.

        Parameters
        ----------
        by_user
            Who rated what.
        ticks
            When each entry was rated, from 0 to 65,535.
        item_count
        min_raters
            Two items are linked only if this many users rated both.
        """
        sequences = _Sequences.of(by_user, ticks, item_count)
        counts = np.diff(sequences.item_starts)
        damping = np.maximum(counts, 1).astype(np.float32) ** np.float32(-0.4)
        links = np.clip(_LINKS_PER_RATING * len(ticks) // item_count, _FEWEST_LINKS, _MOST_LINKS)
        links = min(links, item_count)
        neighbors = np.empty((item_count, links), np.min_scalar_type(item_count))
        levels = np.empty((item_count, 2, links), np.uint8)
        highest = np.empty((item_count, 2), np.float32)

        def link(start: int, stop: int) -> None:
            sums, met = np.zeros((item_count, 4), np.float32), np.zeros(item_count + 1, np.int32)
            strengths, part = np.zeros(links, np.float32), slice(start, stop)
            found = np.zeros((stop - start, links), np.int32)
            weights = np.zeros((stop - start, 2, links), np.float32)
            _link(
                sequences, start, damping, min_raters, sums, met,
                np.zeros(2 * _WINDOW + 1, np.float32), strengths, found, weights,
            )  # fmt: skip
            neighbors[part], highest[part] = found, weights.max(axis=2, initial=0)
            weights /= np.maximum(highest[part, :, None], 1e-30)
            levels[part] = np.rint(_LEVELS * np.sqrt(weights))

        map_ranges(link, item_count, max(item_count // 32, 64))
        return cls(neighbors, levels, (highest / (counts[:, None] + 2) ** 0.6).astype(np.float32))

    def weights(self, items: Ints) -> Floats:
        """Shape (items, 2, links): the weight of each kind to each of `neighbors[items]`."""
        squares = np.square(self.levels[items], dtype=np.float32)
        return np.asarray(squares * (self.highest[items, :, None] / _LEVELS**2))


class _Sequences(NamedTuple):
    """All ratings, by user and then by time."""

    items: Ints
    ticks: Ints
    users: Ints
    user_starts: Ints
    tie_starts: Ints
    tie_stops: Ints
    """The range of the user's ratings that have the same time as this one."""
    by_item: Ints
    item_starts: Ints

    @classmethod
    def of(cls, by_user: Csr, ticks: Ints, item_count: int) -> "_Sequences":
        users, starts = by_user.entry_rows().view(np.int32), by_user.offsets.astype(np.int32)
        items, times, tie_starts, tie_stops = np.empty((4, len(users)), np.int32)

        def fill(first_user: int, stop_user: int) -> None:
            own = slice(starts[first_user], starts[stop_user])
            order, *ties = time_order(users[own], ticks[own])
            items[own], times[own] = by_user.columns[own][order], ticks[own][order]
            tie_starts[own], tie_stops[own] = (each + own.start for each in ties)

        map_ranges(fill, len(starts) - 1, max(len(starts) // 32, 1024))
        item_starts = row_offsets(np.bincount(items, minlength=item_count)).astype(np.int32)
        by_item = stable_order(items).view(np.int32)
        return cls(items, times, users, starts, tie_starts, tie_stops, by_item, item_starts)


def time_order(users: Ints, ticks: Ints) -> tuple[Ints, Ints, Ints]:
    """The order by user and then by tick, and in it the start and stop of each entry's ties."""
    keys = users.astype(np.int64) << 16 | ticks
    order = np.argsort(keys, kind="stable")
    keys = keys[order]
    return order, keys.searchsorted(keys), keys.searchsorted(keys, "right")


@inline
def _fill_closeness(rated: _Sequences, own: int, start: int, stop: int, out: Floats) -> None:
    """Of entry `own` to each from `start` to `stop`. As a loop of its own, this vectorises."""
    one, tick = np.float32(1), rated.ticks[own]
    tie_start, tie_stop = rated.tie_starts[own], rated.tie_stops[own]
    for place in range(np.uint64(stop - start)):
        entry = np.uint64(start) + place
        span = max(rated.tie_stops[entry], tie_stop) - min(rated.tie_starts[entry], tie_start)
        gap = np.float32(np.int32(abs(rated.ticks[entry] - tick))) / np.float32(_SAME_TIME)
        out[place] = one / (np.float32(np.int32(span)) * np.sqrt(np.sqrt(one + gap)))


@kernel
def _link(
    rated: _Sequences,
    first_item: int,
    damping: Floats,
    min_raters: int,
    sums: Floats,
    met: Ints,
    closeness: Floats,
    strengths: Floats,
    neighbors: Ints,
    weights: Floats,
) -> None:
    """For each item, sum over its raters, and keep the links that are strongest in both kinds."""
    one, links = np.float32(1), len(strengths)
    for row in range(len(neighbors)):
        item, count = first_item + row, 0
        for at in range(rated.item_starts[item], rated.item_starts[item + 1]):
            own = rated.by_item[at]
            start, stop = (
                rated.user_starts[rated.users[own]],
                rated.user_starts[rated.users[own] + 1],
            )
            walk = one / np.sqrt(np.float32(stop - start))
            start, stop = max(start, own - _WINDOW), min(stop, own + _WINDOW + 1)
            _fill_closeness(rated, own, start, stop, closeness)
            for place in range(np.uint64(stop - start)):
                other = np.uint32(rated.items[np.uint64(start) + place])
                met[np.uint64(count)] = other
                count += sums[other, 2] == 0
                sums[other, WALK] += walk
                sums[other, CLOSENESS] += closeness[place]
                sums[other, 2] += one
        sums[item, 2] = 0  # An item has no link to itself.
        kept = 0
        for index in range(count):
            other = met[index]
            strength = sums[other, WALK] * sums[other, CLOSENESS] * damping[other] * damping[other]
            if sums[other, 2] >= min_raters and (kept < links or strength > strengths[links - 1]):
                kept = min(kept + 1, links)
                place = kept - 1
                while place > 0 and strength > strengths[place - 1]:
                    strengths[place] = strengths[place - 1]
                    neighbors[row, place] = neighbors[row, place - 1]
                    place -= 1
                strengths[place], neighbors[row, place] = strength, other
        for place in range(kept):
            other = neighbors[row, place]
            for kind in range(2):
                weights[row, kind, place] = sums[other, kind] * damping[other]
        for index in range(count):
            for kind in range(3):
                sums[met[index], kind] = 0

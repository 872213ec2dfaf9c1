"""Finding neighbours one owner at a time, so that no owners-by-owners matrix is ever built.

An owner is a user and a key is an item, or the other way round for item neighbours.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from aftertaste._core.arrays import Array, Floats, Ints
from aftertaste._core.jit import inline, kernel
from aftertaste._core.simd import as_lanes, lane, load, store
from aftertaste.features.interactions import Lists
from aftertaste.parallel import map_ranges, thread_count

Similarity = Literal["cosine", "shared-cosine", "centered"]

# Each other owner has four sums over the shared keys: of x·y, x², y² and 1.
_UNIT_SUMS = as_lanes(np.eye(4, dtype=np.float32))


class Graph(NamedTuple):
    by_owner: Lists
    by_key: Lists
    """Without the owners who have too few keys to be anyone's neighbour."""
    norms: Floats
    """Over all of an owner's keys. Empty where norms are taken over the shared keys."""
    min_common: int
    shrinkage: float

    @classmethod
    def of(
        cls, by_owner: Lists, keys: int, *, whole_norms: bool, min_common: int, shrinkage: float
    ) -> "Graph":
        counts, norms = by_owner.counts, np.zeros(0)
        if whole_norms:
            squares = by_owner.ratings.astype(np.float64) ** 2
            norms = np.sqrt(np.bincount(by_owner.owners, squares, len(counts)))
        by_key = by_owner.take(np.repeat(counts >= min_common, counts)).transposed(keys)
        return cls(by_owner, by_key, norms, min_common, float(shrinkage))

    def nearest(self, owner: int, count: int) -> "Neighbors":
        work = _Work.of(self, count)
        _measure(self, owner, work)
        found = _choose(work.met[: work.met_count[0]], work)
        others = work.met[work.best[:found]].astype(np.intp)
        return Neighbors(others, work.similarities[others], work.shared[others])

    def vote(
        self, owners: Ints, keys: Ints, centres: Floats, counts: Sequence[int], *, once: bool
    ) -> list["Votes"]:
        """What each row's neighbours make of its key, as departures from their `centres`.

        One pass serves each of `counts`, which rise.
        """
        order = np.argsort(owners, kind="stable")
        owners, keys = owners[order].astype(np.int64), keys[order].astype(np.int64)
        sums = np.zeros((len(order), len(counts), 3))
        limits = np.array(counts, np.int64)

        def run(start: int, stop: int) -> None:
            rows, work = slice(start, stop), _Work.of(self, counts[-1])
            _vote(self, owners[rows], keys[rows], centres, limits, once, work, sums[rows])

        map_ranges(run, len(order), max(len(order) // (8 * thread_count()), 256))
        sums[order] = sums.cumsum(axis=1)
        return [Votes(a, b, c.astype(np.int64)) for a, b, c in sums.transpose(1, 2, 0)]


class Neighbors(NamedTuple):
    others: Ints
    similarities: Floats
    shared: Ints


class Votes(NamedTuple):
    weighted: Floats
    weights: Floats
    voters: Ints


class _Work(NamedTuple):
    units: Array
    sums: Array
    similarities: Floats
    """Of the present owner to each other; 0 for one who cannot be a neighbour."""
    shared: Ints
    met: Ints
    """The others whose similarity is above 0."""
    met_count: Ints
    best: Ints
    best_similarities: Floats

    @classmethod
    def of(cls, graph: Graph, count: int) -> "_Work":
        owners = len(graph.by_owner.starts) - 1
        count = min(count, owners)
        return cls(
            _UNIT_SUMS, as_lanes(np.zeros((owners, 4), np.float32)),
            np.zeros(owners), np.zeros(owners, np.int64),
            np.zeros(owners, np.uint32), np.zeros(1, np.int64),
            np.zeros(count, np.int64), np.zeros(count),
        )  # fmt: skip


@inline
def _settle(graph: Graph, owner: int, other: int, work: _Work) -> None:
    """Turn the sums for one other owner into a similarity, and clear them."""
    sums = load(work.sums, other)
    store(work.sums, other, 0.0)
    shared, product = np.float64(lane(sums, 3)), np.float64(lane(sums, 0))
    if shared < graph.min_common or product <= 0 or other == owner:
        return
    if len(graph.norms):
        similarity = product / (graph.norms[owner] * graph.norms[other])
    else:
        similarity = product / np.sqrt(np.float64(lane(sums, 1)) * np.float64(lane(sums, 2)))
    if graph.shrinkage:
        similarity *= shared / (shared + graph.shrinkage)
    work.similarities[other], work.shared[other] = similarity, shared
    work.met[work.met_count[0]] = other
    work.met_count[0] += 1


@kernel
def _measure(graph: Graph, owner: int, work: _Work) -> None:
    own, units, sums = graph.by_owner, work.units, work.sums
    starts, others, ratings = graph.by_key
    for at in range(work.met_count[0]):
        work.similarities[work.met[at]] = 0
    work.met_count[0] = visits = 0
    if own.starts[owner + 1] - own.starts[owner] < graph.min_common:
        return
    for link in range(own.starts[owner], own.starts[owner + 1]):
        key, x = own.others[link], own.ratings[link]
        linear, square = load(units, 0) * x, load(units, 2)
        constant = load(units, 1) * (x * x) + load(units, 3)
        for at in range(np.uint64(starts[key]), np.uint64(starts[key + 1])):
            y = ratings[at]
            store(sums, others[at], load(sums, others[at]) + ((square * y + linear) * y + constant))
        visits += starts[key + 1] - starts[key]
    # Go over everyone, or over those just visited, whichever is shorter.
    if visits >= len(sums):
        for other in range(len(sums)):
            _settle(graph, owner, other, work)
        return
    for link in range(own.starts[owner], own.starts[owner + 1]):
        for at in range(starts[own.others[link]], starts[own.others[link] + 1]):
            _settle(graph, owner, int(others[at]), work)


@kernel
def _choose(candidates: Ints, work: _Work) -> int:
    """Put the places of the most similar candidates in `work.best`. Ties go to the lower owner."""
    best, highest, found = work.best, work.best_similarities, 0
    for place in range(len(candidates)):
        other = candidates[place]
        similarity, at = work.similarities[other], found
        if similarity <= 0:
            continue
        while at > 0 and (
            similarity > highest[at - 1]
            or (similarity == highest[at - 1] and other < candidates[best[at - 1]])
        ):
            if at < len(best):
                best[at], highest[at] = best[at - 1], highest[at - 1]
            at -= 1
        if at < len(best):
            best[at], highest[at] = place, similarity
            found = min(found + 1, len(best))
    return found


@inline
def _find(others: Ints, wanted: int) -> int:
    low, high = 0, len(others)
    while low < high:
        middle = (low + high) // 2
        if others[middle] < wanted:
            low = middle + 1
        else:
            high = middle
    return low if low < len(others) and others[low] == wanted else -1


@kernel
def _vote(
    graph: Graph,
    owners: Ints,
    keys: Ints,
    centres: Floats,
    limits: Ints,
    once: bool,
    work: _Work,
    out: Floats,
) -> None:
    starts, others, ratings = graph.by_key
    found = 0
    for row in range(len(owners)):
        if row == 0 or owners[row] != owners[row - 1]:
            _measure(graph, owners[row], work)
            if once:
                found = _choose(work.met[: work.met_count[0]], work)
        first = starts[keys[row]]
        raters = others[first : starts[keys[row] + 1]]
        if not once:
            found = _choose(raters, work)
        tier = 0
        for rank in range(found):
            tier += rank == limits[tier]
            place = _find(raters, work.met[work.best[rank]]) if once else work.best[rank]
            if place >= 0:
                weight = work.best_similarities[rank]
                out[row, tier, 0] += weight * (ratings[first + place] - centres[raters[place]])
                out[row, tier, 1] += weight
                out[row, tier, 2] += 1

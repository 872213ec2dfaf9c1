"""Finding neighbours one row at a time, so that no rows-by-rows matrix is ever built.

Rows are users and columns are items, or the other way round for item neighbours.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from aftertaste._core.arrays import Array, Floats, Ints
from aftertaste._core.jit import inline, kernel
from aftertaste._core.simd import as_lanes, lane, load, store
from aftertaste.features.csr import Csr
from aftertaste.parallel import map_ranges, thread_count

Similarity = Literal["cosine", "shared-cosine", "centered"]

# Each other row has four sums over the shared columns: of x·y, x², y² and 1.
_UNIT_SUMS = as_lanes(np.eye(4, dtype=np.float32))


class NeighborSearch(NamedTuple):
    by_row: Csr
    by_column: Csr
    """Without the rows that have too few entries to be a neighbour."""
    norms: Floats
    """Over all of a row's entries. Empty where norms are taken over the shared columns."""
    min_common: int
    shrinkage: float

    @classmethod
    def of(
        cls, by_row: Csr, width: int, *, whole_norms: bool, min_common: int, shrinkage: float
    ) -> "NeighborSearch":
        counts, norms = by_row.lengths(), np.zeros(0)
        if whole_norms:
            squares = by_row.values.astype(np.float64) ** 2
            norms = np.sqrt(np.bincount(by_row.entry_rows(), squares, len(counts)))
        eligible = counts >= min_common
        offsets, renumbered, ratings = by_row.take(eligible).transposed(width)
        by_column = Csr.of(offsets, np.flatnonzero(eligible)[renumbered], ratings)
        return cls(by_row, by_column, norms, min_common, float(shrinkage))

    def nearest(self, row: int, count: int) -> "Neighbors":
        work = _Buffers.of(self, count)
        _find_similarities(self, row, work)
        found = _select_nearest(work.candidates[: work.candidate_count[0]], work)
        other_rows = work.candidates[work.best[:found]].astype(np.intp)
        return Neighbors(other_rows, work.similarities[other_rows], work.shared[other_rows])

    def nearest_to(self, columns: Ints, values: Floats, count: int) -> "Neighbors":
        """The neighbours of a row that is not in the matrix."""
        row = len(self.by_row.offsets) - 1
        alone = Csr.of(np.append(np.zeros(row + 1), len(columns)), columns, values)
        norms = np.append(self.norms, np.linalg.norm(values)) if len(self.norms) else self.norms
        return self._replace(by_row=alone, norms=norms).nearest(row, count)

    def vote(
        self, rows: Ints, columns: Ints, means: Floats, counts: Sequence[int], *, once: bool
    ) -> list["Votes"]:
        """For each pair, what the row's neighbours gave the column, less their `means`.

        One pass serves each of `counts`, which rise.
        """
        order = np.argsort(rows, kind="stable")
        rows, columns = rows[order].astype(np.int64), columns[order].astype(np.int64)
        sums = np.zeros((len(order), len(counts), 3))
        limits = np.array(counts, np.int64)

        def run(start: int, stop: int) -> None:
            part, work = slice(start, stop), _Buffers.of(self, counts[-1])
            _vote(self, rows[part], columns[part], means, limits, once, work, sums[part])

        map_ranges(run, len(order), max(len(order) // (8 * thread_count()), 256))
        sums[order] = sums.cumsum(axis=1)
        return [Votes(a, b, c.astype(np.int64)) for a, b, c in sums.transpose(1, 2, 0)]


class Neighbors(NamedTuple):
    rows: Ints
    similarities: Floats
    shared: Ints


class Votes(NamedTuple):
    weighted: Floats
    weights: Floats
    support: Ints


class _Buffers(NamedTuple):
    units: Array
    sums: Array
    similarities: Floats
    """Of the present row to each other; 0 for one that cannot be a neighbour."""
    shared: Ints
    candidates: Ints
    """The rows whose similarity is above 0."""
    candidate_count: Ints
    best: Ints
    best_similarities: Floats

    @classmethod
    def of(cls, search: NeighborSearch, count: int) -> "_Buffers":
        size = len(search.by_row.offsets) - 1
        count = min(count, size)
        return cls(
            _UNIT_SUMS, as_lanes(np.zeros((size, 4), np.float32)),
            np.zeros(size), np.zeros(size, np.int64),
            np.zeros(size, np.uint32), np.zeros(1, np.int64),
            np.zeros(count, np.int64), np.zeros(count),
        )  # fmt: skip


@inline
def _finish_similarity(search: NeighborSearch, row: int, other: int, work: _Buffers) -> None:
    """Turn the sums for one other row into a similarity, and clear them."""
    sums = load(work.sums, other)
    store(work.sums, other, 0.0)
    shared, product = np.float64(lane(sums, 3)), np.float64(lane(sums, 0))
    if shared < search.min_common or product <= 0 or other == row:
        return
    if len(search.norms):
        similarity = product / (search.norms[row] * search.norms[other])
    else:
        similarity = product / np.sqrt(np.float64(lane(sums, 1)) * np.float64(lane(sums, 2)))
    if search.shrinkage:
        similarity *= shared / (shared + search.shrinkage)
    work.similarities[other], work.shared[other] = similarity, shared
    work.candidates[work.candidate_count[0]] = other
    work.candidate_count[0] += 1


@kernel
def _find_similarities(search: NeighborSearch, row: int, work: _Buffers) -> None:
    by_row, units, sums = search.by_row, work.units, work.sums
    offsets, other_rows, ratings = search.by_column
    for at in range(work.candidate_count[0]):
        work.similarities[work.candidates[at]] = 0
    work.candidate_count[0], visits = 0, np.int64(0)
    if np.int64(by_row.offsets[row + 1] - by_row.offsets[row]) < search.min_common:
        return
    for entry in range(by_row.offsets[row], by_row.offsets[row + 1]):
        column, x = by_row.columns[entry], by_row.values[entry]
        linear, square = load(units, 0) * x, load(units, 2)
        constant = load(units, 1) * (x * x) + load(units, 3)
        for at in range(offsets[column], offsets[column + 1]):
            y, slot = ratings[at], other_rows[at]
            store(sums, slot, load(sums, slot) + ((square * y + linear) * y + constant))
        visits += np.int64(offsets[column + 1] - offsets[column])
    # Go over everyone, or over those just visited, whichever is shorter.
    if visits >= len(sums):
        for other in range(len(sums)):
            _finish_similarity(search, row, other, work)
        return
    for entry in range(by_row.offsets[row], by_row.offsets[row + 1]):
        for at in range(offsets[by_row.columns[entry]], offsets[by_row.columns[entry] + 1]):
            _finish_similarity(search, row, int(other_rows[at]), work)


@kernel
def _select_nearest(candidates: Ints, work: _Buffers) -> int:
    """Put the indices of the most similar candidates in `work.best`. Ties go to the lower row."""
    best, highest, found = work.best, work.best_similarities, 0
    for index in range(len(candidates)):
        other = candidates[index]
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
            best[at], highest[at] = index, similarity
            found = min(found + 1, len(best))
    return found


@inline
def _find(other_rows: Ints, wanted: int) -> int:
    low, high = 0, len(other_rows)
    while low < high:
        middle = (low + high) // 2
        if other_rows[middle] < wanted:
            low = middle + 1
        else:
            high = middle
    return low if low < len(other_rows) and other_rows[low] == wanted else -1


@kernel
def _vote(
    search: NeighborSearch,
    rows: Ints,
    columns: Ints,
    means: Floats,
    limits: Ints,
    once: bool,
    work: _Buffers,
    out: Floats,
) -> None:
    offsets, other_rows, ratings = search.by_column
    found = 0
    for pair in range(len(rows)):
        if pair == 0 or rows[pair] != rows[pair - 1]:
            _find_similarities(search, rows[pair], work)
            if once:
                found = _select_nearest(work.candidates[: work.candidate_count[0]], work)
        first = np.int64(offsets[columns[pair]])
        raters = other_rows[first : np.int64(offsets[columns[pair] + 1])]
        if not once:
            found = _select_nearest(raters, work)
        tier = 0
        for rank in range(found):
            tier += rank == limits[tier]
            index = _find(raters, work.candidates[work.best[rank]]) if once else work.best[rank]
            if index >= 0:
                weight = work.best_similarities[rank]
                out[pair, tier, 0] += weight * (ratings[first + index] - means[raters[index]])
                out[pair, tier, 1] += weight
                out[pair, tier, 2] += 1

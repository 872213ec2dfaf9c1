"""Sparse matrices as compressed rows, whole or in shards."""

from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from aftertaste._core.arrays import Array, Floats, Ints, Mask
from aftertaste._core.jit import inline, kernel
from aftertaste._core.simd import aligned_zeros, as_lanes, load, store, zero
from aftertaste.parallel import LocalShards, Shards

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix


class Csr(NamedTuple):
    """Compressed sparse rows.

    Unsigned indices spare kernels a test for negative ones. Cast an offset before adding a signed
    number to it: in NumPy and Numba, uint64 with int64 gives float64.
    """

    offsets: Ints  # uint64
    columns: Ints  # uint32, in no particular order within a row
    values: Floats  # float32

    @classmethod
    def of(cls, offsets: Array, columns: Array, values: Array) -> "Csr":
        kinds = zip((offsets, columns, values), (np.uint64, np.uint32, np.float32), strict=True)
        return cls(*(np.ascontiguousarray(array, kind) for array, kind in kinds))

    def lengths(self) -> Ints:
        return np.diff(self.offsets).astype(np.int64)

    def entry_rows(self) -> Ints:
        """The row of each entry."""
        return np.repeat(np.arange(len(self.offsets) - 1, dtype=np.uint32), self.lengths())

    def take(self, chosen: Mask) -> "Csr":
        """The chosen rows, numbered anew."""
        lengths = self.lengths()
        kept = np.repeat(chosen, lengths)
        return Csr.of(row_offsets(lengths[chosen]), self.columns[kept], self.values[kept])

    def keep(self, entries: Mask) -> "Csr":
        """The same rows, with only the chosen entries."""
        return Csr.of(
            row_offsets(entries)[self.offsets], self.columns[entries], self.values[entries]
        )

    def transposed(self, width: int) -> "Csr":
        """Within each row of the result, entries keep their order. Repeated ones stay apart."""
        sparse = self.to_scipy(width).tocsc()
        return Csr.of(sparse.indptr, sparse.indices, sparse.data)

    def to_scipy(self, width: int) -> "csr_matrix":
        from scipy.sparse import csr_matrix

        arrays = self.values, self.columns.view(np.int32), self.offsets.astype(np.int64)
        return csr_matrix(arrays, shape=(len(self.offsets) - 1, width))


def row_offsets(lengths: Ints | Mask) -> Ints:
    """Where rows of these lengths start, and where the last ends."""
    return np.append(0, np.cumsum(lengths))


@inline
def dot_row(rows: Csr, row: int, weights: Array) -> Array:
    # Two sums, so that each addition need not wait for the one before.
    at, end, one = rows.offsets[row], rows.offsets[row + 1], np.uint64(1)
    even = odd = zero(weights)
    while at + one < end:
        even += load(weights, rows.columns[at]) * rows.values[at]
        odd += load(weights, rows.columns[at + one]) * rows.values[at + one]
        at += one + one
    if at < end:
        even += load(weights, rows.columns[at]) * rows.values[at]
    return even + odd  # type: ignore[no-any-return]


@inline
def add_scaled_row(rows: Csr, row: int, scale: Array, out: Array) -> None:
    for at in range(rows.offsets[row], rows.offsets[row + 1]):
        column = rows.columns[at]
        store(out, column, load(out, column) + scale * rows.values[at])


@kernel
def _multiply(rows: Csr, weights: Array, out: Array) -> None:
    for row in range(len(out)):
        store(out, row, dot_row(rows, row, weights))


@kernel
def _add_transposed(rows: Csr, per_row: Array, out: Array) -> None:
    for row in range(len(per_row)):
        add_scaled_row(rows, row, load(per_row, row), out)


@kernel
def _add_squares(rows: Csr, out: Floats) -> None:
    for at in range(len(rows.values)):
        out[rows.columns[at]] += rows.values[at] ** 2


def _product(rows: Csr, weights: Floats) -> Floats:
    out = np.empty((len(rows.offsets) - 1, weights.shape[1]), np.float32)
    _multiply(rows, as_lanes(weights), as_lanes(out))
    return out


def add_transposed_product(rows: Csr, per_row: Floats, out: Floats) -> None:
    _add_transposed(rows, as_lanes(np.ascontiguousarray(per_row, np.float32)), as_lanes(out))


@dataclass(frozen=True)
class Matrix:
    """Products are compiled once for each number of dense columns, so keep to 1, 2, 8 or 16."""

    shards: Shards[Csr]
    bounds: Ints
    """Shard `i` holds rows `bounds[i]` up to `bounds[i + 1]`."""
    width: int

    @classmethod
    def of(cls, sparse: "csr_matrix", shard_rows: int = 8192) -> "Matrix":
        bounds = np.append(np.arange(0, max(sparse.shape[0], 1), shard_rows), sparse.shape[0])
        pieces = [sparse[start:stop] for start, stop in pairwise(bounds)]
        shards = [Csr.of(piece.indptr, piece.indices, piece.data) for piece in pieces]
        return cls(LocalShards(shards), bounds, sparse.shape[1])

    def __len__(self) -> int:
        return int(self.bounds[-1])

    def colocate(self, per_row: Array) -> Shards[Array]:
        return self.shards.colocate_rows(per_row, self.bounds)

    def times(self, weights: Floats) -> Floats:
        """X·weights, for weights of shape (width, k)."""
        if len(weights) != self.width:
            raise ValueError(f"{len(weights)} weights do not fit {self.width} columns")
        weights = np.ascontiguousarray(weights, np.float32)
        return np.concatenate(list(self.shards.gather(_product, weights)))

    def transposed_times(self, per_row: Floats) -> Floats:
        """Xᵀ·per_row, for per_row of shape (rows, k)."""
        if len(per_row) != len(self):
            raise ValueError(f"{len(per_row)} values do not fit {len(self)} rows")
        zeros = partial(aligned_zeros, self.width, per_row.shape[1])
        return self.shards.accumulate(add_transposed_product, zeros, self.colocate(per_row))[0]

    def column_squares(self) -> Floats:
        """The diagonal of XᵀX."""
        return self.shards.accumulate(_add_squares, partial(np.zeros, self.width, np.float32))[0]

    def take(self, chosen: Mask) -> "Matrix":
        bounds = row_offsets(chosen)[self.bounds]
        return Matrix(self.shards.map(Csr.take, self.colocate(chosen)), bounds, self.width)

    def joined(self) -> Csr:
        """All shards as one, in this process, for learners that visit rows in random order."""
        if len(self.shards) == 1:
            return next(self.shards.gather(Csr._make))
        offsets = row_offsets(np.concatenate(list(self.shards.gather(Csr.lengths))))
        columns, values = np.empty(offsets[-1], np.uint32), np.empty(offsets[-1], np.float32)
        shards = self.shards.gather(Csr._make)
        for (start, stop), shard in zip(pairwise(offsets[self.bounds]), shards, strict=True):
            columns[start:stop], values[start:stop] = shard.columns, shard.values
        return Csr.of(offsets, columns, values)

    def to_scipy(self) -> "csr_matrix":
        return self.joined().to_scipy(self.width)


BLOCK = 16


def times_wide(matrix: Matrix, weights: Floats) -> Floats:
    """`matrix.times(weights)` in blocks of one width, so that nothing more is compiled."""
    if weights.shape[1] == 1:
        return matrix.times(weights)
    if len(matrix) == 1:
        # Spares a single prediction a padded copy of every weight.
        _, columns, values = matrix.joined()
        return np.asarray(values[None] @ weights[columns])
    products = np.empty((len(matrix), weights.shape[1]), np.float32)
    block = aligned_zeros(len(weights), BLOCK)
    for start in range(0, weights.shape[1], BLOCK):
        count = min(BLOCK, weights.shape[1] - start)
        block[:, :count] = weights[:, start : start + count]
        products[:, start : start + count] = matrix.times(block)[:, :count]
    return products


def by_column(matrix: Matrix) -> Csr:
    """The transpose, in this process."""
    return matrix.joined().transposed(matrix.width)


def square_lengths(matrix: Matrix) -> Floats:
    return np.concatenate(list(matrix.shards.gather(row_squares)))


def row_squares(rows: Csr) -> Floats:
    running = np.append(0, np.cumsum(np.square(rows.values), dtype=float))
    return np.diff(running[rows.offsets]).astype(np.float32)

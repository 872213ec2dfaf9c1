"""The sampler's state for the users, or for the items."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from aftertaste._core.arrays import Floats, Ints
from aftertaste._core.simd import as_lanes
from aftertaste.features.csr import Csr
from aftertaste.learners.collaborative.bpmf.kernels import (
    BATCH,
    Block,
    NormalPool,
    Workspace,
    add_cross,
    apply_changes,
    draw_changes,
    multiply,
    subtract_products,
)
from aftertaste.learners.collaborative.bpmf.priors import SideInformation, VectorPrior
from aftertaste.parallel import map_ranges, parallel_map

_SHARD_COST = 150_000
_COST_OF_A_VECTOR = 20
"""In ratings."""


class _Shard(NamedTuple):
    """A run of users or items that one thread draws, with its own part of each array."""

    rows: slice
    ratings: Csr
    workspace: Workspace
    vectors: Block
    design: Block
    means: Block
    changes: Block
    sums: Block


class LatentVectors:
    """`codes` has the user (or item) of each rating, and `ratings` a row for each of them.

    `positions` says which rating each entry of `ratings` is, as for `draw_changes`.
    """

    def __init__(
        self,
        codes: Ints,
        ratings: Csr,
        positions: Ints,
        side_information: SideInformation,
        rank: int,
        random: np.random.Generator,
    ) -> None:
        self.codes, self.counts, self.size = codes, ratings.lengths(), rank + 1
        self._ratings, self._positions = ratings, positions
        self.prior = VectorPrior(side_information, self.size)
        count, self.width = len(side_information.matrix), -(-self.size // 16) * 16
        self.vectors, self.design, self.means, self.changes = (
            Block.zeros(count, self.width) for _ in range(4)
        )
        # As regressors they are `design`, which has 1 for the offset. `means` are those of the last
        # draw's distribution, a steadier estimate than the draw itself (Rao and Blackwell).
        self.design.numbers[:, 0] = 1
        self.mean, self.covariance = np.zeros(self.size), self.prior.initial_covariance
        self.total_variance = np.zeros(count, np.float32)
        costs = ratings.offsets.astype(np.int64) + _COST_OF_A_VECTOR * np.arange(count + 1)
        cuts = np.linspace(0, costs[-1], 2 * round(costs[-1] / _SHARD_COST / 2) + 1)[1:-1]
        bounds = np.unique([0, *np.searchsorted(costs, cuts), count]).tolist()
        self._shards = [self._shard(start, stop) for start, stop in pairwise(bounds)]
        self._random = random

    def _shard(self, start: int, stop: int) -> _Shard:
        rows, blocks = slice(start, stop), (self.vectors, self.design, self.means, self.changes)
        vectors, design, means, changes = (Block(b.numbers[rows], b.lanes[rows]) for b in blocks)
        ratings = self._ratings._replace(offsets=self._ratings.offsets[start : stop + 1])
        sums = Block.zeros(len(self.prior.side_information.groups) + self.width, self.width)
        return _Shard(
            rows, ratings, Workspace.of(self.width), vectors, design, means, changes, sums
        )

    def draw(
        self,
        other: "LatentVectors",
        residuals: Floats,
        weights: Floats,
        normals: NormalPool,
        keep: bool,
    ) -> None:
        """Redraw every vector and then their prior, and update `residuals`."""
        prior, side_information = self.prior, self.prior.side_information.matrix
        precision = self.padded(prior.precision, self.width)
        to_gradient = self.padded(prior.coefficients @ prior.precision, side_information.shape[1])
        variance_weights = self.padded(np.diag(other.prior.covariance)[None] * keep, 1)
        variance_weights.numbers[0, 0] = keep

        def draw_shard(job: tuple[_Shard, Floats]) -> Floats:
            (rows, ratings, workspace, vectors, design, means, changes, sums), noise = job
            multiply(side_information[rows], to_gradient.lanes, means.lanes)
            multiply(vectors.numbers, precision.lanes, changes.lanes)
            means.numbers[:] -= changes.numbers
            draw_changes(
                ratings, self._positions, residuals, weights, other.design.lanes, precision.lanes,
                self.size, as_lanes(noise.reshape(-1, BATCH)), workspace, means, changes.numbers,
            )  # fmt: skip
            apply_changes(
                changes.lanes, variance_weights.lanes, vectors.lanes, means.lanes, design,
                self.total_variance[rows],
            )  # fmt: skip
            sums.numbers[:] = 0
            add_cross(side_information[rows], vectors.lanes, sums.lanes[: -self.width])
            add_cross(vectors.numbers, vectors.lanes, sums.lanes[-self.width :])
            return sums.numbers[:, : self.size].astype(np.float64)

        batches = [-(-len(shard.means.lanes) // BATCH) for shard in self._shards]
        noises = [normals.take(count * self.size * BATCH) for count in batches]
        sums = np.sum(
            list(parallel_map(draw_shard, zip(self._shards, noises, strict=True))), axis=0
        )
        changes, design = self.changes.lanes, other.design.lanes
        map_ranges(
            lambda a, b: subtract_products(
                changes, self.codes[a:b], design, other.codes[a:b], residuals[a:b]
            ),
            len(residuals),
            _SHARD_COST,
        )
        self.mean = sums[0] / len(side_information)
        crossed, squares = sums[: -self.width], sums[-self.width :][: self.size]
        prior.draw(crossed, squares, self._random)
        # Among all, the covariance is the prior's plus that of what side information predicts.
        self.covariance = prior.covariance + prior.covariance_of_means()

    def offset_residuals(self) -> tuple[Floats, float]:
        """How far each offset lies from what its prior expects, and the precision of that."""
        row = self.prior.precision[0] / self.prior.precision[0, 0]
        coefficients = (self.prior.coefficients @ row).astype(np.float32)
        expected = np.einsum("ij,j->i", self.prior.side_information.matrix, coefficients)
        actual = np.einsum("ij,j->i", self.vectors.numbers[:, : self.size], row.astype(np.float32))
        return actual - expected, float(self.prior.precision[0, 0])

    def padded(self, matrix: Floats, rows: int) -> Block:
        block = Block.zeros(rows, self.width)
        block.numbers[: len(matrix), : self.size] = matrix
        return block

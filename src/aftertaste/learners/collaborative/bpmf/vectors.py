"""The sampler's state for the users, or for the items."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from aftertaste._core.arrays import Floats, Ints
from aftertaste._core.simd import as_lanes
from aftertaste.features.interactions import group_starts
from aftertaste.learners.collaborative.bpmf.kernels import (
    BATCH,
    Block,
    Links,
    NormalPool,
    Workspace,
    add_cross,
    apply_changes,
    draw_changes,
    multiply,
    subtract_products,
)
from aftertaste.learners.collaborative.bpmf.side_information import SideInformation
from aftertaste.parallel import map_ranges, parallel_map

# Variances are in units of the ratings' own.
_OFFSET_VARIANCE = 0.1
_FACTOR_VARIANCE = 0.08
_GUESS_WEIGHT = 10
_TRAIT_RATE = 1.0
_SHARD_COST = 150_000
_COST_OF_A_VECTOR = 20
"""In ratings."""


def link(own: Ints, count: int, partners: Ints) -> Links:
    rows = np.argsort(own, kind="stable")
    return Links(group_starts(own, count), rows.astype(np.uint32), partners[rows])


class Prior:
    """Vectors are normal about a linear function of their traits, with a learned covariance."""

    def __init__(self, traits: SideInformation, size: int) -> None:
        self.traits = traits
        self.guess = np.diag([_OFFSET_VARIANCE, *[_FACTOR_VARIANCE] * (size - 1)])
        self.covariance, self.precision = self.guess, np.linalg.inv(self.guess)
        self.coefficients = np.zeros((len(traits.groups), size))
        self._strengths = np.ones(traits.groups.max() + 1)
        self._gram = (traits.matrix.T @ traits.matrix).astype(np.float64)

    def draw(self, crossed: Floats, squares: Floats, random: np.random.Generator) -> None:
        """Redraw from traitsᵀ·vectors and vectorsᵀ·vectors (Simm and others' Macau)."""
        groups, size = self.traits.groups, len(squares)
        root = np.linalg.inv(np.linalg.cholesky(self._gram + np.diag(self._strengths[groups])))
        explained = root @ crossed
        scatter = squares - explained.T @ explained + _GUESS_WEIGHT * self.guess
        freedom = len(self.traits.matrix) + _GUESS_WEIGHT + size
        # Bartlett's decomposition of a Wishart draw.
        bartlett = np.tril(random.standard_normal((size, size)), -1)
        np.fill_diagonal(bartlett, np.sqrt(random.chisquare(freedom - np.arange(size))))
        spread = np.linalg.solve(bartlett, np.linalg.cholesky(scatter + size * self.guess).T)
        self.covariance = spread.T @ spread
        self.precision = np.linalg.inv(self.covariance)
        self.coefficients = root.T @ (explained + random.standard_normal(crossed.shape) @ spread)
        sizes = ((self.coefficients @ self.precision) * self.coefficients).sum(axis=1)
        shape = 1 + np.bincount(groups) * size / 2
        self._strengths = random.standard_gamma(shape) / (
            _TRAIT_RATE + np.bincount(groups, sizes) / 2
        )

    def spread_of_means(self) -> Floats:
        count = len(self.traits.matrix)
        centred = self._gram / count - np.outer(self._gram[0], self._gram[0]) / count**2
        return np.asarray(self.coefficients.T @ centred @ self.coefficients)


class _Shard(NamedTuple):
    """A run of users or items that one thread draws, with its own part of each array."""

    own: slice
    links: Links
    scratch: Workspace
    vectors: Block
    design: Block
    means: Block
    changes: Block
    sums: Block


class LatentVectors:
    def __init__(
        self,
        codes: Ints,
        links: Links,
        traits: SideInformation,
        rank: int,
        random: np.random.Generator,
    ) -> None:
        self.codes, self.links, self.size = codes, links, rank + 1
        self.prior = Prior(traits, self.size)
        count, self.width = len(traits.matrix), -(-self.size // 16) * 16
        self.vectors, self.design, self.means, self._changes = (
            Block.zeros(count, self.width) for _ in range(4)
        )
        # The other side sees `design`, which has 1 for the offset. `means` are those of the last
        # draw's distribution, a steadier estimate than the draw itself (Rao and Blackwell).
        self.design.numbers[:, 0] = 1
        self.centre, self.spread = np.zeros(self.size), self.prior.guess
        self.total_doubt = np.zeros(count, np.float32)
        costs = links.starts + _COST_OF_A_VECTOR * np.arange(count + 1)
        cuts = np.linspace(0, costs[-1], 2 * round(costs[-1] / _SHARD_COST / 2) + 1)[1:-1]
        bounds = np.unique([0, *np.searchsorted(costs, cuts), count]).tolist()
        self._shards = [self._shard(start, stop) for start, stop in pairwise(bounds)]
        self._random = random

    def _shard(self, start: int, stop: int) -> _Shard:
        own, blocks = slice(start, stop), (self.vectors, self.design, self.means, self._changes)
        vectors, design, means, changes = (Block(b.numbers[own], b.lanes[own]) for b in blocks)
        links = self.links._replace(starts=self.links.starts[start : stop + 1])
        sums = Block.zeros(len(self.prior.traits.groups) + self.width, self.width)
        return _Shard(own, links, Workspace.of(self.width), vectors, design, means, changes, sums)

    def draw(
        self,
        other: "LatentVectors",
        residuals: Floats,
        weights: Floats,
        normals: NormalPool,
        keep: bool,
    ) -> None:
        """Redraw every vector and then their prior, and update `residuals`."""
        prior, traits = self.prior, self.prior.traits.matrix
        precision = self.padded(prior.precision, self.width)
        pull_of_traits = self.padded(prior.coefficients @ prior.precision, traits.shape[1])
        doubt_weights = self.padded(np.diag(other.prior.covariance)[None] * keep, 1)
        doubt_weights.numbers[0, 0] = keep

        def draw_shard(job: tuple[_Shard, Floats]) -> Floats:
            (own, links, scratch, vectors, design, means, changes, sums), noise = job
            multiply(traits[own], pull_of_traits.lanes, means.lanes)
            multiply(vectors.numbers, precision.lanes, changes.lanes)
            means.numbers[:] -= changes.numbers
            draw_changes(
                links, residuals, weights, other.design.lanes, precision.lanes,
                self.size, as_lanes(noise.reshape(-1, BATCH)), scratch, means, changes.numbers,
            )  # fmt: skip
            apply_changes(
                changes.lanes, doubt_weights.lanes, vectors.lanes, means.lanes, design,
                self.total_doubt[own],
            )  # fmt: skip
            sums.numbers[:] = 0
            add_cross(traits[own], vectors.lanes, sums.lanes[: -self.width])
            add_cross(vectors.numbers, vectors.lanes, sums.lanes[-self.width :])
            return sums.numbers[:, : self.size].astype(np.float64)

        batches = [-(-len(shard.means.lanes) // BATCH) for shard in self._shards]
        noises = [normals.take(count * self.size * BATCH) for count in batches]
        sums = np.sum(
            list(parallel_map(draw_shard, zip(self._shards, noises, strict=True))), axis=0
        )
        changes, design = self._changes.lanes, other.design.lanes
        map_ranges(
            lambda a, b: subtract_products(
                changes, self.codes[a:b], design, other.codes[a:b], residuals[a:b]
            ),
            len(residuals),
            _SHARD_COST,
        )
        self.centre = sums[0] / len(traits)
        crossed, squares = sums[: -self.width], sums[-self.width :][: self.size]
        prior.draw(crossed, squares, self._random)
        # Among all, the covariance is the prior's plus that of what their traits predict.
        self.spread = prior.covariance + prior.spread_of_means()

    def offset_surprises(self) -> tuple[Floats, float]:
        """How far each offset lies from what its prior expects, and the precision of that."""
        row = self.prior.precision[0] / self.prior.precision[0, 0]
        of_traits = (self.prior.coefficients @ row).astype(np.float32)
        expected = np.einsum("ij,j->i", self.prior.traits.matrix, of_traits)
        actual = np.einsum("ij,j->i", self.vectors.numbers[:, : self.size], row.astype(np.float32))
        return actual - expected, float(self.prior.precision[0, 0])

    def padded(self, matrix: Floats, rows: int) -> Block:
        block = Block.zeros(rows, self.width)
        block.numbers[: len(matrix), : self.size] = matrix
        return block

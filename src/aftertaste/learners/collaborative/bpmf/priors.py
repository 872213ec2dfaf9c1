"""The priors of the vectors: during sampling, and for a user whom the model has not seen."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from aftertaste._core.arrays import Floats, Ints
from aftertaste._core.serialization import State
from aftertaste.features.csr import Csr

_COMPONENTS = 30
_POWER_STEPS = 3
_STYLES = 48
_FEEDBACK_SHRINKAGE = 8
# Variances are in units of the ratings' own.
_OFFSET_VARIANCE = 0.1
_FACTOR_VARIANCE = 0.08
_PRIOR_WEIGHT = 10
_GAMMA_RATE = 1.0
_MIN_USERS = 20
"""Fewer users than this would say too little, and too much about each of them."""


class SideInformation(NamedTuple):
    """What is known of users or items apart from their ratings' values."""

    matrix: Floats
    """A row for each user or item. Zero columns pad the width to a multiple of four."""
    groups: Ints
    """Columns of one group share the penalty on their coefficients."""

    @classmethod
    def of(cls, *blocks: Floats) -> "SideInformation":
        widths = [block.shape[1] for block in blocks]
        padding = np.zeros((len(blocks[0]), -sum(widths) % 4), np.float32)
        groups = np.repeat(np.arange(len(blocks) + 1), [*widths, padding.shape[1]])
        return cls(np.hstack([*blocks, padding], dtype=np.float32), groups)


def activity(ratings: Csr) -> list[Floats]:
    """A constant, and how much each has rated or been rated."""
    counts = np.log1p(ratings.lengths())[:, None]
    if len(counts) > 1:
        counts[-1] = counts[:-1].min()  # A new user or item is most like the least active.
    return [np.ones_like(counts), counts - counts.mean()]


def implicit_feedback_svd(ratings: Csr, width: int, random: np.random.Generator) -> Floats:
    """Who rated what, as its leading principal components: SVD++ in a few columns."""
    counts = ratings.lengths()
    # A row with one rating would only repeat that column, and take from the column's own offset.
    weights = (
        np.maximum(counts - 1, 0) / (counts + _FEEDBACK_SHRINKAGE) / np.sqrt(np.maximum(counts, 1))
    )
    shares = np.repeat(weights, counts).astype(np.float32)
    shares[ratings.offsets[-2] :] = 0
    rated = ratings._replace(values=shares).to_scipy(width)
    directions = random.standard_normal((width, min(_COMPONENTS, width)), np.float32)
    for _ in range(_POWER_STEPS):
        directions = _orthonormal(rated.T @ (rated @ directions))
    components: Floats = rated @ directions
    components -= components.mean(axis=0)
    return components


def one_hot_frequent(codes: Ints) -> Floats:
    """One column for each of the most frequent labels."""
    counts = np.bincount(codes[codes >= 0])
    frequent = np.argsort(-counts, kind="stable")[:_STYLES]
    return np.asarray(codes[:, None] == frequent[counts[frequent] > 2], np.float32)


def _orthonormal(columns: Any) -> Floats:
    squares, axes = np.linalg.eigh((columns.T @ columns).astype(np.float64))
    real = squares > squares.max(initial=0) * 1e-7
    return np.asarray(columns @ (axes[:, real] / np.sqrt(squares[real])).astype(np.float32))


class VectorPrior:
    """Vectors are normal about a linear function of side information, with a learned covariance."""

    def __init__(self, side_information: SideInformation, size: int) -> None:
        self.side_information = side_information
        self.initial_covariance = np.diag([_OFFSET_VARIANCE, *[_FACTOR_VARIANCE] * (size - 1)])
        self.covariance, self.precision = (
            self.initial_covariance,
            np.linalg.inv(self.initial_covariance),
        )
        self.coefficients = np.zeros((len(side_information.groups), size))
        self._penalties = np.ones(side_information.groups.max() + 1)
        self._gram = (side_information.matrix.T @ side_information.matrix).astype(np.float64)

    def start_correlated(self, correlation: float) -> None:
        """Start the chain with the first factor following the offset. The prior is unchanged."""
        self.covariance = self.initial_covariance.copy()
        self.covariance[[0, 1], [1, 0]] = correlation * np.sqrt(_OFFSET_VARIANCE * _FACTOR_VARIANCE)
        self.precision = np.linalg.inv(self.covariance)

    def draw(self, crossed: Floats, squares: Floats, random: np.random.Generator) -> None:
        """Redraw from Fᵀ·vectors and vectorsᵀ·vectors, where F is the side information."""
        groups, size = self.side_information.groups, len(squares)
        root = np.linalg.inv(np.linalg.cholesky(self._gram + np.diag(self._penalties[groups])))
        explained = root @ crossed
        scatter = squares - explained.T @ explained + _PRIOR_WEIGHT * self.initial_covariance
        freedom = len(self.side_information.matrix) + _PRIOR_WEIGHT + size
        # Bartlett's decomposition of a Wishart draw.
        bartlett = np.tril(random.standard_normal((size, size)), -1)
        np.fill_diagonal(bartlett, np.sqrt(random.chisquare(freedom - np.arange(size))))
        covariance_root = np.linalg.solve(
            bartlett, np.linalg.cholesky(scatter + size * self.initial_covariance).T
        )
        self.covariance = covariance_root.T @ covariance_root
        self.precision = np.linalg.inv(self.covariance)
        self.coefficients = root.T @ (
            explained + random.standard_normal(crossed.shape) @ covariance_root
        )
        sizes = ((self.coefficients @ self.precision) * self.coefficients).sum(axis=1)
        shape = 1 + np.bincount(groups) * size / 2
        self._penalties = random.standard_gamma(shape) / (
            _GAMMA_RATE + np.bincount(groups, sizes) / 2
        )

    def covariance_of_means(self) -> Floats:
        count = len(self.side_information.matrix)
        centred = self._gram / count - np.outer(self._gram[0], self._gram[0]) / count**2
        return np.asarray(self.coefficients.T @ centred @ self.coefficients)


@dataclass(frozen=True, eq=False)
class ColdStartPrior(State, tag="cold_start_prior"):
    """What to expect of a new user. Regulars differ from those who rate once, and are steadier.

    Row k is about the users with 2**k ratings or more.
    """

    vectors: Floats
    noise: Floats
    covariance: Floats
    """Of the vectors of all users."""

    def __post_init__(self) -> None:
        groups, width = self.vectors.shape
        self.require(groups and self.noise.shape == (groups,), "a noise level a group")
        self.require(self.covariance.shape == (width, width), "a square covariance")

    @classmethod
    def of(
        cls, counts: Ints, vectors: Floats, noise: Floats, covariance: Floats
    ) -> "ColdStartPrior":
        """The last of `vectors` and of `noise` is for an unknown user."""
        groups = [counts >= 2**k for k in range(int(counts.max()).bit_length())]
        unknown = np.arange(len(counts)) == len(counts) - 1
        groups = [group for group in groups if group.sum() >= _MIN_USERS] or [unknown]
        means = np.array([vectors[group].mean(axis=0) for group in groups])
        return cls(means, np.array([np.median(noise[group]) for group in groups]), covariance)

    def for_count(self, ratings: int) -> tuple[Floats, float]:
        row = min(max(ratings, 1).bit_length(), len(self.noise)) - 1
        return self.vectors[row], float(self.noise[row])

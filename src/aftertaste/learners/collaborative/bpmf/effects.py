"""Gibbs updates for the levels of each additive term, and for the precision of the noise."""

from abc import ABC, abstractmethod

import numpy as np

from aftertaste._core.arrays import Floats, Ints
from aftertaste._core.jit import kernel
from aftertaste.features.csr import row_offsets
from aftertaste.learners.collaborative.bpmf.design import level_keys
from aftertaste.learners.collaborative.bpmf.kernels import NormalPool

# Variances are in units of the ratings' own. The prior counts for this many well-measured levels.
_PRIOR_VARIANCE = 0.01
_PRIOR_WEIGHT = 0.5
NOISE_PRIOR_WEIGHT = 20
"""Each user's or item's noise is shrunk to that of its band as if by this many ratings."""
_BAND_PRIOR_WEIGHT = 10
_MIN_NOISE = 0.02


class Effect(ABC):
    """Levels that share a normal prior, whose variance is learned."""

    def __init__(self, count: int) -> None:
        self.values, self.means, self._total = np.zeros((3, count), np.float32)
        self.variance, self._total_variance, self._kept = _PRIOR_VARIANCE, 0.0, 0

    @property
    def mean_levels(self) -> Floats:
        return np.asarray(self._total / max(self._kept, 1))

    @property
    def mean_variance(self) -> float:
        return self._total_variance / self._kept

    def draw(self, residuals: Floats, weights: Floats, normals: NormalPool, keep: bool) -> None:
        """Redraw every level, and update `residuals`."""
        noise = normals.take(len(self.values))
        squares, freedom = self._draw(residuals, weights, noise)
        # MacKay's update. Drawing the variance instead takes hundreds of sweeps to settle.
        prior = _PRIOR_VARIANCE * _PRIOR_WEIGHT
        self.variance = (squares + prior) / (freedom + _PRIOR_WEIGHT)
        if keep:
            self._total += self.means
            self._total_variance += self.variance
            self._kept += 1

    @abstractmethod
    def _draw(self, residuals: Floats, weights: Floats, noise: Floats) -> tuple[float, float]:
        """Returns the sum of the squared means, and the effective degrees of freedom."""


class KeyedEffect(Effect):
    """Each row has one level, which it multiplies by its slope."""

    def __init__(self, firsts: Ints, seconds: Ints, slopes: Floats) -> None:
        known, span = (firsts >= 0) & (seconds >= 0), max(int(seconds.max()), 0) + 1
        pairs = (firsts.astype(np.int64) * span + seconds) * known
        if pairs.max() < 8 * len(pairs):
            is_seen = np.bincount(pairs) > 0
            seen, levels = np.flatnonzero(is_seen), (np.cumsum(is_seen) - 1)[pairs]
        else:
            seen, levels = np.unique(pairs, return_inverse=True)
        self.keys = level_keys(seen // span, seen % span)
        self._levels, self._slopes = levels.astype(np.uint32), slopes * known
        super().__init__(len(self.keys))
        self._weights: Floats = np.ones(1, np.float32)

    def precisions(self) -> Floats:
        """What the rows added to each level's precision, at the last draw."""
        return np.asarray(np.bincount(self._levels, self._weights * self._slopes**2), float)

    def _draw(self, residuals: Floats, weights: Floats, noise: Floats) -> tuple[float, float]:
        self._weights = weights
        return _draw_levels(
            self._levels, self._slopes, residuals, weights,
            1 / self.variance, noise, self.values, self.means,
        )  # fmt: skip


class WordEffect(Effect):
    """Each row has any number of levels: `rows[k]` has the level `words[k]`."""

    def __init__(self, rows: Ints, words: Ints, count: int) -> None:
        self._rows = rows[np.argsort(words, kind="stable")].astype(np.uint32)
        self._starts = row_offsets(np.bincount(words, minlength=count))
        super().__init__(count)

    def mean_sums(self, rows: int) -> Floats:
        values = np.repeat(self.mean_levels, np.diff(self._starts))
        return np.asarray(np.bincount(self._rows, values, rows), float)

    def _draw(self, residuals: Floats, weights: Floats, noise: Floats) -> tuple[float, float]:
        return _draw_in_turn(
            self._starts, self._rows, residuals, weights,
            1 / self.variance, noise, self.values, self.means,
        )  # fmt: skip


class NoisePrecision:
    """The users' factor of each rating's precision, or the items'."""

    def __init__(self, codes: Ints, counts: Ints, initial: float) -> None:
        self._codes, self._freedom = codes, (counts + NOISE_PRIOR_WEIGHT).astype(np.float32)
        # Those who rate once are noisier than regulars, so each doubling has its own typical noise.
        self._bands = np.log2(np.maximum(counts, 1)).astype(np.uint32)
        self._band_sizes = np.bincount(self._bands)
        self._typical = np.full(len(self._band_sizes), float(initial))
        self._precisions = np.full(len(counts), 1 / initial, np.float32)
        self._total, self._kept = np.zeros(len(counts), np.float32), 0

    @property
    def mean_variances(self) -> Floats:
        return np.asarray(self._total / (self._freedom - 2) / self._kept)

    def draw(self, residuals: Floats, weights: Floats, normals: NormalPool, keep: bool) -> None:
        """Redraw every precision, and update `weights`."""
        squares, sums = _draw_precisions(
            self._codes, residuals, weights, self._freedom, self._bands, self._typical,
            normals.take(len(self._bands)), self._precisions,
        )  # fmt: skip
        prior = _BAND_PRIOR_WEIGHT * sums.sum() / len(self._bands)
        self._typical = (self._band_sizes + _BAND_PRIOR_WEIGHT) / (sums + prior)
        if keep:
            self._total += squares
            self._kept += 1


@kernel
def _draw_levels(
    levels: Ints,
    slopes: Floats,
    residuals: Floats,
    weights: Floats,
    prior: float,
    noise: Floats,
    values: Floats,
    means: Floats,
) -> tuple[float, float]:
    gradients, precisions = np.zeros(len(values), np.float32), np.zeros(len(values), np.float32)
    for row in range(len(levels)):
        weight = weights[row] * slopes[row]
        gradients[levels[row]] += weight * residuals[row]
        precisions[levels[row]] += weight * slopes[row]
    changes = gradients  # Each gradient is used once, so its memory is reused.
    squares = freedom = 0.0
    for level in range(len(values)):
        variance = np.float32(1) / (precisions[level] + np.float32(prior))
        mean = (gradients[level] + precisions[level] * values[level]) * variance
        drawn = mean + noise[level] * np.sqrt(variance)
        squares += mean * mean
        freedom += precisions[level] * variance
        changes[level] = drawn - values[level]
        means[level], values[level] = mean, drawn
    for row in range(len(levels)):
        residuals[row] -= changes[levels[row]] * slopes[row]
    return squares, freedom


@kernel
def _draw_in_turn(
    starts: Ints,
    rows: Ints,
    residuals: Floats,
    weights: Floats,
    prior: float,
    noise: Floats,
    values: Floats,
    means: Floats,
) -> tuple[float, float]:
    squares = freedom = 0.0
    for level in range(len(values)):
        gradient = precision = 0.0
        for at in range(starts[level], starts[level + 1]):
            gradient += weights[rows[at]] * residuals[rows[at]]
            precision += weights[rows[at]]
        mean = (gradient + precision * values[level]) / (precision + prior)
        drawn = mean + noise[level] / np.sqrt(precision + prior)
        squares += mean * mean
        freedom += precision / (precision + prior)
        for at in range(starts[level], starts[level + 1]):
            residuals[rows[at]] -= drawn - values[level]
        means[level], values[level] = mean, drawn
    return squares, freedom


@kernel
def _draw_precisions(
    codes: Ints,
    residuals: Floats,
    weights: Floats,
    freedom: Floats,
    bands: Ints,
    typical: Floats,
    noise: Floats,
    precisions: Floats,
) -> tuple[Floats, Floats]:
    """Returns each user's or item's sum of squares, and each band's sum of precisions."""
    squares, changes = np.zeros(len(bands), np.float32), np.zeros(len(bands), np.float32)
    sums = np.zeros(len(typical))
    for row in range(len(codes)):
        squares[codes[row]] += weights[row] * residuals[row] * residuals[row]
    for group in range(len(bands)):
        squares[group] = (
            squares[group] / precisions[group] + NOISE_PRIOR_WEIGHT * typical[bands[group]]
        )
        # Wilson and Hilferty's chi-squared draw, which is close at this many degrees of freedom.
        variance = 2 / (9 * freedom[group])
        root = max(1 - variance + noise[group] * np.sqrt(variance), 0.3)
        drawn = min(freedom[group] * root * root * root / squares[group], 1 / _MIN_NOISE)
        changes[group], precisions[group] = drawn / precisions[group], drawn
        sums[bands[group]] += drawn
    for row in range(len(codes)):
        weights[row] *= changes[codes[row]]
    return squares, sums

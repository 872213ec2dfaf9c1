"""Drawing the levels of one additive term."""

from abc import ABC, abstractmethod

import numpy as np

from aftertaste._core.arrays import Floats, Ints
from aftertaste._core.jit import kernel
from aftertaste.features.interactions import group_starts
from aftertaste.learners.collaborative.bpmf.design import level_keys
from aftertaste.learners.collaborative.bpmf.kernels import NormalPool

# Variances are in units of the ratings' own. The guess counts for this many well-measured levels.
_GUESSED_VARIANCE = 0.01
_GUESS_WEIGHT = 0.5


class Effect(ABC):
    """Levels that share a normal prior, whose variance is learned."""

    def __init__(self, count: int) -> None:
        self.values, self.means, self._total = np.zeros((3, count), np.float32)
        self.variance, self._total_variance, self._kept = _GUESSED_VARIANCE, 0.0, 0

    @property
    def mean_levels(self) -> Floats:
        return np.asarray(self._total / max(self._kept, 1))

    @property
    def mean_variance(self) -> float:
        return self._total_variance / self._kept

    def draw(self, residuals: Floats, weights: Floats, normals: NormalPool, keep: bool) -> None:
        """Redraw every level, and update `residuals`."""
        noise = normals.take(len(self.values))
        squares, measured_levels = self._draw(residuals, weights, noise)
        # MacKay's update. Drawing the variance instead takes hundreds of sweeps to settle.
        guess = _GUESSED_VARIANCE * _GUESS_WEIGHT
        self.variance = (squares + guess) / (measured_levels + _GUESS_WEIGHT)
        if keep:
            self._total += self.means
            self._total_variance += self.variance
            self._kept += 1

    @abstractmethod
    def _draw(self, residuals: Floats, weights: Floats, noise: Floats) -> tuple[float, float]:
        """Returns the sum of the squared means, and how many levels the data has measured."""


class KeyedEffect(Effect):
    """Each row has one level, which it multiplies by its slope."""

    def __init__(self, firsts: Ints, seconds: Ints, slopes: Floats) -> None:
        known, span = (firsts >= 0) & (seconds >= 0), max(int(seconds.max()), 0) + 1
        pairs = (firsts.astype(np.int64) * span + seconds) * known
        if pairs.max() < 8 * len(pairs):
            is_met = np.bincount(pairs) > 0
            met, levels = np.flatnonzero(is_met), (np.cumsum(is_met) - 1)[pairs]
        else:
            met, levels = np.unique(pairs, return_inverse=True)
        self.keys = level_keys(met // span, met % span)
        self._levels, self._slopes = levels.astype(np.uint32), slopes * known
        super().__init__(len(self.keys))

    def _draw(self, residuals: Floats, weights: Floats, noise: Floats) -> tuple[float, float]:
        return _draw_levels(
            self._levels, self._slopes, residuals, weights,
            1 / self.variance, noise, self.values, self.means,
        )  # fmt: skip


class WordEffect(Effect):
    """Each row has any number of levels: `rows[k]` has the level `words[k]`."""

    def __init__(self, rows: Ints, words: Ints, count: int) -> None:
        self._rows = rows[np.argsort(words, kind="stable")].astype(np.uint32)
        self._starts = group_starts(words, count)
        super().__init__(count)

    def mean_sums(self, rows: int) -> Floats:
        amounts = np.repeat(self.mean_levels, np.diff(self._starts))
        return np.asarray(np.bincount(self._rows, amounts, rows), float)

    def _draw(self, residuals: Floats, weights: Floats, noise: Floats) -> tuple[float, float]:
        return _draw_in_turn(
            self._starts, self._rows, residuals, weights,
            1 / self.variance, noise, self.values, self.means,
        )  # fmt: skip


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
    pulls, precisions = np.zeros(len(values), np.float32), np.zeros(len(values), np.float32)
    for row in range(len(levels)):
        weight = weights[row] * slopes[row]
        pulls[levels[row]] += weight * residuals[row]
        precisions[levels[row]] += weight * slopes[row]
    squares = measured_levels = 0.0
    for level in range(len(values)):
        variance = np.float32(1) / (precisions[level] + np.float32(prior))
        mean = (pulls[level] + precisions[level] * values[level]) * variance
        drawn = mean + noise[level] * np.sqrt(variance)
        squares += mean * mean
        measured_levels += precisions[level] * variance
        pulls[level] = drawn - values[level]
        means[level], values[level] = mean, drawn
    for row in range(len(levels)):
        residuals[row] -= pulls[levels[row]] * slopes[row]
    return squares, measured_levels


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
    squares = measured_levels = 0.0
    for level in range(len(values)):
        pull = precision = 0.0
        for at in range(starts[level], starts[level + 1]):
            pull += weights[rows[at]] * residuals[rows[at]]
            precision += weights[rows[at]]
        mean = (pull + precision * values[level]) / (precision + prior)
        drawn = mean + noise[level] / np.sqrt(precision + prior)
        squares += mean * mean
        measured_levels += precision / (precision + prior)
        for at in range(starts[level], starts[level + 1]):
            residuals[rows[at]] -= drawn - values[level]
        means[level], values[level] = mean, drawn
    return squares, measured_levels

"""Drawing the levels of one additive term."""

from abc import ABC, abstractmethod

import numpy as np

from aftertaste.arrays import Floats, Ints
from aftertaste.kernels import kernel

# Variances are in units of the ratings' own. The guess counts for this many well-measured levels.
_GUESSED_VARIANCE = 0.01
_GUESS_WEIGHT = 0.5


class Effect(ABC):
    """Levels that share a normal prior, whose variance is learned."""

    def __init__(self, count: int) -> None:
        self.values, self.means, self.total = np.zeros((3, count), np.float32)
        self.variance, self.total_variance = _GUESSED_VARIANCE, 0.0

    def draw(
        self, residuals: Floats, weights: Floats, random: np.random.Generator, keep: bool
    ) -> None:
        """Redraw every level, and update `residuals`."""
        noise = random.standard_normal(len(self.values), np.float32)
        squares, measured_levels = self._draw(residuals, weights, noise)
        # MacKay's update. Drawing the variance instead takes hundreds of sweeps to settle.
        guess = _GUESSED_VARIANCE * _GUESS_WEIGHT
        self.variance = (squares + guess) / (measured_levels + _GUESS_WEIGHT)
        if keep:
            self.total += self.means
            self.total_variance += self.variance

    @abstractmethod
    def _draw(self, residuals: Floats, weights: Floats, noise: Floats) -> tuple[float, float]:
        """Returns the sum of the squared means, and how many levels the data has measured."""


class KeyedEffect(Effect):
    """Each row has one level, which it multiplies by its slope."""

    def __init__(self, keys: Ints, slopes: Floats) -> None:
        self.keys, levels = np.unique(keys, return_inverse=True)
        self._levels, self._slopes = levels.astype(np.uint32), slopes * (keys >= 0)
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
        self._starts = np.append(0, np.cumsum(np.bincount(words, minlength=count)))
        super().__init__(count)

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

"""Drawing the levels of one additive term."""

from typing import NamedTuple

import numpy as np

from aftertaste.arrays import Floats, Ints
from aftertaste.kernels import kernel

# Variances are in units of the ratings' own. The guess counts for this many well-measured levels.
_GUESSED_VARIANCE = 0.01
_GUESS_WEIGHT = 0.5


class Design(NamedTuple):
    levels: Ints
    slopes: Floats
    """What each row multiplies its level by. Zero where the row has no level."""


class Effect:
    """The levels of a term, which share a normal prior whose variance is learned."""

    def __init__(self, keys: Ints, slopes: Floats) -> None:
        self.keys, levels = np.unique(keys, return_inverse=True)
        self.design = Design(levels.astype(np.uint32), slopes * (keys >= 0))
        self.per_item: Design | None = None
        self.values, self.means, self.total = np.zeros((3, len(self.keys)), np.float32)
        self.variance, self.total_variance, self.kept = _GUESSED_VARIANCE, 0.0, 0

    def nest_in(self, items: Ints, count: int) -> None:
        """Note each item's level, if the term is the same in all the rows of an item."""
        per_item = Design(np.zeros(count, np.uint32), np.zeros(count, np.float32))
        for of_item, of_row in zip(per_item, self.design, strict=True):
            of_item[items] = of_row
            if not np.array_equal(of_item[items], of_row):
                return
        self.per_item = per_item

    def draw(
        self, design: Design, residuals: Floats, weights: Floats, random: np.random.Generator
    ) -> tuple[float, float]:
        """Redraw every level and update `residuals`. Returns the evidence on the variance."""
        noise = random.standard_normal(len(self.values), np.float32)
        return _draw_levels(
            design, residuals, weights, 1 / self.variance, noise, self.values, self.means
        )

    def learn_variance(self, squares: float, measured_levels: float) -> None:
        # MacKay's update. Drawing the variance instead takes hundreds of sweeps to settle.
        guess = _GUESSED_VARIANCE * _GUESS_WEIGHT
        self.variance = (squares + guess) / (measured_levels + _GUESS_WEIGHT)

    def keep(self) -> None:
        self.total += self.means
        self.total_variance += self.variance
        self.kept += 1


@kernel
def _draw_levels(
    design: Design,
    residuals: Floats,
    weights: Floats,
    prior: float,
    noise: Floats,
    values: Floats,
    means: Floats,
) -> tuple[float, float]:
    levels, slopes = design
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

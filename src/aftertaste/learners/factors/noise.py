"""How noisy ratings are. A row's precision is its user's times its item's."""

import numpy as np

from aftertaste.arrays import Floats, Ints
from aftertaste.kernels import kernel

_GUESS_WEIGHT = 20
"""Each one's noise is pulled to that of their like as if by this many ratings."""
_BAND_GUESS_WEIGHT = 10
_LEAST_NOISE = 0.02


class Noise:
    """The share of one side."""

    def __init__(self, codes: Ints, counts: Ints, first_guess: float) -> None:
        self._codes, self._freedom = codes, counts + _GUESS_WEIGHT
        # Those who rate once are noisier than regulars, so each doubling has its own typical noise.
        self._bands = np.log2(np.maximum(counts, 1)).astype(np.intp)
        self._band_sizes = np.bincount(self._bands) + _BAND_GUESS_WEIGHT
        self._typical = np.full(len(counts), first_guess)
        self._precisions = (1 / self._typical).astype(np.float32)
        self.total = np.zeros(len(counts))

    def draw(
        self, residuals: Floats, weights: Floats, random: np.random.Generator, keep: bool
    ) -> None:
        """Redraw every precision, and update `weights`."""
        squares = _weighted_squares(self._codes, residuals, weights, len(self._bands))
        squares = squares / self._precisions + _GUESS_WEIGHT * self._typical
        drawn = random.standard_gamma(self._freedom / 2) * 2 / squares
        drawn = np.minimum(drawn, 1 / _LEAST_NOISE, dtype=np.float32)
        weights *= (drawn / self._precisions).take(self._codes)
        self._precisions = drawn
        sums = np.bincount(self._bands, drawn) + _BAND_GUESS_WEIGHT * drawn.mean()
        self._typical = (self._band_sizes / sums)[self._bands]
        if keep:
            self.total += squares / (self._freedom - 2)


@kernel
def _weighted_squares(groups: Ints, values: Floats, weights: Floats, count: int) -> Floats:
    sums = np.zeros(count)
    for row in range(len(groups)):
        sums[groups[row]] += weights[row] * values[row] * values[row]
    return sums

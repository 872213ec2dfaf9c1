"""How noisy ratings are. A row's precision is its user's times its item's."""

import numpy as np

from aftertaste._core.arrays import Floats, Ints
from aftertaste._core.jit import kernel
from aftertaste.learners.collaborative.bpmf.kernels import NormalPool

_GUESS_WEIGHT = 20
"""Each one's noise is pulled to that of their like as if by this many ratings."""
_BAND_GUESS_WEIGHT = 10
_LEAST_NOISE = 0.02


class Noise:
    """The share of one side."""

    def __init__(self, codes: Ints, counts: Ints, first_guess: float) -> None:
        self._codes, self._freedom = codes, (counts + _GUESS_WEIGHT).astype(np.float32)
        # Those who rate once are noisier than regulars, so each doubling has its own typical noise.
        self._bands = np.log2(np.maximum(counts, 1)).astype(np.uint32)
        self._band_sizes = np.bincount(self._bands)
        self._typical = np.full(len(self._band_sizes), float(first_guess))
        self._precisions = np.full(len(counts), 1 / first_guess, np.float32)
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
        guess = _BAND_GUESS_WEIGHT * sums.sum() / len(self._bands)
        self._typical = (self._band_sizes + _BAND_GUESS_WEIGHT) / (sums + guess)
        if keep:
            self._total += squares
            self._kept += 1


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
    """Returns each one's sum of squares, and each band's sum of precisions."""
    squares, changes = np.zeros(len(bands), np.float32), np.zeros(len(bands), np.float32)
    sums = np.zeros(len(typical))
    for row in range(len(codes)):
        squares[codes[row]] += weights[row] * residuals[row] * residuals[row]
    for own in range(len(bands)):
        squares[own] = squares[own] / precisions[own] + _GUESS_WEIGHT * typical[bands[own]]
        # Wilson and Hilferty's chi-squared draw, which is close at this many degrees of freedom.
        spread = 2 / (9 * freedom[own])
        root = max(1 - spread + noise[own] * np.sqrt(spread), 0.3)
        drawn = min(freedom[own] * root * root * root / squares[own], 1 / _LEAST_NOISE)
        changes[own], precisions[own] = drawn / precisions[own], drawn
        sums[bands[own]] += drawn
    for row in range(len(codes)):
        weights[row] *= changes[codes[row]]
    return squares, sums

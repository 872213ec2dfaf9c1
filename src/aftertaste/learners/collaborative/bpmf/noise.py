"""Gibbs updates for the precision of the noise."""

import numpy as np

from aftertaste._core.arrays import Floats, Ints
from aftertaste._core.jit import kernel
from aftertaste.learners.collaborative.bpmf.kernels import NormalPool

NOISE_PRIOR_WEIGHT = 20
"""Each user's or item's noise is shrunk to that of its band as if by this many ratings."""
_BAND_PRIOR_WEIGHT = 10
_MIN_NOISE = 0.02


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

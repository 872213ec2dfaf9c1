"""Dropping the digits of fitted weights that are only noise, so that a model's file compresses.

This is done once, in training, so a model predicts the same before and after it is saved.
"""

import numpy as np

from aftertaste._core.arrays import Floats

_ROWS = 2048
"""Rounded at a time, which needs no second copy of a large table."""


def to_steps(values: Floats, step: float) -> Floats:
    """The nearest multiples of `step`, a power of two, in float16. Suits weights of one scale."""
    rounded = np.empty(values.shape, np.float16)
    for start in range(0, len(values), _ROWS):
        # Adding zero turns minus zero, a second spelling of it, into zero.
        rounded[start : start + _ROWS] = np.rint(values[start : start + _ROWS] / step) * step + 0.0
    return rounded


def to_bits(values: Floats, bits: int) -> Floats:
    """Each with so many significant bits, in its own type. Suits weights of any scale."""
    fractions, exponents = np.frexp(values)
    return np.asarray(np.ldexp(np.rint(fractions * 2**bits), exponents - bits))

"""Dropping the digits of fitted weights that are only noise, so that a model's file compresses.

This is done once, in training, so a model predicts the same before and after it is saved.
"""

import numpy as np

from aftertaste._core.arrays import Floats

_MOST_STEPS = 1 << 15
_ROWS = 512
"""Rounded at a time, which needs no second copy of a large table."""


def to_steps(values: Floats, step: float) -> Floats:
    """The nearest multiples of `step`, a power of two, in float16. Suits weights of one scale."""
    # NumPy converts to float16 one number at a time. A table of the multiples is far quicker.
    multiples = (np.arange(-_MOST_STEPS, _MOST_STEPS + 1) * step).astype(np.float16)
    rounded = np.empty(values.shape, np.float16)
    for start in range(0, len(values), _ROWS):
        steps = np.rint(values[start : start + _ROWS] / step).astype(np.intp) + _MOST_STEPS
        multiples.take(steps, out=rounded[start : start + _ROWS], mode="clip")
    return rounded


def to_bits(values: Floats, bits: int) -> Floats:
    """Each with so many significant bits, in its own type. Suits weights of any scale."""
    fractions, exponents = np.frexp(values)
    return np.asarray(np.ldexp(np.rint(fractions * 2**bits), exponents - bits))

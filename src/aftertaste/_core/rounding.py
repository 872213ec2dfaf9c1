"""Dropping the digits of fitted weights that are only noise, so that a model's file compresses.

This is done once, in training, so a model predicts the same before and after it is saved.
"""

import numpy as np

from aftertaste._core.arrays import Floats


def to_steps(values: Floats, step: float) -> Floats:
    """The nearest multiples of `step`, a power of two, in float16. Suits weights of one scale."""
    steps = values * np.float32(1 / step)
    np.rint(steps, out=steps)
    steps *= step
    steps += 0.0  # Minus zero would be a second spelling of zero.
    return steps.astype(np.float16)


def to_bits(values: Floats, bits: int) -> Floats:
    """Each with so many significant bits, in its own type. Suits weights of any scale."""
    fractions, exponents = np.frexp(values)
    return np.asarray(np.ldexp(np.rint(fractions * 2**bits), exponents - bits))

"""Holding the false discovery rate of many tests to 5% (Benjamini and Hochberg, 1995)."""

import numpy as np

from aftertaste._core.arrays import Floats, Mask

_RATE = 0.05


def discoveries(p_values: Floats, tests: int) -> Mask:
    """Those that pass, of `tests` in all. Tests that could not pass may be left out."""
    ranked = np.sort(p_values[p_values < _RATE])
    passing = ranked[ranked <= _RATE * np.arange(1, len(ranked) + 1) / max(tests, 1)]
    return np.asarray(p_values <= passing.max(initial=-1))

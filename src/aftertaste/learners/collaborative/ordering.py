"""Sorting in place of NumPy's slower `argsort` and `quantile`, for columns of many rows."""

import numpy as np

from aftertaste._core.arrays import Floats, Ints


def stable_order(codes: Ints) -> Ints:
    """As a stable `argsort` of numbers below 2**31, in 32 bits and several times quicker.

    NumPy sorts plain values with SIMD instructions, so each code carries its row in its low bits.
    """
    packed = codes.astype(np.int64)
    packed <<= 32
    packed |= np.arange(len(codes), dtype=np.uint32)
    packed.sort()
    return packed.astype(np.uint32)


def even_quantiles(ordered: Floats, count: int) -> Floats:
    """`count` quantiles from the least to the greatest, of sorted values with any NaN last."""
    places = np.linspace(0, ordered.searchsorted(np.nan) - 1, count)
    below, above = ordered[np.floor(places).astype(int)], ordered[np.ceil(places).astype(int)]
    return np.asarray(below + (above - below) * (places % 1))

"""Putting many rows in order of a small whole number."""

import numpy as np

from aftertaste._core.arrays import Ints


def stable_order(codes: Ints) -> Ints:
    """As a stable `argsort` of numbers below 2**31, in 32 bits and several times quicker.

    NumPy sorts plain values with SIMD instructions, so each code carries its row in its low bits.
    """
    packed = codes.astype(np.int64)
    packed <<= 32
    packed |= np.arange(len(codes), dtype=np.uint32)
    packed.sort()
    return packed.astype(np.uint32)

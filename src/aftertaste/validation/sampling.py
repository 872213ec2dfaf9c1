"""Fewer rows, for work that does not need them all."""

import numpy as np

from aftertaste._core.arrays import Mask


def subsample(rows: Mask, most: float, seed: int = 0) -> Mask:
    """All of `rows` if there are no more than `most`, or else about that many at random."""
    if (count := np.count_nonzero(rows)) <= most:
        return rows
    return rows & (np.random.default_rng(seed).random(len(rows), np.float32) < most / count)

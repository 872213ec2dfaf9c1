"""Standard normal numbers, drawn once and dealt out again and again."""

import numpy as np

from aftertaste.arrays import Floats

_SPARE = 1 << 14


class Normals:
    """Fresh numbers would take a fifth of the time. A stretch from a random start does as well."""

    def __init__(self, random: np.random.Generator) -> None:
        self._random, self._pool = random, np.zeros(0, np.float32)

    def take(self, count: int) -> Floats:
        """To be read only."""
        if len(self._pool) < 2 * count + _SPARE // 2:
            self._pool = self._random.standard_normal(2 * count + _SPARE, np.float32)
            self._pool -= self._pool.mean()
            self._pool /= self._pool.std()
        start = int(self._random.random() * (len(self._pool) - count))
        return self._pool[start : start + count]

"""What to expect of a newcomer. Regulars differ from those who rate once, and are steadier."""

from dataclasses import dataclass

import numpy as np

from aftertaste._core.arrays import Floats, Ints
from aftertaste._core.serialization import State

_CROWD = 20
"""Fewer users than this would say too little, and too much about each of them."""


@dataclass(frozen=True, eq=False)
class ColdStartPrior(State, tag="cold_start_prior"):
    """Row k is about the users with 2**k ratings or more."""

    vectors: Floats
    noise: Floats
    covariance: Floats
    """Of the vectors of all users."""

    def __post_init__(self) -> None:
        groups, width = self.vectors.shape
        self.require(groups and self.noise.shape == (groups,), "a noise level a group")
        self.require(self.covariance.shape == (width, width), "a square covariance")

    @classmethod
    def of(
        cls, counts: Ints, vectors: Floats, noise: Floats, covariance: Floats
    ) -> "ColdStartPrior":
        """The last of `vectors` and of `noise` is a stranger's."""
        groups = [counts >= 2**k for k in range(int(counts.max()).bit_length())]
        strangers = np.arange(len(counts)) == len(counts) - 1
        groups = [group for group in groups if group.sum() >= _CROWD] or [strangers]
        means = np.array([vectors[group].mean(axis=0) for group in groups])
        return cls(means, np.array([np.median(noise[group]) for group in groups]), covariance)

    def of_someone_with(self, ratings: int) -> tuple[Floats, float]:
        row = min(max(ratings, 1).bit_length(), len(self.noise)) - 1
        return self.vectors[row], float(self.noise[row])

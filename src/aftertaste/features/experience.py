"""How many reviews a reviewer had written before each one."""

from dataclasses import dataclass

import numpy as np

from aftertaste._core.arrays import Floats, Ints
from aftertaste._core.caller import option
from aftertaste._core.serialization import State
from aftertaste.errors import InputError
from aftertaste.features.dataset import Dataset
from aftertaste.features.ids import Index


@dataclass(frozen=True, eq=False)
class Experience(State, tag="experience"):
    """When each user wrote their training reviews. No other rows are ever counted."""

    users: Index
    times: Floats
    """The distinct times, rising."""
    reviews: Ints
    """Rising keys that order the reviews by user, then by time."""

    @classmethod
    def of(cls, features: Dataset) -> "Experience":
        dated = features.notnull("user") & features.notnull("time")
        if not dated.any():
            raise InputError(
                "experience counts a reviewer's earlier reviews, so it needs a user and a time. "
                f"Name the columns with {option('user')} and {option('time')}."
            )
        users, codes = features.labels("user").take(dated).learned
        times, ranks = np.unique(features.numbers("time")[dated], return_inverse=True)
        return cls(users, times, np.sort(codes.astype(np.int64) * (len(times) + 1) + ranks))

    def without_users(self) -> "Experience":
        return Experience(Index([]), self.times[:0].copy(), self.reviews[:0].copy())

    def before(self, features: Dataset) -> Ints:
        """Strictly earlier reviews. A row with no time is taken to be written after them all."""
        first = self.users.encode(features.labels("user")).astype(np.int64) * (len(self.times) + 1)
        own = first + np.searchsorted(self.times, features.numbers("time"))
        return np.asarray(np.searchsorted(self.reviews, own) - np.searchsorted(self.reviews, first))

"""A score that the review states, such as "7.5/10", as an input of its own.

The networks learn common ones as words, but not that all of them are points on one line.
"""

from dataclasses import dataclass

import numpy as np

from aftertaste._core.arrays import Floats
from aftertaste._core.serialization import State
from aftertaste.features.dataset import Dataset
from aftertaste.learners.blend.columns import Columns
from aftertaste.text.stated_scores import stated_shares

_MIN_SHARE, _MIN_ROWS = 0.01, 20
_MIN_CORRELATION = 0.5


@dataclass(frozen=True)
class StatedScore(State, tag="stated_score"):
    slope: float
    intercept: float

    @classmethod
    def fit(cls, features: Dataset, ratings: Floats) -> "StatedScore | None":
        """None where few reviews state a score, or where it has little to do with the rating."""
        shares = stated_shares(features.corpus)
        stating = ~np.isnan(shares)
        if np.count_nonzero(stating) < max(_MIN_ROWS, _MIN_SHARE * len(ratings)):
            return None
        shares, ratings = shares[stating], ratings[stating]
        (spread, together), (_, rating_spread) = np.cov(shares, ratings)
        if together <= _MIN_CORRELATION * np.sqrt(spread * rating_spread):
            return None
        return cls(
            float(together / spread), float(ratings.mean() - together / spread * shares.mean())
        )

    def columns(self, features: Dataset, opinion: Floats) -> Columns:
        """How far the stated score lies from the readers' `opinion`; zero where there is none."""
        apart = self.slope * stated_shares(features.corpus) + self.intercept - opinion
        found: dict[str, Floats] = {"stated score: found": 1.0 - np.isnan(apart)}
        return Columns({"stated score: apart": np.nan_to_num(apart)}, found)

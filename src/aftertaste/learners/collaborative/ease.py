"""EASE among the most rated items: each is regressed on all the others, in closed form.

    P = (XᵀX + λI)⁻¹,   B = I - P / diag(P)

X is 1 where a user rated an item, and a user's scores are their row of XB. That takes the cube of
the items in time and their square in space, so it is kept to the head of the catalog, where sparse
links lose most: heavy users have tried an item's strongest links already.

Steck, "Embarrassingly shallow autoencoders for sparse data" (WWW 2019).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from aftertaste._core.arrays import Floats, Ints
from aftertaste._core.serialization import State
from aftertaste.features.csr import Csr

_MOST_ITEMS = 1500
_WEIGHTS_PER_RATING = 12
_MIN_RATERS = 10
"""So no weight is about what one or two users did."""
_PENALTY = 4.0
"""Times the mean of the diagonal of XᵀX."""
_LEVELS = 127


@dataclass(frozen=True, eq=False)
class HeadEASE(State, tag="head_ease"):
    items: Ints
    """Rising."""
    levels: Ints
    """B, from a row's item to a column's, in signed bytes."""
    steps: Floats
    """What a level of each row is worth."""

    def __post_init__(self) -> None:
        self.require(self.levels.shape == 2 * self.items.shape == 2 * self.steps.shape, "a square")

    @classmethod
    def fit(cls, by_user: Csr, item_count: int) -> "HeadEASE":
        counts = np.bincount(by_user.columns, minlength=item_count)
        size = min(_MOST_ITEMS, int(np.sqrt(_WEIGHTS_PER_RATING * counts.sum())))
        items = np.sort(np.argsort(-counts, kind="stable")[:size])
        items = items[counts[items] >= _MIN_RATERS]
        if len(items) < 2:
            return cls(items[:0], np.zeros((0, 0), np.int8), np.zeros(0, np.float32))
        rated = by_user._replace(values=np.ones_like(by_user.values)).to_scipy(item_count)[:, items]
        gram = (rated.T @ rated).toarray()
        gram[np.diag_indices(len(items))] += _PENALTY * counts[items].mean()
        weights = np.linalg.inv(gram)
        weights /= -np.diag(weights)
        np.fill_diagonal(weights, 0)
        steps = np.maximum(np.abs(weights).max(axis=1), np.float32(1e-20)) / _LEVELS
        return cls(items, np.rint(weights / steps[:, None]).astype(np.int8), steps)

    def places(self, items: Ints) -> Ints:
        """Each item's place in the head, or -1."""
        return self._places.take(items + 1, mode="clip")

    def weights(self, places: Ints) -> Floats:
        """These rows of B."""
        return np.asarray(self.levels[places] * self.steps[places, None])

    def scores(self, users: Ints, rated: Ints, count: int) -> Floats:
        """Shape (count, head + 1), with a last zero, from entries in order of user."""
        places = self.places(rated)
        users, places = users[places >= 0], places[places >= 0]
        scores = np.zeros((count, len(self.items) + 1), np.float32)
        bounds = users.searchsorted(np.arange(count + 1))
        for row, own in zip(scores, np.split(places, bounds[1:-1]), strict=True):
            row[:-1] = self.steps[own] @ self.levels[own]
        return scores

    @cached_property
    def _places(self) -> Ints:
        """For each item from -1 to one past the head's last."""
        places = np.full(self.items.max(initial=0) + 3, -1)
        places[self.items + 1] = np.arange(len(self.items))
        return places

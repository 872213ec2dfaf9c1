"""How far two items have one audience: the same people try them, and the same people like them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from aftertaste._core.arrays import Floats, Ints
from aftertaste.learners.collaborative.implicit_als import ImplicitALS
from aftertaste.learners.collaborative.item_graph import CLOSENESS, ItemGraph

_TRIED_WEIGHT, _LIKED_WEIGHT, _LINK_WEIGHT = 0.3, 0.35, 0.35
_POPULARITY_DAMPING = 0.3
_LINK_SHRINKAGE = 5


@dataclass(frozen=True, eq=False)
class Audiences:
    als: ImplicitALS
    graph: ItemGraph
    factors: Floats
    """Each item's, from the model of ratings."""
    counts: Ints

    def similarity(self, indices: Ints | None, others: Ints) -> Floats:
        """Shape (indices, others), from 0 to 1. None is every item, and a negative one gets 0."""
        tried = _squared_cosines(self.als.directions, indices, others)
        if not self.graph.neighbors.size:
            return tried
        liked, links = _squared_cosines(self._tastes, indices, others), self._links(indices, others)
        return np.asarray(_TRIED_WEIGHT * tried + _LIKED_WEIGHT * liked + _LINK_WEIGHT * links)

    def _links(self, indices: Ints | None, others: Ints) -> Floats:
        """Each link from `others`, as a share of that item's strongest."""
        neighbors = self.graph.neighbors[others]
        # A best seller is a good guess at what comes next, but is no more alike for that.
        counts = np.maximum(self.counts[neighbors], 1) + _LINK_SHRINKAGE
        weights = self.graph.weights(others)[:, CLOSENESS] * counts**-_POPULARITY_DAMPING
        trust = (others >= 0) * self.counts[others] / (self.counts[others] + _LINK_SHRINKAGE)
        weights *= (trust / np.maximum(weights.max(axis=1), 1e-30))[:, None]
        weights = weights.astype(np.float32)
        if indices is not None:
            return np.einsum("iol,ol->io", indices[:, None, None] == neighbors, weights)  # type: ignore[no-any-return]
        links = np.zeros((len(self.counts), len(others)), np.float32)
        np.add.at(links, (neighbors, np.arange(len(others))[:, None]), weights)
        return links

    @cached_property
    def _tastes(self) -> Floats:
        # A short vector's direction is mostly chance.
        lengths = np.linalg.norm(self.factors, axis=1, keepdims=True)
        return np.asarray(self.factors / (lengths + 0.3 * lengths.mean() + 1e-12))


def _squared_cosines(directions: Floats, indices: Ints | None, others: Ints) -> Floats:
    ours = directions if indices is None else directions[indices] * (indices >= 0)[:, None]
    return np.asarray(np.maximum(ours @ (directions[others] * (others >= 0)[:, None]).T, 0) ** 2)

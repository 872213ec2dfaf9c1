"""The lists of the offsets and of the neighbour models, each from what that model knows."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from aftertaste._core.arrays import Floats, Ints
from aftertaste.learners.baselines import FittedOffsets, Offsets
from aftertaste.learners.collaborative.bpmf.fold_in import ItemEmbeddings
from aftertaste.learners.collaborative.neighbors import FittedNeighbors
from aftertaste.recommend.catalog import Catalog

Baseline = FittedOffsets | FittedNeighbors
_POPULARITY_WEIGHT = 1e-3
"""Popularity only orders the items that no neighbour speaks for."""


class ScoreTable(NamedTuple):
    """One user's scores for every item of the catalog."""

    predictions: Floats
    """With a last for an item that the catalog lacks."""
    chances: Floats

    def predict(self, items: ItemEmbeddings) -> Floats:
        return self.predictions[items.indices]


@dataclass(frozen=True, eq=False)
class BaselineLists:
    model: Baseline
    catalog: Catalog

    def scores(self, user: int, tried: Ints, ratings: Floats) -> ScoreTable:
        """`user` is negative for a newcomer, whose offset follows from their ratings."""
        usable = (tried >= 0) & ~np.isnan(ratings)
        tried, ratings, counts = tried[usable], ratings[usable], self.catalog.counts
        residuals = ratings - self._item_means[tried]
        offset = residuals.sum() / (len(residuals) + Offsets.shrinkage)
        predictions, popularity = self._item_means + offset, counts / counts.max()
        if isinstance(self.model, FittedOffsets):
            return ScoreTable(predictions, popularity)
        predictions[:-1], votes = self.model.poll(user, tried, ratings, predictions[:-1])
        return ScoreTable(predictions, votes + _POPULARITY_WEIGHT * popularity)

    def by_source(self, tried: Ints, ratings: Floats, items: Ints) -> Floats:
        """Shape (items, tried): each tried item's term in the chances of these."""
        terms = np.zeros((len(items), len(tried)))
        if isinstance(self.model, FittedNeighbors) and self.model.between == "item":
            for at in np.flatnonzero((tried >= 0) & ~np.isnan(ratings)):
                rows, similarities, _ = self.model.item_neighbors(int(tried[at]))
                terms[:, at] = (items[:, None] == rows) @ similarities
        return terms

    @cached_property
    def _item_means(self) -> Floats:
        offsets = self.model if isinstance(self.model, FittedOffsets) else self.model.offsets
        codes = offsets.indexes["item"].find(self.catalog.facts.index.names)
        return np.asarray(offsets.mean + offsets.offsets["item"][np.append(codes, -1)])

"""From a predicted overall rating to a predicted aspect."""

from dataclasses import dataclass, replace

import numpy as np

from aftertaste._core.arrays import Floats
from aftertaste._core.serialization import State
from aftertaste.features.dataset import Dataset
from aftertaste.features.interactions import Histories
from aftertaste.learners.baselines import FittedOffsets, Offsets

_SHRINKAGE = 10.0


@dataclass(frozen=True, eq=False)
class AspectShift(State, tag="aspect_shift"):
    """An aspect, as a multiple of the overall rating plus what users and items add to that."""

    slope: float
    offsets: FittedOffsets

    @classmethod
    def fit(cls, features: Dataset, ratings: Floats, aspect: str) -> "AspectShift":
        rows = features.notnull(aspect)
        overall, values = ratings[rows], features.numbers(aspect)[rows]
        slope = float(np.mean((overall - overall.mean()) * values) / (overall.var() or 1))
        offsets = Offsets(shrinkage=_SHRINKAGE).fit(features.take(rows), values - slope * overall)
        return cls(slope, offsets)

    def updated(
        self, features: Dataset, ratings: Floats, aspect: str, histories: Histories
    ) -> "AspectShift":
        """The earlier `histories` stand in for the counts, which format 1 did not record."""
        rows = features.notnull(aspect)
        rest = (features.numbers(aspect) - self.slope * ratings)[rows]
        offsets = self.offsets
        if offsets.counts is None:
            counts = {n: histories.counts(n, index) for n, index in offsets.indexes.items()}
            offsets = replace(offsets, counts=counts, shrinkage=_SHRINKAGE)
        learned = max(len(histories.rated), 1)
        return replace(self, offsets=offsets.updated(features.take(rows), rest, learned))

    def apply(self, overall: Floats, features: Dataset) -> Floats:
        return self.slope * overall + self.offsets.predict(features)

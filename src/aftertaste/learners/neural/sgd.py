"""What the networks learn, and in what order."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from aftertaste._core.arrays import Floats, Ints, Mask
from aftertaste.features.dataset import Dataset
from aftertaste.learners.baselines import Offsets

_AUXILIARY_LOSS_WEIGHT = 0.5


class Targets(NamedTuple):
    """What a text network predicts, in standard deviations.

    First the rating, then each aspect, then the rating's surprise. The extra outputs steady the
    shared layers, and are inputs to the blend in their own right.
    """

    values: Floats
    loss_weights: Floats

    @classmethod
    def of(cls, features: Dataset, ratings: Floats, rows: Mask) -> "Targets":
        """From `rows` alone. The other rows' values are NaN."""
        own, rated = features.take(rows), ratings[rows]
        aspects = own.matrix(features.schema.aspects).T
        # What the user's habit and the item's standing leave over is what text can add to them.
        surprise = rated - Offsets().fit(own, rated).predict(own)
        columns = [rated, *aspects, surprise]
        values = np.full((len(features), len(columns)), np.nan, np.float32)
        for position, column in enumerate(columns):
            values[rows, position] = _standardised(column)
        loss_weights = np.array([1, *[_AUXILIARY_LOSS_WEIGHT] * (len(columns) - 1)], np.float32)
        return cls(values, loss_weights / loss_weights.sum())


def _standardised(values: Floats) -> Floats:
    known = values[~np.isnan(values)]
    return (values - known.mean()) / (known.std() or 1) if len(known) else values


class Epoch(NamedTuple):
    """Rows to visit, with a learning rate that falls at each."""

    rows: Ints
    rate: float
    fall: float
    seed: np.uint64


def schedule(rows: Ints, epochs: int, rate: float, random: np.random.Generator) -> Iterator[Epoch]:
    """Shuffled epochs, over which the rate falls linearly to zero."""
    fall = rate / max(epochs * len(rows), 1)
    for epoch in range(epochs):
        seed = random.integers(2**63, dtype=np.uint64)
        yield Epoch(random.permutation(rows), rate * (1 - epoch / epochs), fall, seed)

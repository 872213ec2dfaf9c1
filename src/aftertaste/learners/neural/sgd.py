"""The networks' targets, and the schedule of their stochastic gradient descent."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from aftertaste._core.arrays import Floats, Ints, Mask
from aftertaste.features.dataset import Dataset
from aftertaste.learners.baselines import Offsets

_AUXILIARY_LOSS_WEIGHT = 0.5


class Targets(NamedTuple):
    """What a text network predicts, in standard deviations.

    First the rating, then each aspect, then the residual of the user and item offsets. The extra
    outputs steady the shared layers, and are inputs to the blend in their own right.
    """

    values: Floats
    loss_weights: Floats

    @classmethod
    def of(cls, features: Dataset, ratings: Floats, rows: Mask) -> "Targets":
        """From `rows` alone. The other rows' values are NaN."""
        own, rated = features.take(rows), ratings[rows]
        aspects = own.matrix(features.schema.aspects).T
        residual = rated - Offsets().fit(own, rated).predict(own)
        columns = [rated, *aspects, residual]
        values = np.full((len(features), len(columns)), np.nan, np.float32)
        for position, column in enumerate(columns):
            values[rows, position] = _standardised(column)
        return cls(values, cls.weights(len(columns)))

    @staticmethod
    def weights(outputs: int) -> Floats:
        weights = np.array([1, *[_AUXILIARY_LOSS_WEIGHT] * (outputs - 1)], np.float32)
        return np.asarray(weights / weights.sum())


def _standardised(values: Floats) -> Floats:
    known = values[~np.isnan(values)]
    return (values - known.mean()) / (known.std() or 1) if len(known) else values


class Epoch(NamedTuple):
    """Rows to visit, with a learning rate that falls by `decrement` at each."""

    rows: Ints
    rate: float
    decrement: float
    seed: np.uint64


def schedule(rows: Ints, epochs: int, rate: float, random: np.random.Generator) -> Iterator[Epoch]:
    """Shuffled epochs, over which the rate falls linearly to zero."""
    decrement = rate / max(epochs * len(rows), 1)
    for epoch in range(epochs):
        seed = random.integers(2**63, dtype=np.uint64)
        yield Epoch(random.permutation(rows), rate * (1 - epoch / epochs), decrement, seed)


class Continuation(NamedTuple):
    """More training of a finished network, on new rows alone."""

    changes: Floats
    """Shape (rows, outputs): how far each output should move."""
    epochs: int
    pace: float
    """The learning rate, as a share of training's. It is low, so that the old rows are not lost."""
    seed: int

    def targets(self, outputs: Floats) -> Targets:
        return Targets(
            (outputs + self.changes).astype(np.float32), Targets.weights(outputs.shape[1])
        )

    def schedule(self, rate: float) -> Iterator[Epoch]:
        random = np.random.default_rng(self.seed)
        return schedule(np.arange(len(self.changes)), self.epochs, rate * self.pace, random)

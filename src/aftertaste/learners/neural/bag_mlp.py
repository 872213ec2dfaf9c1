"""A multilayer perceptron over a bag of tf-idf terms x: outputs = V·relu(Wᵀx + b) + c.

It is a deep averaging network with word dropout (Iyyer and others, 2015), with one hidden layer.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from aftertaste._core.arrays import Array, Floats, Ints
from aftertaste._core.jit import kernel
from aftertaste._core.serialization import State
from aftertaste._core.simd import aligned_copy, aligned_zeros, as_lanes, load, store, zero
from aftertaste.features.csr import Csr, dot_row
from aftertaste.learners.neural.output_layer import (
    OutputLanes,
    OutputLayer,
    backward_step,
    forward,
    huber_gradient,
    next_random,
)
from aftertaste.learners.neural.sgd import Continuation, Epoch, Targets, schedule

U = np.uint64
_UNITS = 16
_RATE = 0.4
_HEAD_RATE = 0.02


@dataclass(frozen=True, eq=False)
class BagMLP(State, tag="bag_mlp"):
    weights: Floats
    """Shape (terms, units), in float16, which halves the file and changes no figure."""
    head: OutputLayer

    def __post_init__(self) -> None:
        self.require(self.weights.shape[1] == self.head.units, "a weight for each unit")

    @classmethod
    def train(
        cls, matrix: Csr, width: int, rows: Ints, targets: Targets, epochs: int, seed: int
    ) -> "BagMLP":
        random = np.random.default_rng(seed)
        weights = aligned_zeros(width, _UNITS)
        head = OutputLayer.initial(len(targets.loss_weights), _UNITS, random)
        return cls._descend(weights, head, matrix, targets, schedule(rows, epochs, _RATE, random))

    def continued(self, matrix: Csr, width: int, plan: Continuation) -> "BagMLP":
        """A copy that has trained on these rows too. Terms past its own start with no weight."""
        weights, rows = aligned_zeros(width, _UNITS), np.arange(len(plan.changes))
        weights[: len(self.weights)] = self.weights
        outputs = np.empty(plan.changes.shape, np.float32)
        _run(matrix, rows, as_lanes(weights), self.head.lanes, outputs)
        targets = plan.targets(outputs)
        return self._descend(weights, self.head.copy(), matrix, targets, plan.schedule(_RATE))

    @classmethod
    def _descend(
        cls,
        weights: Floats,
        head: OutputLayer,
        matrix: Csr,
        targets: Targets,
        epochs: Iterable[Epoch],
    ) -> "BagMLP":
        longest = int(matrix.lengths().max())
        kept = np.empty(longest, np.uint32), np.empty(longest, np.float32)
        for epoch in epochs:
            _train(matrix, epoch, targets, as_lanes(weights), head.lanes, *kept)
        return cls(weights.astype(np.float16), head)

    @cached_property
    def _lanes(self) -> Array:
        return as_lanes(aligned_copy(self.weights))

    def run(self, matrix: Csr, rows: Ints) -> Floats:
        outputs = np.empty((len(rows), len(self.head.intercepts)), np.float32)
        _run(matrix, rows, self._lanes, self.head.lanes, outputs)
        return outputs

    def attribute(self, row: Csr, output_weights: Floats) -> Floats:
        """Integrated gradients from the empty text: each entry's contribution."""
        by_term = self.weights[row.columns] * row.values.astype(float)[:, None]
        _, gradient = self.head.integrated_gradient(by_term.sum(axis=0), output_weights)
        return np.asarray(by_term @ gradient)


@kernel
def _run(matrix: Csr, rows: Ints, weights: Array, head: OutputLanes, outputs: Floats) -> None:
    for at in range(len(rows)):
        forward(head, dot_row(matrix, rows[at], weights), outputs[at])


@kernel
def _train(
    matrix: Csr,
    epoch: Epoch,
    targets: Targets,
    weights: Array,
    head: OutputLanes,
    columns: Ints,
    values: Floats,
) -> None:
    random, deltas = epoch.seed, np.empty(len(targets.loss_weights), np.float32)
    for step, row in enumerate(epoch.rows):
        rate = epoch.rate - epoch.decrement * step
        # Dropout: each term is kept on the toss of a coin, and counts double.
        kept = U(0)
        for at in range(matrix.offsets[row], matrix.offsets[row + 1]):
            columns[kept], values[kept] = matrix.columns[at], matrix.values[at]
            random = next_random(random)
            kept += random >> U(63)
        preactivation = zero(weights)
        for at in range(kept):
            preactivation += load(weights, columns[at]) * values[at]
        hidden = forward(head, preactivation * 2.0, deltas)
        huber_gradient(deltas, targets.values[row], targets.loss_weights)
        change = backward_step(head, hidden, deltas, rate * _HEAD_RATE) * rate
        for at in range(kept):
            store(weights, columns[at], load(weights, columns[at]) - change * values[at])

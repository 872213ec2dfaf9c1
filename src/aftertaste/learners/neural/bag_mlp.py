"""A multilayer perceptron over a bag of tf-idf terms x: outputs = V·relu(Wᵀx + b) + c.

It is a deep averaging network with word dropout (Iyyer and others, 2015), with one hidden layer.
"""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from aftertaste._core.arrays import Array, Floats, Ints
from aftertaste._core.jit import kernel
from aftertaste._core.rounding import to_steps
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
from aftertaste.learners.neural.sgd import Continuation, Descent, Epoch, Examples, Targets, descend

U = np.uint64
_UNITS = 16
_RATE = 0.4
_HEAD_RATE = 0.02
_STEP = 1 / 64
"""Training rounds weights to this, for a smaller file. An update's steps are too small for it."""


@dataclass(frozen=True, eq=False)
class BagMLP(State, tag="bag_mlp"):
    weights: Floats
    """Shape (terms, units), in float16, which halves the file and changes no figure."""
    head: OutputLayer

    def __post_init__(self) -> None:
        self.require(self.weights.shape[1] == self.head.units, "a weight for each unit")

    @classmethod
    def train(cls, examples: Examples, width: int, epochs: int, seed: int) -> "BagMLP":
        """The inputs are `Csr` shards with `width` columns."""
        start = partial(cls._initial, examples.outputs, width, seed)
        return descend(start, cls._rounded, examples, Descent(epochs, _RATE, seed))

    @classmethod
    def _initial(cls, outputs: int, width: int, seed: int) -> "BagMLP":
        head = OutputLayer.initial(outputs, _UNITS, np.random.default_rng(seed))
        return cls(np.zeros((width, _UNITS), np.float32), head)

    def retrained(self, examples: Examples, width: int, epochs: int, seed: int) -> "BagMLP":
        """As `train`, but starting from this network, whose terms are the first columns."""
        start = partial(self._grown, width)
        return descend(start, BagMLP._rounded, examples, Descent(epochs, _RATE, seed))

    def continued(self, matrix: Csr, width: int, plan: Continuation) -> "BagMLP":
        """A copy that has trained on these rows too."""
        grown, outputs = self._grown(width), np.empty(plan.changes.shape, np.float32)
        _run(matrix, np.arange(len(outputs)), as_lanes(grown.weights), self.head.lanes, outputs)
        return plan.descend(grown, matrix, outputs, _RATE)._finished()

    def _grown(self, width: int) -> "BagMLP":
        """Terms past its own start with no weight."""
        weights = aligned_zeros(width, _UNITS)
        weights[: len(self.weights)] = self.weights
        return BagMLP(weights, self.head)

    def _rounded(self) -> "BagMLP":
        return BagMLP(to_steps(self.weights, _STEP), self.head.copy())

    def trainable(self) -> "BagMLP":
        return BagMLP(aligned_copy(self.weights), self.head.copy())

    def learn(self, matrix: Csr, epoch: Epoch, targets: Targets, *_: object) -> None:
        longest = int(matrix.lengths().max(initial=0))
        kept = np.empty(longest, np.uint32), np.empty(longest, np.float32)
        _train(matrix, epoch, targets, as_lanes(self.weights), self.head.lanes, *kept)

    def _finished(self) -> "BagMLP":
        return BagMLP(self.weights.astype(np.float16), self.head.copy())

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

"""A multilayer perceptron over a few dense columns x: (μ, log s) = V·relu(Wᵀx + b) + c.

The correction μ minimises a Huber loss. The scale s minimises |y − μ|/s + log s, the Laplace
likelihood with μ held fixed, after Nix and Weigend (1994). W and V have weight decay.
"""

from dataclasses import dataclass

import numpy as np

from aftertaste._core.arrays import Array, Floats, Ints
from aftertaste._core.jit import kernel
from aftertaste._core.serialization import State
from aftertaste._core.simd import aligned_copy, as_lanes, load, store
from aftertaste.learners.neural.output_layer import (
    OutputLanes,
    OutputLayer,
    backward_step,
    dense_product,
    forward,
)
from aftertaste.learners.neural.sgd import Epoch, schedule
from aftertaste.parallel import map_ranges

CORRECTION, LOG_SPREAD = range(2)
"""The outputs μ and log s."""

_UNITS = 64
_RATE = 0.01
_DECAY = 30
"""The penalty on squared weights, against the sum of squared errors."""
_SCALE_LOSS_WEIGHT = 0.3


@dataclass(frozen=True, eq=False)
class DenseMLP(State, tag="dense_mlp"):
    weights: Floats
    """Shape (columns, units)."""
    head: OutputLayer

    def __post_init__(self) -> None:
        self.require(self.weights.shape[1] == self.head.units, "a weight for each unit")
        self.require(len(self.head.intercepts) == 2, "two outputs")

    @classmethod
    def train(
        cls, inputs: Floats, target: Floats, rows: Ints, epochs: int, seed: int
    ) -> "DenseMLP":
        """Inputs and target have a variance of about one."""
        random = np.random.default_rng(seed)
        weights = aligned_copy(
            random.normal(0, 0.5 / np.sqrt(inputs.shape[1]), (inputs.shape[1], _UNITS))
        )
        head = OutputLayer.initial(2, _UNITS, random)
        head.weights[:] *= 0.1  # Start near no correction at all.
        for epoch in schedule(rows, epochs, _RATE, random):
            _train(inputs, target, epoch, _DECAY / len(rows), as_lanes(weights), head.lanes)
        return cls(weights, head)

    def run(self, inputs: Floats) -> Floats:
        self.require(inputs.shape[1] == len(self.weights), "a weight for each column")
        outputs, lanes = np.empty((len(inputs), 2), np.float32), as_lanes(self.weights)
        map_ranges(
            lambda a, b: _run(inputs[a:b], lanes, self.head.lanes, outputs[a:b]), len(inputs)
        )
        return outputs

    def attribute(self, inputs: Floats) -> tuple[float, Floats]:
        """Integrated gradients of the correction, from all inputs at zero."""
        base, gradient = self.head.integrated_gradient(inputs @ self.weights, np.eye(2)[CORRECTION])
        return base, inputs * (self.weights @ gradient)


@kernel
def _run(inputs: Floats, weights: Array, head: OutputLanes, outputs: Floats) -> None:
    for row in range(len(inputs)):
        forward(head, dense_product(weights, inputs[row]), outputs[row])


@kernel
def _train(
    inputs: Floats, target: Floats, epoch: Epoch, decay: float, weights: Array, head: OutputLanes
) -> None:
    deltas = np.empty(2, np.float32)
    for step, row in enumerate(epoch.rows):
        rate = epoch.rate - epoch.decrement * step
        hidden = forward(head, dense_product(weights, inputs[row]), deltas)
        error = deltas[CORRECTION] - target[row]
        deltas[CORRECTION] = min(max(error, -6), 6)
        deltas[LOG_SPREAD] = (
            max(1 - abs(error) * np.exp(-deltas[LOG_SPREAD]), -4) * _SCALE_LOSS_WEIGHT
        )
        change = backward_step(head, hidden, deltas, rate) * rate
        kept = np.float32(1 - rate * decay)
        for column in range(len(weights)):
            store(weights, column, load(weights, column) * kept - change * inputs[row, column])
        store(head.weights, CORRECTION, load(head.weights, CORRECTION) * kept)
        store(head.weights, LOG_SPREAD, load(head.weights, LOG_SPREAD) * kept)

"""The last layer, which every network shares: outputs = V·relu(z + bias) + intercepts.

z is the pre-activation that the rest of the network computes. Text networks minimise Huber's
(1964) loss of each output, by stochastic gradient descent.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from aftertaste._core.arrays import Array, Floats
from aftertaste._core.jit import inline
from aftertaste._core.serialization import State
from aftertaste._core.simd import aligned_copy, as_lanes, greater, load, maximum, store, total, zero

F = np.float32
HUBER_DELTA = F(1.3)
"""In standard deviations. It caps the gradient of a rating that contradicts its text."""


class OutputLanes(NamedTuple):
    bias: Array
    weights: Array
    intercepts: Floats


@dataclass(frozen=True, eq=False)
class OutputLayer(State, tag="output_layer"):
    bias: Floats
    """Shape (1, units)."""
    weights: Floats
    """Shape (outputs, units)."""
    intercepts: Floats

    def __post_init__(self) -> None:
        self.require(self.bias.shape == (1, self.weights.shape[1]), "a bias for each unit")
        self.require(self.intercepts.shape == self.weights.shape[:1], "an intercept an output")

    @classmethod
    def initial(cls, outputs: int, units: int, random: np.random.Generator) -> "OutputLayer":
        # Half the units start out raising every output and half lowering it.
        signs = np.resize([1, -1], units) / np.sqrt(units)
        weights = signs * random.normal(1, 0.5, (outputs, units))
        bias = random.normal(0.1, 0.2, (1, units))
        return cls(aligned_copy(bias), aligned_copy(weights), np.zeros(outputs, F))

    def copy(self) -> "OutputLayer":
        """One that training may change."""
        return OutputLayer(
            aligned_copy(self.bias), aligned_copy(self.weights), self.intercepts.copy()
        )

    @property
    def units(self) -> int:
        return int(self.weights.shape[1])

    @cached_property
    def lanes(self) -> OutputLanes:
        return OutputLanes(as_lanes(self.bias), as_lanes(self.weights), self.intercepts)

    def integrated_gradient(
        self, preactivation: Floats, output_weights: Floats
    ) -> tuple[float, Floats]:
        """The weighted sum of the outputs at a pre-activation of zero, and its mean gradient on
        the straight path from there (Sundararajan, Taly and Yan, 2017). For ReLU it is exact."""
        bias, weights = self.bias[0].astype(float), output_weights @ self.weights
        baseline = np.maximum(bias, 0)
        rise = np.maximum(bias + preactivation, 0) - baseline
        active_share = np.divide(
            rise, preactivation, out=(bias > 0).astype(float), where=preactivation != 0
        )
        return float(weights @ baseline + output_weights @ self.intercepts), weights * active_share


@inline
def forward(head: OutputLanes, preactivation: Array, outputs: Floats) -> Array:
    """Fill `outputs`, and return the hidden activations."""
    hidden: Array = maximum(preactivation + load(head.bias, 0), 0.0)
    for output in range(len(outputs)):
        outputs[output] = total(hidden * load(head.weights, output)) + head.intercepts[output]
    return hidden


@inline
def huber_gradient(outputs: Floats, targets: Floats, loss_weights: Floats) -> None:
    """Replace the outputs by the gradient of a Huber loss. A missing target has none."""
    for output in range(len(outputs)):
        error = min(max(outputs[output] - targets[output], -HUBER_DELTA), HUBER_DELTA)
        outputs[output] = 0 if np.isnan(targets[output]) else error * loss_weights[output]


@inline
def backward_step(head: OutputLanes, hidden: Array, deltas: Floats, rate: float) -> Array:
    """Descend, given the outputs' gradient. Return the gradient of the pre-activation."""
    # Damping by the size of the input keeps one extreme row from throwing the weights off.
    step, gradient = F(rate / (1 + 0.01 * total(hidden * hidden))), zero(head.weights)
    for output in range(len(deltas)):
        weights = load(head.weights, output)
        gradient += weights * deltas[output]
        store(head.weights, output, weights - hidden * (deltas[output] * step))
        head.intercepts[output] -= deltas[output] * step
    gradient *= greater(hidden, 0.0)
    store(head.bias, 0, load(head.bias, 0) - gradient * rate)
    return gradient  # type: ignore[no-any-return]


@inline
def dense_product(weights: Array, inputs: Floats) -> Array:
    preactivation: Array = zero(weights)
    for position in range(len(inputs)):
        preactivation += load(weights, position) * inputs[position]
    return preactivation


@inline
def next_random(state: np.uint64) -> np.uint64:
    """Knuth's linear congruential generator. Only the high bits are any good."""
    return state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)

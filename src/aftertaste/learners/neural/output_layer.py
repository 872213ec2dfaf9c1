"""The last layer, which every network shares: ReLU units to a few outputs."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from aftertaste._core.arrays import Array, Floats
from aftertaste._core.jit import inline
from aftertaste._core.serialization import State
from aftertaste._core.simd import aligned_copy, as_lanes, greater, load, maximum, store, total, zero

F = np.float32
MAX_ERROR = F(1.3)
"""In standard deviations. A rating that contradicts its text teaches no more than this."""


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

    @property
    def units(self) -> int:
        return int(self.weights.shape[1])

    @cached_property
    def lanes(self) -> OutputLanes:
        return OutputLanes(as_lanes(self.bias), as_lanes(self.weights), self.intercepts)

    def integrated_gradient(self, inflow: Floats, mix: Floats) -> tuple[float, Floats]:
        """For the outputs weighted by `mix`: their value at no inflow, and each unit's mean slope
        on the straight way from there to `inflow`. For ReLU units this is exact."""
        bias, weights = self.bias[0].astype(float), mix @ self.weights
        at_rest = np.maximum(bias, 0)
        rise = np.maximum(bias + inflow, 0) - at_rest
        open_share = np.divide(rise, inflow, out=(bias > 0).astype(float), where=inflow != 0)
        return float(weights @ at_rest + mix @ self.intercepts), weights * open_share


@inline
def activate(head: OutputLanes, inflow: Array, outputs: Floats) -> Array:
    """Fill `outputs`, and return the units."""
    units: Array = maximum(inflow + load(head.bias, 0), 0.0)
    for output in range(len(outputs)):
        outputs[output] = total(units * load(head.weights, output)) + head.intercepts[output]
    return units


@inline
def to_errors(outputs: Floats, targets: Floats, loss_weights: Floats) -> None:
    """Turn outputs into the slopes of a Huber loss. A missing target has none."""
    for output in range(len(outputs)):
        error = min(max(outputs[output] - targets[output], -MAX_ERROR), MAX_ERROR)
        outputs[output] = 0 if np.isnan(targets[output]) else error * loss_weights[output]


@inline
def learn(head: OutputLanes, units: Array, errors: Floats, rate: float) -> Array:
    """Take a step against `errors`, and return their gradient with respect to the inflow."""
    # Damping by the size of the input keeps one extreme row from throwing the weights off.
    step, gradient = F(rate / (1 + 0.01 * total(units * units))), zero(head.weights)
    for output in range(len(errors)):
        weights = load(head.weights, output)
        gradient += weights * errors[output]
        store(head.weights, output, weights - units * (errors[output] * step))
        head.intercepts[output] -= errors[output] * step
    gradient *= greater(units, 0.0)
    store(head.bias, 0, load(head.bias, 0) - gradient * rate)
    return gradient  # type: ignore[no-any-return]


@inline
def dense_inflow(weights: Array, inputs: Floats) -> Array:
    inflow: Array = zero(weights)
    for position in range(len(inputs)):
        inflow += load(weights, position) * inputs[position]
    return inflow


@inline
def next_random(state: np.uint64) -> np.uint64:
    """Knuth's linear congruential generator. Only the high bits are any good."""
    return state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)

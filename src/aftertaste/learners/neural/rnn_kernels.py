"""The forward pass of the network in `rnn`, and its backpropagation through time."""

from typing import NamedTuple

import numpy as np

from aftertaste._core.arrays import Array, Floats, Ints
from aftertaste._core.jit import inline, kernel
from aftertaste._core.simd import (
    as_lanes,
    greater,
    load,
    maximum,
    minimum,
    prefetch,
    store,
    total,
    zero,
)
from aftertaste.learners.neural.output_layer import (
    OutputLanes,
    backward_step,
    dense_product,
    forward,
    huber_gradient,
    next_random,
)
from aftertaste.learners.neural.sgd import Epoch, Targets

U = np.uint64
F = np.float32
VALUE, MESSAGE, GATE, SENSITIVITY, VECTORS = U(0), U(1), U(2), U(3), U(4)
POOLS = 3

_PREFETCHED_WORDS = U(6)
_KEEP = 0.9
_DENSE_RATE = 0.03
_FADE = F(1 - 1 / 30)
_MAXIMUM_SCALE, _ENDING_SCALE = F(0.5), F(0.27)
_GATE_RATE, _SENSITIVITY_RATE = F(5), F(4)
_MAX_SENSITIVITY, _MAX_GRADIENT = F(4), F(0.1)


class TokenSequences(NamedTuple):
    ids: Ints
    offsets: Ints
    table_rows: Ints
    """The word of the table that each id stands for. Mapping as we read spares a copy."""


class Layers(NamedTuple):
    table: Array
    """Row `VECTORS * word + VALUE`, and so on."""
    shifts: Array
    """The signal's bias, then each pool's running mean, which centres the dense layer's input."""
    dense: Array
    head: OutputLanes


class Activations(NamedTuple):
    words: Ints
    trace: Array
    """Two rows a token: the context before it, and its signal."""
    pools: Array
    """The pools, their gradients, and the raw maximum."""
    pooled: Floats
    """The memory of `pools`, number by number."""


@inline
def _clip(vector: Array, low: float | F, high: float | F) -> Array:
    return minimum(maximum(vector, low), high)  # type: ignore[no-any-return]


@inline
def _sum_scale(count: U, keep: float) -> F:
    """Between a sum and a mean: a longer text says more, but not in proportion."""
    return F(1 / (keep * np.sqrt(count / keep + 10)))


@inline
def _forward(layers: Layers, scratch: Activations, count: U, keep: float, outputs: Floats) -> Array:
    table, trace, pools = layers.table, scratch.trace, scratch.pools
    bias = load(layers.shifts, 0)
    context = summed = highest = ending = zero(table)
    for at in range(count):
        word = scratch.words[at] * VECTORS
        coming = scratch.words[min(at + _PREFETCHED_WORDS, count - U(1))] * VECTORS
        for vector in range(VECTORS):
            prefetch(table, coming + vector)
        reaction = context * (load(table, word + SENSITIVITY) + 0.5)
        signal = maximum(load(table, word + VALUE) + bias + reaction, 0.0)
        store(trace, U(2) * at, context)
        store(trace, U(2) * at + U(1), signal)
        summed, highest, ending = summed + signal, maximum(highest, signal), ending * _FADE + signal
        context = context * load(table, word + GATE) + load(table, word + MESSAGE)
    store(pools, 0, summed * _sum_scale(count, keep) - load(layers.shifts, 1))
    store(pools, 1, highest * _MAXIMUM_SCALE - load(layers.shifts, 2))
    store(pools, 2, ending * _ENDING_SCALE - load(layers.shifts, 3))
    store(pools, 2 * POOLS, highest)
    preactivation = dense_product(layers.dense, scratch.pooled[: len(layers.dense)])
    return forward(layers.head, preactivation, outputs)


@inline
def _dense_backward(layers: Layers, scratch: Activations, gradient: Array, rate: float) -> None:
    dense, pooled, size = layers.dense, scratch.pooled, len(layers.dense)
    squares = F(0)
    for pool in range(POOLS):
        squares += total(load(scratch.pools, pool) * load(scratch.pools, pool))
    change = gradient * (rate / (1 + 0.01 * squares))
    for position in range(size):
        weights = load(dense, position)
        pooled[size + position] = total(weights * gradient)
        store(dense, position, weights - change * pooled[position])


@inline
def _recurrent_backward(
    table: Array, scratch: Activations, count: U, keep: float, rates: Floats, into: Array
) -> Array:
    """Subtract each word's gradient, times its rate, from `into`. Return the bias's gradient."""
    trace, pools = scratch.trace, scratch.pools
    d_sum = load(pools, POOLS) * _sum_scale(count, keep)
    d_maximum, highest = load(pools, POOLS + 1) * _MAXIMUM_SCALE, load(pools, 2 * POOLS)
    d_ending = load(pools, POOLS + 2) * _ENDING_SCALE
    d_context = d_bias = zero(table)
    for back in range(count):
        at = count - U(1) - back
        word, rate = scratch.words[at] * VECTORS, rates[scratch.words[at]]
        context, signal = load(trace, U(2) * at), load(trace, U(2) * at + U(1))
        gate, sensitivity = load(table, word + GATE), load(table, word + SENSITIVITY)
        pooled = d_sum + d_ending + d_maximum * (1.0 - greater(highest, signal))
        d_signal = pooled * greater(signal, 0.0)
        store(into, word + VALUE, load(into, word + VALUE) - d_signal * rate)
        store(into, word + MESSAGE, load(into, word + MESSAGE) - d_context * rate)
        moved = load(into, word + GATE) - d_context * context * (rate * _GATE_RATE)
        store(into, word + GATE, _clip(moved, 0.0, 1.0))
        moved = load(into, word + SENSITIVITY) - d_signal * context * (rate * _SENSITIVITY_RATE)
        store(into, word + SENSITIVITY, _clip(moved, -_MAX_SENSITIVITY, _MAX_SENSITIVITY))
        d_context = d_context * gate + d_signal * (sensitivity + 0.5)
        d_context = _clip(d_context, -_MAX_GRADIENT, _MAX_GRADIENT)
        d_bias, d_ending = d_bias + d_signal, d_ending * _FADE
    return d_bias  # type: ignore[no-any-return]


@inline
def _read(
    text: TokenSequences, row: int, backward: bool, keep: float, random: U, words: Ints
) -> tuple[U, U]:
    """Copy the text in reading order, dropping some words. Return the count and generator state."""
    count, threshold = U(0), U(keep * 65536)
    start, stop = text.offsets[row], text.offsets[row + 1]
    for at in range(stop - start):
        words[count] = text.table_rows[text.ids[U(stop - 1 - at if backward else start + at)]]
        random = next_random(random)
        count += U(random >> U(48) < threshold)
    return count, random


@kernel
def run(
    text: TokenSequences,
    rows: Ints,
    backward: bool,
    layers: Layers,
    scratch: Activations,
    out: Floats,
) -> None:
    for at, row in enumerate(rows):
        count, _ = _read(text, row, backward, 1.0, U(0), scratch.words)
        _forward(layers, scratch, count, 1.0, out[at])


@kernel
def train(
    text: TokenSequences,
    epoch: Epoch,
    backward: bool,
    layers: Layers,
    scratch: Activations,
    targets: Targets,
    word_rates: Floats,
) -> None:
    random, deltas = epoch.seed, np.empty(len(targets.loss_weights), F)
    shifts = layers.shifts
    for step, row in enumerate(epoch.rows):
        rate = epoch.rate - epoch.decrement * step
        count, random = _read(text, row, backward, _KEEP, random, scratch.words)
        hidden = _forward(layers, scratch, count, _KEEP, deltas)
        huber_gradient(deltas, targets.values[row], targets.loss_weights)
        gradient = backward_step(layers.head, hidden, deltas, rate * _DENSE_RATE) * rate
        _dense_backward(layers, scratch, gradient, _DENSE_RATE)
        d_bias = _recurrent_backward(layers.table, scratch, count, _KEEP, word_rates, layers.table)
        store(shifts, 0, load(shifts, 0) - d_bias * (_DENSE_RATE / 10))
        for pool in range(POOLS):
            mean = load(shifts, pool + 1) + load(scratch.pools, pool) * (rate / 300)
            store(shifts, pool + 1, mean)


@kernel
def _gradient(
    layers: Layers, scratch: Activations, output_weights: Floats, ones: Floats, into: Array
) -> None:
    count = U(len(ones))
    hidden = _forward(layers, scratch, count, 1.0, np.empty(len(output_weights), F))
    _dense_backward(layers, scratch, backward_step(layers.head, hidden, output_weights, 0.0), 0.0)
    _recurrent_backward(layers.table, scratch, count, 1.0, ones, into)


def table_gradient(layers: Layers, scratch: Activations, output_weights: Floats) -> Floats:
    """The gradient of a weighted sum of the outputs, for a text of the table's words in order.

    It reuses the training step: a step too small to be clipped, taken on a blank table.
    """
    count, small = len(layers.table) // int(VECTORS), 1e-3 / (np.abs(output_weights).sum() or 1)
    blank = np.zeros((count, VECTORS, len(layers.dense) // POOLS), F)
    blank[:, GATE] = 1e-2
    moved = blank.copy()
    scratch.words[:count] = np.arange(count)
    into = as_lanes(moved.reshape(len(layers.table), -1))
    _gradient(layers, scratch, (output_weights * small).astype(F), np.ones(count, F), into)
    rates = np.array([1, 1, _GATE_RATE, _SENSITIVITY_RATE], F)[:, None]
    return (blank - moved) / (rates * F(small))

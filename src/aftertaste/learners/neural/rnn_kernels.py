"""The sequence network's passes over one text.

Each word has four vectors. Reading left to right (or right to left), lane by lane:

    signal  = relu(value + bias + context × (sensitivity + ½))
    context = context × gate + message

So "not" can leave a message that turns over the words after it, and "but" or a full stop can shut
the gate on it. There is no matrix product for a word, only table look-ups, which is what makes it
fast. The signals are pooled three ways (sum, maximum, and a sum that favours the end), and a dense
layer maps the pools to the head.
"""

from typing import NamedTuple

import numpy as np

from aftertaste._core.arrays import Array, Floats, Ints
from aftertaste._core.jit import inline, kernel
from aftertaste._core.simd import as_lanes, greater, load, maximum, minimum, store, total, zero
from aftertaste.learners.neural.output_layer import (
    OutputLanes,
    activate,
    dense_inflow,
    learn,
    next_random,
    to_errors,
)
from aftertaste.learners.neural.sgd import Epoch, Targets

U = np.uint64
F = np.float32
VALUE, MESSAGE, GATE, SENSITIVITY, VECTORS = U(0), U(1), U(2), U(3), U(4)
POOLS = 3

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
    inflow = dense_inflow(layers.dense, scratch.pooled[: len(layers.dense)])
    return activate(layers.head, inflow, outputs)


@inline
def _back_through_dense(layers: Layers, scratch: Activations, gradient: Array, rate: float) -> None:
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
def _back_through_words(
    table: Array, scratch: Activations, count: U, keep: float, rates: Floats, into: Array
) -> Array:
    """Subtract each word's gradient, times its rate, from `into`. Return the bias's gradient."""
    trace, pools = scratch.trace, scratch.pools
    by_sum = load(pools, POOLS) * _sum_scale(count, keep)
    by_maximum, highest = load(pools, POOLS + 1) * _MAXIMUM_SCALE, load(pools, 2 * POOLS)
    by_ending = load(pools, POOLS + 2) * _ENDING_SCALE
    by_context = by_bias = zero(table)
    for back in range(count):
        at = count - U(1) - back
        word, rate = scratch.words[at] * VECTORS, rates[scratch.words[at]]
        context, signal = load(trace, U(2) * at), load(trace, U(2) * at + U(1))
        gate, sensitivity = load(table, word + GATE), load(table, word + SENSITIVITY)
        pooled = by_sum + by_ending + by_maximum * (1.0 - greater(highest, signal))
        by_signal = pooled * greater(signal, 0.0)
        store(into, word + VALUE, load(into, word + VALUE) - by_signal * rate)
        store(into, word + MESSAGE, load(into, word + MESSAGE) - by_context * rate)
        moved = load(into, word + GATE) - by_context * context * (rate * _GATE_RATE)
        store(into, word + GATE, _clip(moved, 0.0, 1.0))
        moved = load(into, word + SENSITIVITY) - by_signal * context * (rate * _SENSITIVITY_RATE)
        store(into, word + SENSITIVITY, _clip(moved, -_MAX_SENSITIVITY, _MAX_SENSITIVITY))
        by_context = by_context * gate + by_signal * (sensitivity + 0.5)
        by_context = _clip(by_context, -_MAX_GRADIENT, _MAX_GRADIENT)
        by_bias, by_ending = by_bias + by_signal, by_ending * _FADE
    return by_bias  # type: ignore[no-any-return]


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
    stretch: Epoch,
    backward: bool,
    layers: Layers,
    scratch: Activations,
    targets: Targets,
    word_rates: Floats,
) -> None:
    random, errors = stretch.seed, np.empty(len(targets.loss_weights), F)
    shifts = layers.shifts
    for step, row in enumerate(stretch.rows):
        rate = stretch.rate - stretch.fall * step
        count, random = _read(text, row, backward, _KEEP, random, scratch.words)
        units = _forward(layers, scratch, count, _KEEP, errors)
        to_errors(errors, targets.values[row], targets.loss_weights)
        gradient = learn(layers.head, units, errors, rate * _DENSE_RATE) * rate
        _back_through_dense(layers, scratch, gradient, _DENSE_RATE)
        by_bias = _back_through_words(layers.table, scratch, count, _KEEP, word_rates, layers.table)
        store(shifts, 0, load(shifts, 0) - by_bias * (_DENSE_RATE / 10))
        for pool in range(POOLS):
            store(
                shifts, pool + 1, load(shifts, pool + 1) + load(scratch.pools, pool) * (rate / 300)
            )


@kernel
def _slopes(layers: Layers, scratch: Activations, mix: Floats, ones: Floats, into: Array) -> None:
    count = U(len(ones))
    units = _forward(layers, scratch, count, 1.0, np.empty(len(mix), F))
    _back_through_dense(layers, scratch, learn(layers.head, units, mix, 0.0), 0.0)
    _back_through_words(layers.table, scratch, count, 1.0, ones, into)


def slopes(layers: Layers, scratch: Activations, mix: Floats) -> Floats:
    """The gradient of the outputs, weighted by `mix`, for a text whose word `i` is at place `i`.

    It reuses the training step: a step too small to be clipped, taken on a blank table.
    """
    count, small = len(layers.table) // int(VECTORS), 1e-3 / (np.abs(mix).sum() or 1)
    blank = np.zeros((count, VECTORS, len(layers.dense) // POOLS), F)
    blank[:, GATE] = 1e-2
    moved = blank.copy()
    scratch.words[:count] = np.arange(count)
    into = as_lanes(moved.reshape(len(layers.table), -1))
    _slopes(layers, scratch, (mix * small).astype(F), np.ones(count, F), into)
    rates = np.array([1, 1, _GATE_RATE, _SENSITIVITY_RATE], F)[:, None]
    return (blank - moved) / (rates * F(small))

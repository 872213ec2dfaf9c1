"""A gated recurrent network, which reads words in order and so can follow negation and contrast.

Each word has four vectors: value, message, gate and sensitivity. For each word, elementwise:

    signal  = relu(value + bias + context × (sensitivity + ½))
    context = context × gate + message

So "not" can leave a message that turns over the words after it, and "but" or a full stop can shut
the gate on it. The signals are pooled three ways (sum, maximum, and a sum that favours the end),
and a dense layer maps the pools to the output layer. The recurrence is that of a quasi-recurrent
network (Bradbury and others, 2017), with table look-ups for its matrix products, for speed.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from aftertaste._core.arrays import Floats, Ints
from aftertaste._core.serialization import State
from aftertaste._core.simd import aligned_copy, aligned_zeros, as_lanes
from aftertaste.learners.neural import rnn_kernels
from aftertaste.learners.neural.output_layer import OutputLayer
from aftertaste.learners.neural.rnn_kernels import (
    GATE,
    POOLS,
    VECTORS,
    Activations,
    Layers,
    TokenSequences,
)
from aftertaste.learners.neural.sgd import Continuation, Epoch, Targets, schedule

_UNITS = 32
_RATE = 0.5
_COMMON_SHARE = 3e-4
"""Words more common than this learn more slowly, since they get so many more steps."""
_INTEGRATION_STEPS = 8


@dataclass(frozen=True, eq=False)
class GatedRNN(State, tag="gated_rnn"):
    table: Floats
    """Shape (words, VECTORS, units), in float16."""
    typical_word: Floats
    """The table's mean over running text."""
    shifts: Floats
    dense: Floats
    head: OutputLayer
    backward: bool

    def __post_init__(self) -> None:
        units = self.head.units
        self.require(self.table.shape[1:] == self.typical_word.shape == (VECTORS, units), "vectors")
        self.require(self.shifts.shape == (POOLS + 1, units), "a shift for each pool")
        self.require(self.dense.shape == (POOLS * units, units), "a weight for each pool")

    @classmethod
    def train(
        cls,
        text: TokenSequences,
        shares: Floats,
        rows: Ints,
        targets: Targets,
        epochs: int,
        seed: int,
        backward: bool,
    ) -> "GatedRNN":
        """`shares` is each word's share of running text."""
        random = np.random.default_rng(seed)
        flat = aligned_zeros(len(shares) * int(VECTORS), _UNITS)
        random.random(out=flat, dtype=np.float32)
        flat -= 0.5
        flat *= 0.17
        table = flat.reshape(-1, VECTORS, _UNITS)
        table[:, GATE] = np.linspace(0.1, 0.9, _UNITS)  # From short memories to long ones.
        shifts = aligned_zeros(POOLS + 1, _UNITS)
        shifts[0] = 0.1
        dense = aligned_copy(random.normal(0, 0.5 / np.sqrt(_UNITS), (POOLS * _UNITS, _UNITS)))
        head = OutputLayer.initial(len(targets.loss_weights), _UNITS, random)
        head.bias[:] = 0
        layers = Layers(as_lanes(flat), as_lanes(shifts), as_lanes(dense), head.lanes)
        _descend(layers, text, shares, targets, schedule(rows, epochs, _RATE, random), backward)
        typical = np.tensordot(shares.astype(np.float32), table, 1)
        return cls(table.astype(np.float16), typical, shifts, dense, head, backward)

    def continued(self, text: TokenSequences, shares: Floats, plan: Continuation) -> "GatedRNN":
        """A copy that has trained on these rows too. New words start as the unknown one."""
        flat, rows = aligned_zeros(len(shares) * int(VECTORS), _UNITS), np.arange(len(plan.changes))
        table, head = flat.reshape(-1, VECTORS, _UNITS), self.head.copy()
        table[: len(self.table)], table[len(self.table) :] = self.table, self.table[0]
        shifts, dense = aligned_copy(self.shifts), aligned_copy(self.dense)
        layers = Layers(as_lanes(flat), as_lanes(shifts), as_lanes(dense), head.lanes)
        targets = plan.targets(self._run(layers, text, rows))
        _descend(layers, text, shares, targets, plan.schedule(_RATE), self.backward)
        return replace(self, table=table.astype(np.float16), shifts=shifts, dense=dense, head=head)

    @cached_property
    def _layers(self) -> Layers:
        return self._with_table(self.table)

    def _with_table(self, table: Floats) -> Layers:
        flat = aligned_copy(table.reshape(-1, self.head.units))
        return Layers(as_lanes(flat), as_lanes(self.shifts), as_lanes(self.dense), self.head.lanes)

    def run(self, text: TokenSequences, rows: Ints) -> Floats:
        return self._run(self._layers, text, rows)

    def _run(self, layers: Layers, text: TokenSequences, rows: Ints) -> Floats:
        outputs = np.empty((len(rows), len(self.head.intercepts)), np.float32)
        scratch = _scratch(text.offsets, self.head.units)
        rnn_kernels.run(text, rows, self.backward, layers, scratch, outputs)
        return outputs

    def attribute(self, ids: Ints, output_weights: Floats) -> Floats:
        """Integrated gradients from a text of typical words: each token's contribution."""
        order = slice(None, None, -1 if self.backward else 1)
        change = self.table[ids[order]] - self.typical_word
        offsets, contributions = np.array([0, len(ids)]), np.zeros(len(ids))
        scratch = _scratch(offsets, self.head.units)
        for fraction in np.arange(0.5, _INTEGRATION_STEPS, dtype=np.float32) / _INTEGRATION_STEPS:
            layers = self._with_table(self.typical_word + fraction * change)
            gradient = rnn_kernels.table_gradient(layers, scratch, output_weights)
            contributions += np.einsum("tvu,tvu->t", gradient, change)
        return contributions[order] / _INTEGRATION_STEPS


def _descend(
    layers: Layers,
    text: TokenSequences,
    shares: Floats,
    targets: Targets,
    epochs: Iterable[Epoch],
    backward: bool,
) -> None:
    rates = ((1 + shares / _COMMON_SHARE) ** -0.5).astype(np.float32)
    scratch = _scratch(text.offsets, _UNITS)
    for epoch in epochs:
        rnn_kernels.train(text, epoch, backward, layers, scratch, targets, rates)


def _scratch(offsets: Ints, units: int) -> Activations:
    longest = int((offsets[1:] - offsets[:-1]).max(initial=0))
    pools = np.empty((2 * POOLS + 1, units), np.float32)
    trace = aligned_zeros(2 * longest, units)
    return Activations(
        np.empty(longest, np.uint32), as_lanes(trace), as_lanes(pools), pools.ravel()
    )

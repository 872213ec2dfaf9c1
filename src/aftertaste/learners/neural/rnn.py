"""A gated recurrent network, which reads words in order and so can follow negation and contrast.

Each word has four vectors: value, message, gate and sensitivity. For each word, elementwise:

    signal  = relu(value + bias + context × (sensitivity + ½))
    context = context × gate + message

So "not" can leave a message that turns over the words after it, and "but" or a full stop can shut
the gate on it. The signals are pooled three ways (sum, maximum, and a sum that favours the end),
and a dense layer maps the pools to the output layer. The recurrence is that of a quasi-recurrent
network (Bradbury and others, 2017), with table look-ups for its matrix products, for speed.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from aftertaste._core.arrays import Array, Floats, Ints
from aftertaste._core.rounding import to_steps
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
from aftertaste.learners.neural.sgd import Continuation, Descent, Epoch, Examples, Targets, descend
from aftertaste.text.tokens import Tokens

_UNITS = 32
_RATE = 0.5
_COMMON_SHARE = 3e-4
"""Words more common than this learn more slowly, since they get so many more steps."""
_INTEGRATION_STEPS = 8
_STEP, _ROUNDED_WORDS = 1 / 32, 10_000
"""Training rounds a large table, for a smaller file. An update's steps are too small for that."""


class WordRows(NamedTuple):
    """How the words of a corpus map to a network's table."""

    table_rows: Ints
    """For each word."""
    shares: Floats
    """Each row's share of running text."""

    def for_training(self) -> tuple[Ints, Floats]:
        """The rows, and how fast each of the table's learns."""
        return self.table_rows, ((1 + self.shares / _COMMON_SHARE) ** -0.5).astype(np.float32)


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
        cls, examples: Examples, words: WordRows, epochs: int, seed: int, backward: bool
    ) -> "GatedRNN":
        """The inputs are shards of `Tokens`."""
        start = partial(cls._initial, len(words.shares), examples.outputs, seed, backward)
        return _trained(start, examples, words, epochs, seed)

    @classmethod
    def _initial(cls, words: int, outputs: int, seed: int, backward: bool) -> "GatedRNN":
        random = np.random.default_rng(seed)
        table = random.random((words, int(VECTORS), _UNITS), np.float32)
        table -= 0.5
        table *= 0.17
        table[:, GATE] = np.linspace(0.1, 0.9, _UNITS)  # From short memories to long ones.
        shifts = np.zeros((POOLS + 1, _UNITS))
        shifts[0] = 0.1
        dense = random.normal(0, 0.5 / np.sqrt(_UNITS), (POOLS * _UNITS, _UNITS))
        head = OutputLayer.initial(outputs, _UNITS, random)
        head.bias[:] = 0
        return cls(table, table[0], shifts, dense, head, backward)

    def retrained(self, examples: Examples, words: WordRows, epochs: int, seed: int) -> "GatedRNN":
        """As `train`, but starting from this network, whose words are the first of `words`."""
        return _trained(partial(self._grown, words), examples, words, epochs, seed)

    def _rounded(self, shares: Floats) -> "GatedRNN":
        typical = np.tensordot(shares.astype(np.float32), self.table, 1)
        table = to_steps(self.table, _STEP) if len(self.table) >= _ROUNDED_WORDS else self.table
        return replace(self, table=table, typical_word=typical)._finished()

    def continued(self, tokens: Tokens, words: WordRows, plan: Continuation) -> "GatedRNN":
        """A copy that has trained on these rows too."""
        grown, rows = self._grown(words), np.arange(len(plan.changes))
        outputs = grown.run(TokenSequences(tokens.ids, tokens.offsets, words.table_rows), rows)
        return plan.descend(grown, tokens, outputs, _RATE, *words.for_training())._finished()

    def _grown(self, words: WordRows) -> "GatedRNN":
        """New words start as the unknown one."""
        table = np.empty((len(words.shares), *self.table.shape[1:]), np.float32)
        table[: len(self.table)], table[len(self.table) :] = self.table, self.table[0]
        return replace(self, table=table)

    def trainable(self) -> "GatedRNN":
        table = aligned_copy(self.table.reshape(-1, _UNITS)).reshape(self.table.shape)
        shifts, dense = aligned_copy(self.shifts), aligned_copy(self.dense)
        return replace(self, table=table, shifts=shifts, dense=dense, head=self.head.copy())

    def learn(self, tokens: Tokens, epoch: Epoch, targets: Targets, *words: Array) -> None:
        """`words` is what `WordRows.for_training` gives."""
        table_rows, rates = words
        text = TokenSequences(tokens.ids, tokens.offsets, table_rows)
        layers, scratch = self._with_table(self.table, copy=False), _scratch(text.offsets, _UNITS)
        rnn_kernels.train(text, epoch, self.backward, layers, scratch, targets, rates)

    def _finished(self) -> "GatedRNN":
        return replace(self, table=self.table.astype(np.float16), head=self.head.copy())

    @cached_property
    def _layers(self) -> Layers:
        return self._with_table(self.table)

    def _with_table(self, table: Floats, *, copy: bool = True) -> Layers:
        flat = table.reshape(-1, self.head.units)
        flat = aligned_copy(flat) if copy else flat
        return Layers(as_lanes(flat), as_lanes(self.shifts), as_lanes(self.dense), self.head.lanes)

    def run(self, text: TokenSequences, rows: Ints) -> Floats:
        outputs = np.empty((len(rows), len(self.head.intercepts)), np.float32)
        scratch = _scratch(text.offsets, self.head.units)
        rnn_kernels.run(text, rows, self.backward, self._layers, scratch, outputs)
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


def _trained(
    start: Callable[[], GatedRNN], examples: Examples, words: WordRows, epochs: int, seed: int
) -> GatedRNN:
    finish: Callable[[GatedRNN], GatedRNN] = partial(GatedRNN._rounded, shares=words.shares)
    plan = Descent(epochs, _RATE, seed)
    return descend(start, finish, examples, plan, *words.for_training())


def _scratch(offsets: Ints, units: int) -> Activations:
    longest = int((offsets[1:] - offsets[:-1]).max(initial=0))
    pools = np.empty((2 * POOLS + 1, units), np.float32)
    trace = aligned_zeros(2 * longest, units)
    return Activations(
        np.empty(longest, np.uint32), as_lanes(trace), as_lanes(pools), pools.ravel()
    )

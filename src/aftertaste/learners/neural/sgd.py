"""The networks' targets, and their stochastic gradient descent."""

from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, NamedTuple, Protocol, Self, TypeVar

import numpy as np

from aftertaste._core.arrays import Floats, Ints, Mask
from aftertaste.features.dataset import Dataset
from aftertaste.learners.baselines import Offsets
from aftertaste.parallel import LocalShards, Shards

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
        ids, rated = features.select(["user", "item"]).take(rows), ratings[rows]
        aspects = features.schema.aspects
        values = np.full((len(features), len(aspects) + 2), np.nan, np.float32)
        values[rows, 0] = _standardised(rated)
        for position, name in enumerate(aspects, 1):
            values[rows, position] = _standardised(features.numbers(name)[rows])
        if ids.label_columns:
            rated = rated - Offsets().fit(ids, rated).predict(ids)
        values[rows, -1] = _standardised(rated)
        return cls(values, cls.weights(values.shape[1]))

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


@dataclass
class Schedule:
    """A learning rate that falls linearly to zero over this many steps."""

    rate: float
    steps: int
    random: np.random.Generator
    done: int = 0

    def over(self, rows: Ints) -> Epoch:
        """The next steps: these rows, shuffled."""
        steps, seed = max(self.steps, 1), self.random.integers(2**63, dtype=np.uint64)
        rate, self.done = self.rate * (1 - self.done / steps), self.done + len(rows)
        return Epoch(self.random.permutation(rows), rate, self.rate / steps, seed)


def schedule(rows: Ints, epochs: int, rate: float, random: np.random.Generator) -> Iterator[Epoch]:
    """Shuffled epochs over rows that are all in memory."""
    plan = Schedule(rate, epochs * len(rows), random)
    return (plan.over(rows) for _ in range(epochs))


class Examples(NamedTuple):
    """What one network learns from. Rows should lie at random among the shards."""

    inputs: Shards[Any]
    targets: Shards[Floats]
    """`Targets.values`, beside their inputs."""
    visits: Shards[Ints]
    """How often an epoch takes each row."""
    rows: int
    """The sum of those."""
    outputs: int

    @classmethod
    def of(
        cls, inputs: Shards[Any], bounds: Ints, values: Floats, visits: Ints | int = 1
    ) -> "Examples":
        """A row with no rating is passed over."""
        # By `map`, they go where the inputs are: to disk, if those are there.
        targets = inputs.map(_own_targets, inputs.colocate_rows(values, bounds))
        counts = (~np.isnan(values[:, 0]) * visits).astype(np.uint8)
        placed = inputs.colocate_rows(counts, bounds)
        return cls(inputs, targets, placed, int(counts.sum()), values.shape[1])


def _own_targets(_: Any, values: Floats) -> Floats:
    return values.copy()


class Descent(NamedTuple):
    """The settings of one network's training."""

    epochs: int
    rate: float
    seed: int


class Trainable(Protocol):
    def trainable(self) -> Self:
        """A copy in float32, which `learn` may change."""

    def learn(self, shard: Any, epoch: Epoch, targets: Targets, /, *shared: Any) -> None: ...


Network = TypeVar("Network", bound=Trainable)


@dataclass
class _Training(Generic[Network]):
    network: Network
    schedule: Schedule
    finish: Callable[[Network], Network]

    @classmethod
    def of(
        cls, start: Callable[[], Network], schedule: Schedule, finish: Callable[[Network], Network]
    ) -> "_Training[Network]":
        return cls(start(), schedule, finish).copy()

    def copy(self) -> "_Training[Network]":
        return _Training(self.network.trainable(), deepcopy(self.schedule), self.finish)

    def see(self, shard: Any, /, *args: Any) -> None:
        values, visits, shared = args
        epoch = self.schedule.over(np.repeat(np.arange(len(visits)), visits))
        self.network.learn(shard, epoch, Targets(values, Targets.weights(values.shape[1])), *shared)

    def result(self) -> Network:
        return self.finish(self.network)


def descend(
    start: Callable[[], Network],
    finish: Callable[[Network], Network],
    examples: Examples,
    plan: Descent,
    *shared: Any,
) -> Network:
    """Train a copy of `start()` shard by shard, and return `finish` of it. `learn` gets `shared`.

    All three happen where the shards are, so that a driver only holds finished networks.
    """
    random = np.random.default_rng([plan.seed, 1])
    training = partial(
        _Training.of, start, Schedule(plan.rate, plan.epochs * examples.rows, random), finish
    )
    # Turning back spares a move between workers, and networks that start at opposite ends keep
    # more of them busy.
    directions = [(-1) ** (plan.seed + epoch) for epoch in range(plan.epochs)]
    return examples.inputs.visit(training, directions, examples.targets, examples.visits, shared)


class Continuation(NamedTuple):
    """More training of a finished network, on new rows alone."""

    changes: Floats
    """Shape (rows, outputs): how far each output should move."""
    epochs: int
    pace: float
    """The learning rate, as a share of training's. It is low, so that the old rows are not lost."""
    seed: int

    def descend(
        self, network: Network, shard: Any, outputs: Floats, rate: float, *shared: Any
    ) -> Network:
        """`outputs` are the network's own for the rows of `shard`."""
        values = (outputs + self.changes).astype(np.float32)
        examples = Examples.of(LocalShards([shard]), np.array([0, len(values)]), values)
        plan = Descent(self.epochs, rate * self.pace, self.seed)
        return descend(lambda: network, lambda trained: trained, examples, plan, *shared)

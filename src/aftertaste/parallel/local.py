"""Shards on this machine."""

import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, TypeVar

from aftertaste._core.arrays import Floats
from aftertaste.parallel.memory import current_budget, is_memory_tight, return_freed_memory
from aftertaste.parallel.shards import Shards, Visitor
from aftertaste.parallel.spill import Spilling
from aftertaste.parallel.threads import parallel_map

T = TypeVar("T")
U = TypeVar("U")
V = TypeVar("V")

_SHARDS_A_TRIM = 100
_BYTES_A_SHARD = 1 << 24
"""About the most that training holds for each, as tokens, counts and matrices."""


class LocalShards(Shards[T]):
    """Results go to disk if these pieces are `Spilling`, or if they would pass the budget."""

    def __init__(self, pieces: Sequence[T]) -> None:
        self.pieces = pieces

    def __len__(self) -> int:
        return len(self.pieces)

    @property
    def spare_bytes(self) -> int:
        return self.pieces.budget // 8 if isinstance(self.pieces, Spilling) else super().spare_bytes

    def __sizeof__(self) -> int:
        """Dask asks, to move work to the data and not the data to the work."""
        buffers: list[pickle.PickleBuffer] = []
        rest = pickle.dumps(self.pieces, 5, buffer_callback=buffers.append)
        return len(rest) + sum(buffer.raw().nbytes for buffer in buffers)

    def colocate(self, values: Sequence[U]) -> Shards[U]:
        return LocalShards(values)

    def map(self, function: Callable[..., U], *args: Any) -> Shards[U]:
        return self._holding(self.gather(function, *args))

    def map_consuming(self, function: Callable[..., U], *args: Any) -> Shards[U]:
        return self._holding(self.gather_consuming(function, *args))

    def gather_consuming(self, function: Callable[..., U], *args: Any) -> Iterator[U]:
        for index, result in enumerate(self.gather(function, *args)):
            self.pieces[index] = None  # type: ignore[index]
            if index % _SHARDS_A_TRIM == _SHARDS_A_TRIM - 1:
                return_freed_memory()
            yield result

    def gather(self, function: Callable[..., U], *args: Any) -> Iterator[U]:
        if len(self.pieces) == 1:
            return iter([function(*self._arguments(0, args))])
        ahead = 1 if isinstance(self.pieces, Spilling) else 6
        return parallel_map(
            lambda at: function(*self._arguments(at, args)), range(len(self)), ahead
        )

    def accumulate(
        self, function: Callable[..., U], zeros: Callable[[], Floats], *args: Any
    ) -> tuple[Floats, list[U]]:
        def add_run(run: range) -> tuple[Floats, list[U]]:
            out = zeros()
            return out, [function(*self._arguments(index, args), out) for index in run]

        return add_up(parallel_map(add_run, self._runs(), ahead=1))

    def regrouped(
        self, groups: list[range], function: Callable[[list[T], int], list[U]]
    ) -> Shards[U]:
        def replaced(number: int) -> list[U]:
            return function([self.pieces[at] for at in groups[number]], number)

        return self._holding(chain.from_iterable(parallel_map(replaced, range(len(groups)), 0)))

    def visit(self, start: Callable[[], Visitor[U]], directions: list[int], *args: Any) -> U:
        visitor = start()
        for direction in directions:
            self.show(visitor, direction, *args)
        return visitor.result()

    def show(self, visitor: Visitor[U], direction: int, *args: Any) -> None:
        for at in range(len(self))[::direction]:
            visitor.see(*self._arguments(at, args))

    def side_by_side(self, job: Callable[[V], U], items: Iterable[V]) -> Iterator[U]:
        return parallel_map(job, items)

    def _runs(self) -> list[range]:
        """The shards that share an accumulator.

        An accumulator for each shard would cost as much as the kernel. The runs depend on the data
        alone, and are summed in order, so the number of threads cannot change a result.
        """
        count = min(len(self), max(4, min(len(self) // 32 * 2, 32)))
        return [
            range(len(self) * run // count, len(self) * (run + 1) // count) for run in range(count)
        ]

    def _holding(self, pieces: Iterable[U]) -> "LocalShards[U]":
        if isinstance(self.pieces, Spilling):
            return LocalShards(Spilling(self.pieces.budget, pieces))
        if (budget := current_budget()) and is_memory_tight((len(self) - 1) * _BYTES_A_SHARD):
            return LocalShards(Spilling(budget, pieces))
        return LocalShards(list(pieces))

    def _arguments(self, index: int, args: tuple[Any, ...]) -> list[Any]:
        return [arg.pieces[index] if isinstance(arg, LocalShards) else arg for arg in (self, *args)]


def add_up(partials: Iterator[tuple[Floats, list[U]]]) -> tuple[Floats, list[U]]:
    """Sum in order, into the first."""
    total, results = next(partials)
    for partial, more in partials:
        total += partial
        results += more
    return total, results

"""Shards in this process's memory."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from aftertaste.arrays import Floats
from aftertaste.shards.base import Shards
from aftertaste.shards.threads import parallel

T = TypeVar("T")
U = TypeVar("U")


class LocalShards(Shards[T]):
    def __init__(self, pieces: Sequence[T]) -> None:
        self.pieces = pieces

    def __len__(self) -> int:
        return len(self.pieces)

    def beside(self, values: Sequence[U]) -> Shards[U]:
        return LocalShards(values)

    def map(self, function: Callable[..., U], *args: Any) -> Shards[U]:
        return LocalShards(list(self.gather(function, *args)))

    def gather(self, function: Callable[..., U], *args: Any) -> Iterator[U]:
        return parallel(lambda index: function(*self._arguments(index, args)), range(len(self)))

    def accumulate(
        self, function: Callable[..., U], zeros: Callable[[], Floats], *args: Any
    ) -> tuple[Floats, list[U]]:
        def add_run(run: range) -> tuple[Floats, list[U]]:
            out = zeros()
            return out, [function(*self._arguments(index, args), out) for index in run]

        partials = parallel(add_run, self.runs())
        total, results = next(partials)
        for partial, more in partials:
            total += partial
            results += more
        return total, results

    def _arguments(self, index: int, args: tuple[Any, ...]) -> list[Any]:
        return [arg.pieces[index] if isinstance(arg, LocalShards) else arg for arg in (self, *args)]

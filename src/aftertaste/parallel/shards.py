"""What every home for shards offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any, Generic, Protocol, Self, TypeVar

from aftertaste._core.arrays import Array, Floats, Ints

T = TypeVar("T")
U = TypeVar("U")
V = TypeVar("V")
R_co = TypeVar("R_co", covariant=True)


class Visitor(Protocol[R_co]):
    """State that is carried through the shards, such as a network in training."""

    def copy(self) -> Self: ...

    def see(self, shard: Any, /, *args: Any) -> None: ...

    def result(self) -> R_co: ...


class Shards(ABC, Generic[T]):
    """Consecutive pieces of a data set.

    Each method calls `function(shard, *args)` for every shard. An argument that is itself a
    `Shards` is paired with this one, piece by piece; any other is given whole to every call.
    Functions are module-level and leave their arguments unchanged, so that they can run anywhere.
    """

    @property
    def spare_bytes(self) -> int:
        """The memory that a step may take here, beside the shards."""
        return 1 << 31

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def colocate(self, values: Sequence[U]) -> "Shards[U]":
        """Place one value next to each shard."""

    def colocate_rows(self, per_row: Array, bounds: Ints) -> "Shards[Array]":
        """Cut an array of rows at `bounds`, and place each piece next to its shard."""
        return self.colocate([per_row[start:stop] for start, stop in pairwise(bounds)])

    @abstractmethod
    def map(self, function: Callable[..., U], *args: Any) -> "Shards[U]":
        """Leave the results where the shards are."""

    def map_consuming(self, function: Callable[..., U], *args: Any) -> "Shards[U]":
        """As `map`, for shards that are not needed again: each may be freed once it is done."""
        return self.map(function, *args)

    @abstractmethod
    def gather(self, function: Callable[..., U], *args: Any) -> Iterator[U]:
        """Bring the results here, in order."""

    def gather_consuming(self, function: Callable[..., U], *args: Any) -> Iterator[U]:
        """As `gather`, for shards that are not needed again."""
        return self.gather(function, *args)

    @abstractmethod
    def accumulate(
        self, function: Callable[..., U], zeros: Callable[[], Floats], *args: Any
    ) -> tuple[Floats, list[U]]:
        """Give `function` a last argument to add to. Return the sum, and each call's result."""

    @abstractmethod
    def regrouped(
        self, groups: list[range], function: Callable[[list[T], int], list[U]]
    ) -> "Shards[U]":
        """Bring each group of shards together, and replace it by as many new ones.

        `function` takes a group's shards and its number.
        """

    @abstractmethod
    def visit(self, start: Callable[[], Visitor[U]], directions: list[int], *args: Any) -> U:
        """The result of the visitor that `start` makes, once it has seen the shards.

        It goes through them all once for each of `directions`: 1 for forward, and -1 for backward.
        """

    @abstractmethod
    def side_by_side(self, job: Callable[[V], U], items: Iterable[V]) -> Iterator[U]:
        """Run jobs that work on these shards, as many at once as there is room for."""

"""Where the shards of files that are being read end up: on this machine, or on Dask workers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from operator import itemgetter
from typing import Any

from aftertaste._core.caller import with_callers_names
from aftertaste._core.progress import track
from aftertaste.parallel.cluster import Cluster, ClusterShards, connected
from aftertaste.parallel.local import LocalShards
from aftertaste.parallel.shards import Shards
from aftertaste.parallel.spill import Spilling

FileTask = Callable[[], tuple[Any, Any]]
"""Reads one file. Returns its summary, and what `Placement.keep` returned for its shards."""


class Placement(ABC):
    @abstractmethod
    def keep(self, pieces: Iterator[Any]) -> Any:
        """Called inside each task, with that file's shards."""

    @abstractmethod
    def run(self, tasks: list[FileTask]) -> Iterable[Any]:
        """Each task's summary, in order."""

    @abstractmethod
    def shards(self) -> Shards[Any]:
        """Hand over all that was kept."""


class OnThisMachine(Placement):
    """Shards move to disk when the process nears `budget` bytes."""

    def __init__(self, budget: int) -> None:
        self._pieces = Spilling[Any](budget)

    def keep(self, pieces: Iterator[Any]) -> None:
        self._pieces.extend(pieces)

    def run(self, tasks: list[FileTask]) -> Iterable[Any]:
        return (task()[0] for task in track(tasks, "Reading", len(tasks)))

    def shards(self) -> Shards[Any]:
        pieces, self._pieces = self._pieces, Spilling(self._pieces.budget)
        return LocalShards(pieces)


class OnWorkers(Placement):
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._files: list[Any] = []

    @staticmethod  # It is pickled into each task, which the cluster cannot be.
    def keep(pieces: Iterator[Any]) -> LocalShards[Any]:
        return LocalShards(list(pieces))

    def run(self, tasks: list[FileTask]) -> Iterable[Any]:
        submit = self._cluster.submit
        results = [submit(with_callers_names(task)) for task in tasks]
        self._files = [submit(itemgetter(1), result) for result in results]
        summaries = self._cluster.in_order([submit(itemgetter(0), r) for r in results])
        return track(summaries, "Reading on the cluster", len(tasks))

    def shards(self) -> Shards[Any]:
        files, self._files = self._files, []
        sizes = self._cluster.in_order(self._cluster.submit(len, file) for file in files)
        return ClusterShards(self._cluster, files, list(sizes))


@contextmanager
def on_workers(address: Any) -> Iterator[Placement]:
    """`address` is a scheduler's, or a Dask client."""
    with connected(address) as cluster:
        yield OnWorkers(cluster)


def map_on_workers(
    address: Any, tasks: Iterable[Callable[[Any], Any]], shared: Any
) -> Iterator[Any]:
    """Yield `task(shared)` for each task, in order. `shared` travels to each worker once."""
    with connected(address) as cluster:
        placed = cluster.place(shared)
        yield from cluster.in_order(
            cluster.submit(with_callers_names(task), placed) for task in tasks
        )

"""Shards on Dask workers. Each file's shards stay together, and run there as they would here.

Everything on a worker is the result of a task, never scattered, so Dask can rebuild whatever a
dead worker held.
"""

import logging
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from itertools import accumulate, chain, groupby, pairwise
from operator import itemgetter, methodcaller
from typing import Any, TypeVar

from aftertaste._core.arrays import Floats
from aftertaste._core.progress import log
from aftertaste.errors import OptionError
from aftertaste.parallel.local import LocalShards, add_up
from aftertaste.parallel.shards import Shards, Visitor
from aftertaste.parallel.threads import use_threads

T = TypeVar("T")
U = TypeVar("U")
V = TypeVar("V")

Future = Any
_FAN_IN = 8
_WAITING_THREADS = 16
_WAIT_SECONDS, _CHECK_SECONDS = 30.0, 2.0


class Cluster:
    def __init__(self, client: Any) -> None:
        self._client = client

    def submit(self, function: Callable[..., Any], *futures: Future) -> Future:
        """Values go inside `function`, where Dask does not search them for tasks."""
        return self._client.submit(partial(_run_alone, function), *futures, pure=False)

    def place(self, value: Any) -> Future:
        return self.submit(partial(_same, value))

    def in_order(self, futures: Iterable[Future]) -> Iterator[Any]:
        """Results, with only as many tasks started as keep the workers busy."""
        ahead, running = 2 * sum(self._client.nthreads().values()), deque[Future]()
        for future in futures:
            running.append(future)
            if len(running) > ahead:
                yield self.result(running.popleft())
        while running:
            yield self.result(running.popleft())

    def result(self, future: Future) -> Any:
        """As `future.result()`, which would wait for ever once the last worker is gone."""
        patience = _CHECK_SECONDS
        while future.status != "error":
            with suppress(TimeoutError):
                return future.result(timeout=patience)
            if future.done():
                patience *= 2  # The transfer was cut short, and starts again.
            self._wait_for_a_worker()
        return future.result()

    def _wait_for_a_worker(self) -> None:
        if self._client.nthreads():
            return
        log.warning(f"The cluster has no worker left. Waiting {_WAIT_SECONDS:g} s for one.")
        deadline = time.monotonic() + _WAIT_SECONDS
        while not self._client.nthreads():
            if time.monotonic() > deadline:
                raise OptionError(
                    "The cluster lost its last worker, and none came back. See the workers' logs, "
                    "start one with `dask worker ADDRESS`, and run this again."
                )
            time.sleep(0.2)


@contextmanager
def connected(cluster: Any) -> Iterator[Cluster]:
    """From a `dask.distributed.Client`, which is left open, or a scheduler's address."""
    try:
        import dask
        from distributed import Client, KilledWorker
        from distributed.comm import CommClosedError
    except ModuleNotFoundError as missing:
        raise OptionError(
            'A cluster needs Dask. From Aftertaste\'s folder: pip install ".[cluster]"'
        ) from missing
    client = cluster
    # Weight vectors are sent as part of tasks on purpose.
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
        try:
            if isinstance(cluster, str):
                logging.getLogger("distributed").setLevel(logging.ERROR)
                # It logs a lost scheduler as several tracebacks.
                logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
                client = Client(cluster or "?", timeout="10s", set_as_default=False)
            client.wait_for_workers(1, timeout=_WAIT_SECONDS)
        except (OSError, ValueError) as error:
            raise OptionError(
                f"Cannot use the cluster {cluster}: {error}. Start it with `dask scheduler` and "
                "`dask worker ADDRESS`, and give the scheduler's address."
            ) from error
        try:
            yield Cluster(client)
        except KilledWorker as error:
            raise OptionError(
                "Workers keep dying on one file. Give them more memory, or split the file."
            ) from error
        except Exception as error:  # What is raised depends on which call met the loss.
            if client.status == "running" and not isinstance(
                error, CancelledError | CommClosedError
            ):
                raise
            raise OptionError(
                "The connection to the cluster's scheduler was lost. See its log, start it and "
                "the workers again, and run this again."
            ) from error
        finally:
            if client is not cluster:
                client.close()


class ClusterShards(Shards[T]):
    def __init__(self, cluster: Cluster, files: list[Future], sizes: list[int]) -> None:
        """Each of `files` yields the `LocalShards` of one file, as many as `sizes` says."""
        self._cluster, self._files, self._sizes = cluster, files, sizes

    def __len__(self) -> int:
        return sum(self._sizes)

    def colocate(self, values: Sequence[U]) -> Shards[U]:
        ranges = pairwise([0, *accumulate(self._sizes)])
        files = [self._cluster.place(LocalShards(values[start:stop])) for start, stop in ranges]
        return ClusterShards(self._cluster, files, self._sizes)

    def map(self, function: Callable[..., U], *args: Any) -> Shards[U]:
        files = list(self._each_file(LocalShards.map, function, *args))
        return ClusterShards(self._cluster, files, self._sizes)

    def gather(self, function: Callable[..., U], *args: Any) -> Iterator[U]:
        return chain.from_iterable(
            self._cluster.in_order(self._each_file(_gathered, function, *args))
        )

    def accumulate(
        self, function: Callable[..., U], zeros: Callable[[], Floats], *args: Any
    ) -> tuple[Floats, list[U]]:
        sums = list(self._each_file(LocalShards.accumulate, function, zeros, *args))
        # A fixed tree keeps the order of the sum, and spreads the traffic over the workers.
        while len(sums) > 1:
            groups = (sums[start : start + _FAN_IN] for start in range(0, len(sums), _FAN_IN))
            sums = [self._cluster.submit(_added, *group) for group in groups]
        return add_up(iter([(zeros(), []), self._cluster.result(sums[0])]))

    def regrouped(
        self, groups: list[range], function: Callable[[list[T], int], list[U]]
    ) -> Shards[U]:
        """Each group then stays together, as a file's shards do."""
        homes = [(file, at) for file, size in enumerate(self._sizes) for at in range(size)]
        submit, files = self._cluster.submit, []
        for number, group in enumerate(groups):
            parts = [
                submit(partial(_chosen, [at for _, at in own]), self._files[file])
                for file, own in groupby((homes[at] for at in group), itemgetter(0))
            ]
            files.append(submit(partial(_replaced, function, number), *parts))
        return ClusterShards(self._cluster, files, list(map(len, groups)))

    def visit(self, start: Callable[[], Visitor[U]], directions: list[int], *args: Any) -> U:
        """The visitor is made on a worker and travels to the others. Only its result comes here."""
        visitor = self._cluster.submit(start)
        calls = {way: list(self._calls(_visited, way, *args))[::way] for way in set(directions)}
        for call, futures in chain.from_iterable(map(calls.__getitem__, directions)):
            visitor = self._cluster.submit(call, *futures, visitor)
        visitor = self._cluster.submit(methodcaller("result"), visitor)
        result: U = self._cluster.result(visitor)
        return result

    def side_by_side(self, job: Callable[[V], U], items: Iterable[V]) -> Iterator[U]:
        # These threads mostly wait, so this machine's cores do not limit them.
        pool = ThreadPoolExecutor(_WAITING_THREADS)
        try:
            yield from pool.map(partial(_run_alone, job), items)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def _each_file(self, method: Callable[..., Any], *args: Any) -> Iterator[Future]:
        return (self._cluster.submit(call, *given) for call, given in self._calls(method, *args))

    def _calls(
        self, method: Callable[..., Any], *args: Any
    ) -> Iterator[tuple[Callable[..., Any], list[Future]]]:
        """For each file, a task's function and the futures that it takes."""
        paired = {at: arg for at, arg in enumerate(args) if isinstance(arg, ClusterShards)}
        shared = self._cluster.place([None if at in paired else arg for at, arg in enumerate(args)])
        call = partial(_call, method, list(paired))
        for number, own in enumerate(self._files):
            yield call, [own, shared, *(each._files[number] for each in paired.values())]


def _run_alone(function: Callable[..., U], *values: Any) -> U:
    # The worker's own threads run files side by side.
    with use_threads(1):
        return function(*values)


def _same(value: T) -> T:
    return value


def _call(
    method: Callable[..., U], places: list[int], own: Any, shared: list[Any], *rest: Any
) -> U:
    """`rest` holds the paired shards, which go to `places` among `shared`, then any others."""
    filled = dict(enumerate(shared)) | dict(zip(places, rest, strict=False))
    return method(own, *filled.values(), *rest[len(places) :])


def _chosen(places: list[int], shards: LocalShards[T]) -> LocalShards[T]:
    return LocalShards([shards.pieces[at] for at in places])


def _replaced(
    function: Callable[[list[T], int], list[U]], number: int, *parts: LocalShards[T]
) -> LocalShards[U]:
    return LocalShards(function([piece for part in parts for piece in part.pieces], number))


def _visited(shards: LocalShards[Any], *args: Any) -> Any:
    # Dask keeps a task's inputs, and uses them again if a worker is lost.
    shards.show(visitor := args[-1].copy(), *args[:-1])
    return visitor


def _gathered(shards: LocalShards[Any], function: Callable[..., U], *args: Any) -> list[U]:
    return list(shards.gather(function, *args))


def _added(*partials: tuple[Floats, list[U]]) -> tuple[Floats, list[U]]:
    total, results = partials[0]
    return add_up(iter([(total.copy(), list(results)), *partials[1:]]))

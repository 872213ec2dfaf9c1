"""Shards on Dask workers. Each file's shards stay together, and run there as they would here.

Everything on a worker is the result of a task, never scattered, so Dask can rebuild whatever a
dead worker held.
"""

import logging
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import partial
from itertools import accumulate, chain, pairwise
from typing import Any, TypeVar

from aftertaste._core.arrays import Floats
from aftertaste._core.progress import log
from aftertaste.errors import OptionError
from aftertaste.parallel.local import LocalShards, add_up
from aftertaste.parallel.shards import Shards
from aftertaste.parallel.threads import use_threads

T = TypeVar("T")
U = TypeVar("U")

Future = Any
_FAN_IN = 8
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

    def _each_file(self, method: Callable[..., Any], *args: Any) -> Iterator[Future]:
        paired = {at: arg for at, arg in enumerate(args) if isinstance(arg, ClusterShards)}
        shared = self._cluster.place([None if at in paired else arg for at, arg in enumerate(args)])
        call = partial(_call, method, list(paired))
        for number, own in enumerate(self._files):
            yield self._cluster.submit(
                call, own, shared, *(a._files[number] for a in paired.values())
            )


def _run_alone(function: Callable[..., U], *values: Any) -> U:
    # The worker's own threads run files side by side.
    with use_threads(1):
        return function(*values)


def _same(value: T) -> T:
    return value


def _call(
    method: Callable[..., U], places: list[int], own: Any, shared: list[Any], *paired: Any
) -> U:
    filled = dict(enumerate(shared)) | dict(zip(places, paired, strict=True))
    return method(own, *filled.values())


def _gathered(shards: LocalShards[Any], function: Callable[..., U], *args: Any) -> list[U]:
    return list(shards.gather(function, *args))


def _added(*partials: tuple[Floats, list[U]]) -> tuple[Floats, list[U]]:
    total, results = partials[0]
    return add_up(iter([(total.copy(), list(results)), *partials[1:]]))

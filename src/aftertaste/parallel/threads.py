"""The thread pool. Kernels release the GIL, so threads run them side by side."""

import functools
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from itertools import chain, islice
from typing import TypeVar

from aftertaste._core.forks import check_not_forked
from aftertaste.errors import OptionError

T = TypeVar("T")
U = TypeVar("U")

_threads: ContextVar[int | None] = ContextVar("threads", default=None)


def thread_count() -> int:
    if chosen := _threads.get():
        return chosen
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def use_threads(count: int | None) -> Iterator[None]:
    """A context in which all work runs on a given number of threads. Results stay the same.

    Parameters
    ----------
    count : int or None
        None leaves the number as it is.

    Examples
    --------
    >>> import aftertaste as at
    >>> with at.use_threads(1):
    ...     reviews = at.generate(10)
    """
    check_not_forked()
    if count is not None and count < 1:
        raise OptionError(f"threads must be 1 or more, not {count}.")
    token = _threads.set(count or _threads.get())
    try:
        yield
    finally:
        _threads.reset(token)


@contextmanager
def limit_threads(threads: int | None) -> Iterator[None]:
    """As `use_threads`, and keep BLAS from starting threads of its own beside ours.

    Finding the BLAS libraries takes milliseconds, so this is for long work only.
    """
    from threadpoolctl import threadpool_limits

    with use_threads(threads), threadpool_limits(1, "blas"):
        yield


@functools.cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """One pool for each process, because threads do not survive a fork."""
    return ThreadPoolExecutor(threads, thread_name_prefix=f"aftertaste-{process}")


def _run_alone(function: Callable[[T], U], item: T) -> U:
    # A task that waited for the pool from inside the pool could wait for ever.
    with use_threads(1):
        return function(item)


def parallel_map(function: Callable[[T], U], items: Iterable[T], ahead: int = 6) -> Iterator[U]:
    """Yield `function(item)` in order, with at most `ahead` more than the threads under way."""
    work = iter(items)
    first = list(islice(work, 2))
    if len(first) < 2 or (threads := thread_count()) == 1:
        yield from map(function, chain(first, work))
        return
    pool = _pool(threads, os.getpid())
    running: deque[Future[U]] = deque()
    try:
        for item in chain(first, work):
            running.append(pool.submit(copy_context().run, _run_alone, function, item))
            if len(running) >= threads + ahead:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        for future in running:
            future.cancel()


def map_ranges(function: Callable[[int, int], U], count: int, size: int = 8192) -> list[U]:
    """Call `function(start, stop)` on consecutive ranges that cover `count` rows."""
    if count <= size:
        return [function(0, count)] if count else []
    starts = range(0, count, size)
    return list(parallel_map(lambda start: function(start, min(start + size, count)), starts))


def prefetch(items: Iterator[T]) -> Iterator[T]:
    """Work out each item while the one before is in use. The first comes with no such cost."""
    yield from islice(items, 1 if thread_count() > 1 else None)
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item

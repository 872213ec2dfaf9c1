"""Calls on threads of their own, outside the pool, so that they can still use the pool."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from typing import TypeVar

from aftertaste.parallel.threads import thread_count

T = TypeVar("T")
U = TypeVar("U")


@contextmanager
def in_background(work: Callable[[], T]) -> Iterator[Callable[[], T]]:
    """Start `work`, and yield a function that waits for its result. The block's end waits too."""
    with ThreadPoolExecutor(1) as pool:
        yield pool.submit(copy_context().run, work).result


def overlapping_map(function: Callable[[T], U], items: Iterable[T]) -> Iterator[U]:
    """`map`, two items at a time, for large items whose work is only partly parallel.

    The serial stretches of one, and the caller's own work, then overlap with the other's kernels.
    """
    if thread_count() == 1:
        yield from map(function, items)
        return
    running: deque[Future[U]] = deque()
    with ThreadPoolExecutor(2) as pool:
        for item in items:
            running.append(pool.submit(copy_context().run, function, item))
            if len(running) > 2:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()

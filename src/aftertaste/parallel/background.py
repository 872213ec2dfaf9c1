"""Calls on threads of their own, outside the pool, so that they can still use the pool."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from typing import TypeVar

from aftertaste.parallel.memory import is_memory_tight
from aftertaste.parallel.threads import thread_count

T = TypeVar("T")
U = TypeVar("U")

_OVERLAPPED_ROWS = range(5_000, 1_000_000)
"""With fewer, steps are mostly Python. With more, they gain little and add a tenth to the peak."""
_OVERLAP_BYTES, _OVERLAP_BYTES_A_ROW = 1 << 30, 1000
"""Room for two steps of training at once, with much to spare."""


@contextmanager
def _threads(count: int) -> Iterator[ThreadPoolExecutor]:
    """The block's end waits for them, unless the user has interrupted."""
    pool, wait = ThreadPoolExecutor(count), True
    try:
        yield pool
    except (KeyboardInterrupt, SystemExit):
        wait = False
        raise
    finally:
        pool.shutdown(wait, cancel_futures=True)


@contextmanager
def in_background(work: Callable[[], T]) -> Iterator[Callable[[], T]]:
    """Start `work`, and yield a function that waits for its result. The block's end waits too."""
    with _threads(1) as pool:
        yield pool.submit(copy_context().run, work).result


def is_worth_overlapping(rows: int) -> bool:
    """Whether two steps of training on this many rows should run at the same time."""
    has_room = not is_memory_tight(_OVERLAP_BYTES + _OVERLAP_BYTES_A_ROW * rows)
    return has_room and rows in _OVERLAPPED_ROWS and thread_count() > 1


def both(first: Callable[[], T], second: Callable[[], U], rows: int) -> tuple[T, U]:
    """The results of two steps of training, of which neither needs the other.

    `second` is the shorter. It runs beside `first` where that pays, and otherwise after it.
    """
    if not is_worth_overlapping(rows):
        return first(), second()
    with in_background(second) as wait:
        return first(), wait()


def overlapping_map(function: Callable[[T], U], items: Iterable[T]) -> Iterator[U]:
    """`map`, two items at a time, for large items whose work is only partly parallel.

    The serial stretches of one, and the caller's own work, then overlap with the other's kernels.
    """
    if thread_count() == 1:
        yield from map(function, items)
        return
    running: deque[Future[U]] = deque()
    with _threads(2) as pool:
        for item in items:
            running.append(pool.submit(copy_context().run, function, item))
            if len(running) > 2:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()

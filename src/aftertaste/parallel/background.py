"""One call on a thread of its own, while the caller does something else."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from typing import TypeVar

T = TypeVar("T")


@contextmanager
def in_background(work: Callable[[], T]) -> Iterator[Callable[[], T]]:
    """Start `work`, and yield a function that waits for its result. The block's end waits too."""
    with ThreadPoolExecutor(1) as pool:
        yield pool.submit(copy_context().run, work).result

"""Progress and messages from long work. The library is silent until a caller sets a watcher."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import Protocol, TypeVar

T = TypeVar("T")

log = logging.getLogger("aftertaste")


class Advance(Protocol):
    def __call__(self) -> None:
        """Count one step of the task as done."""


class Watcher(Protocol):
    def __call__(self, label: str, steps: int | None) -> AbstractContextManager[Advance]:
        """Show a task for as long as the context is open."""


_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


@contextmanager
def watched_by(watcher: Watcher) -> Iterator[None]:
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


@contextmanager
def task(label: str, steps: int | None = None) -> Iterator[Advance]:
    """Announce a piece of work, and yield the function that counts its steps."""
    if (watcher := _watcher.get()) is None:
        yield lambda: None
    else:
        with watcher(label, steps) as advance:
            yield advance


def track(items: Iterable[T], label: str, steps: int | None = None) -> Iterator[T]:
    with task(label, steps) as advance:
        for item in items:
            yield item
            advance()

"""Remarks on how a request was read: for the log, or for a caller who passes them on."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from aftertaste._core.progress import log

_collected: ContextVar[list[str] | None] = ContextVar("remarks", default=None)


def remark(text: str) -> None:
    if (collected := _collected.get()) is None:
        log.info(text)
    else:
        collected.append(text)


@contextmanager
def collected_remarks() -> Iterator[list[str]]:
    """The remarks that this thread makes meanwhile, which then stay out of the log."""
    collected: list[str] = []
    token = _collected.set(collected)
    try:
        yield collected
    finally:
        _collected.reset(token)

"""The memory budget, and how near the process is to it."""

import ctypes
import mmap
import re
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import TypeVar
from weakref import WeakValueDictionary

import psutil

from aftertaste.errors import OptionError
from aftertaste.parallel.threads import parallel_map, thread_count

T = TypeVar("T")
U = TypeVar("U")

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
_LEAST_BUDGET = 1 << 20
_WATCH_SECONDS, _WATCHED_SHARE = 0.02, 0.7

_budget: ContextVar[int | None] = ContextVar("budget", default=None)
scratch_maps: WeakValueDictionary[int, mmap.mmap] = WeakValueDictionary()
"""Shared maps of scratch files, by their `id`."""


def memory_budget(given: int | str | None) -> int:
    """Bytes, from a number of them or a size such as "4GB". By default, 70% of what is free."""
    if given is None:
        limits = [psutil.virtual_memory().available]
        for path in _CONTAINER_LIMITS:
            with suppress(OSError, ValueError):
                limits.append(int(Path(path).read_text()))
        return int(min(limits) * 0.7)
    size = re.fullmatch(r"(\d+(?:\.\d+)?) *(?:([KMGT])I?)?B?", str(given).strip().upper())
    budget = int(float(size[1]) * 1024 ** " KMGT".index(size[2] or " ")) if size else 0
    if budget < _LEAST_BUDGET:
        raise OptionError(
            f"memory must be a size with a unit, such as 4GB or 800MB, not {given!r}."
        )
    return budget


def return_freed_memory() -> None:
    """Allocators keep the holes between live arrays, which can be a third of all that we hold.

    The pages of `scratch_maps` go too. They come back from their files when next read.
    """
    if pyarrow := sys.modules.get("pyarrow"):
        pyarrow.default_memory_pool().release_unused()
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
    if hasattr(mmap, "MADV_DONTNEED"):
        for reference in scratch_maps.valuerefs():
            if (mapped := reference()) is not None:
                mapped.madvise(mmap.MADV_DONTNEED)


@contextmanager
def use_budget(given: int | str | None) -> Iterator[int]:
    """A context in which work gives way to this budget. Results stay the same."""
    token, finished = _budget.set(budget := memory_budget(given)), threading.Event()
    watcher = threading.Thread(target=_watch, args=(budget, finished), daemon=True)
    watcher.start()
    try:
        yield budget
    finally:
        finished.set()
        watcher.join()
        _budget.reset(token)


def _watch(budget: int, finished: threading.Event) -> None:
    """Near the budget, return what can be returned, each time that the process has grown."""
    least = 0
    while not finished.wait(_WATCH_SECONDS):
        least = min(least, held := resident_bytes())
        if held > max(_WATCHED_SHARE * budget, least + budget // 32):
            return_freed_memory()
            least = resident_bytes()


def resident_bytes() -> int:
    return int(psutil.Process().memory_info().rss)


def current_budget() -> int | None:
    return _budget.get()


def budget_used() -> float:
    """The share of the budget that the process holds. Zero where there is none."""
    budget = _budget.get()
    return 0.0 if budget is None else resident_bytes() / budget


def is_memory_tight(needed: int) -> bool:
    """Whether `needed` more bytes would take the process past its budget."""
    budget = _budget.get()
    return budget is not None and resident_bytes() + needed > budget


def map_within_budget(function: Callable[[T], U], items: Iterable[T], each: int) -> Iterator[U]:
    """`parallel_map`, or one item at a time where threads that need `each` bytes would not fit."""
    return (map if is_memory_tight(each * thread_count()) else parallel_map)(function, items)


def require_budget(given: int | str | None, needed: float, job: str) -> None:
    """Refuse a budget that the user set, where `job` is known to need more."""
    if given is not None and memory_budget(given) < needed:
        raise OptionError(
            f"{job} needs about {needed / 2**30 + 0.05:.1f}GB of memory, more than the budget of "
            f"{given}. Raise the budget, or use fewer rows."
        )

"""The memory budget, and how near the process is to it."""

import ctypes
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

import psutil

from aftertaste.errors import OptionError

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
_LEAST_BUDGET = 1 << 20

_budget: ContextVar[int | None] = ContextVar("budget", default=None)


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
    """Allocators keep the holes between live arrays, which can be a third of all that we hold."""
    if pyarrow := sys.modules.get("pyarrow"):
        pyarrow.default_memory_pool().release_unused()
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


@contextmanager
def use_budget(given: int | str | None) -> Iterator[int]:
    """A context in which `is_memory_tight` answers for this budget. Results stay the same."""
    token = _budget.set(budget := memory_budget(given))
    try:
        yield budget
    finally:
        _budget.reset(token)


def is_memory_tight(needed: int) -> bool:
    """Whether `needed` more bytes would take the process past its budget."""
    budget = _budget.get()
    return budget is not None and psutil.Process().memory_info().rss + needed > budget


def require_budget(given: int | str | None, needed: float, job: str) -> None:
    """Refuse a budget that the user set, where `job` is known to need more."""
    if given is not None and memory_budget(given) < needed:
        raise OptionError(
            f"{job} needs about {needed / 2**30 + 0.05:.1f}GB of memory, more than the budget of "
            f"{given}. Raise the budget, or use fewer rows."
        )

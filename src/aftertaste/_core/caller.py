"""Naming an option in a message as its reader would type it: as a flag, or as a keyword.

Call these when the message is made. A module's constant would keep one spelling for ever.
"""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any, TypeVar

T = TypeVar("T")

_IRREGULAR_FLAGS = {
    "allow_hosts": "--allow-host",
    "aspects": "--aspect",
    "features": "--feature",
    "keep": "--by",
    "settings": "--set",
    "themes": "--theme",
}

# A command owns its process, and so every thread in it. A cluster's worker has many callers.
_process_is_command = False
_task_is_command: ContextVar[bool | None] = ContextVar("task_is_command", default=None)


@contextmanager
def naming_flags(wanted: bool = True) -> Iterator[None]:
    """Inside this block, the messages of the whole process name flags, or else keywords."""
    global _process_is_command
    before, _process_is_command = _process_is_command, wanted
    try:
        yield
    finally:
        _process_is_command = before


def with_callers_names(task: Callable[..., T]) -> Callable[..., T]:
    """`task`, to run in another process and name options as this one does."""
    return partial(_run_task, _is_command(), task)


def for_caller(*, command_line: str, python: str) -> str:
    """One of two wordings, where they differ by more than an option's spelling."""
    return command_line if _is_command() else python


def option(keyword: str, value: Any = None) -> str:
    """The option that Python calls `keyword`: --scale 1 5 or scale=(1, 5); --scale or `scale=`."""
    if not _is_command():
        return f"`{keyword}=`" if value is None else f"{keyword}={_as_python(value)}"
    return flag(keyword) if value is None else f"{flag(keyword)} {_as_typed(value)}"


def flag(keyword: str) -> str:
    return _IRREGULAR_FLAGS.get(keyword, "--" + keyword.replace("_", "-"))


def _is_command() -> bool:
    for_task = _task_is_command.get()
    return _process_is_command if for_task is None else for_task


def _run_task(is_command: bool, task: Callable[..., T], *values: Any) -> T:
    token = _task_is_command.set(is_command)
    try:
        return task(*values)
    finally:
        _task_is_command.reset(token)


def _as_python(value: Any) -> str:
    return f"({json.dumps(value)[1:-1]})" if isinstance(value, tuple) else json.dumps(value)


def _as_typed(value: Any) -> str:
    if isinstance(value, dict):
        value = [f"{name}={each}" for name, each in value.items()]
    return " ".join(map(str, value)) if isinstance(value, list | tuple) else str(value)

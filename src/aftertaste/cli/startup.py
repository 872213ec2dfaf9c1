"""Keeping Python's garbage collector out of a command's start and exit.

It would search the modules of Numba and Polars again and again, for a third of a short command.
"""

import functools
import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import aftertaste as at


@contextmanager
def lasting_objects() -> Iterator[None]:
    """Whatever is alive at the end of this block is never searched for garbage."""
    gc.disable()
    try:
        yield
    finally:
        _resume()


def collecting_garbage(command: Callable[..., None]) -> Callable[..., None]:
    """Inside `lasting_objects`, let a command's own work have its garbage collected."""

    @functools.wraps(command)
    def run(**given: Any) -> None:
        _resume()
        command(**given)

    return run


def load_model(path: Path) -> "at.Model":
    """`load`, for a model that lasts as long as the command."""
    with lasting_objects():
        return at.load(path)


def _resume() -> None:
    gc.freeze()
    gc.enable()

"""The one set of Numba options that every compiled loop uses."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from aftertaste._core.progress import log

F = TypeVar("F", bound=Callable[..., Any])

FAST_MATH = ("reassoc", "contract", "nsz", "arcp")
"""Reordering sums lets loops vectorise. NaN keeps its meaning, because it marks missing values."""
_OPTIONS = {"fastmath": set(FAST_MATH), "error_model": "numpy"}


def kernel(function: F) -> F:
    """Compile a loop that Python calls. It releases the GIL and does not check bounds."""
    compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    try:
        compiled.enable_caching()
    except RuntimeError:
        _say_once("No cache folder is writable, so each run compiles anew. Set NUMBA_CACHE_DIR.")
    return cast(F, compiled)


def inline(function: F) -> F:
    """Compile a helper that only kernels call. It cannot allocate or return an array.

    That spares it counting references to its arguments, which more than halves a short call.
    """
    bare = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(F, numba.njit(forceinline=True, **bare, **_OPTIONS)(function))


@functools.cache
def _say_once(message: str) -> None:
    log.info(message)


class _CompilationNotice(event.Listener):  # type: ignore[misc]
    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith("aftertaste."):
            _say_once("Compiling for this machine. This happens once; later runs start at once.")

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompilationNotice())

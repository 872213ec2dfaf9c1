"""The one set of Numba options that every compiled loop uses."""

import functools
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from llvmlite.binding import add_symbol
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime import _nrt_python

from aftertaste._core.compiler import QuickCompiler
from aftertaste._core.progress import log

F = TypeVar("F", bound=Callable[..., Any])

FAST_MATH = ("reassoc", "contract", "nsz", "arcp")
"""Reordering sums lets loops vectorise. NaN keeps its meaning, because it marks missing values."""
_OPTIONS = {"fastmath": set(FAST_MATH), "error_model": "numpy", "no_cfunc_wrapper": True}
_NO_CACHE = "Compiled code cannot be saved, so each run compiles anew. Set NUMBA_CACHE_DIR."


def kernel(function: F) -> F:
    """Compile a loop that Python calls. It releases the GIL and does not check bounds."""
    compiled = numba.njit(nogil=True, pipeline_class=QuickCompiler, **_OPTIONS)(function)
    # This searches every installed package for extensions, as compiling itself does if need be.
    compiled._compilation_chain_init_hook = lambda: None
    try:
        compiled._cache = _OptionalCache(function)
    except RuntimeError:
        _say_once(_NO_CACHE)
    return cast(F, compiled)


def inline(function: F) -> F:
    """Compile a helper that only kernels call. It cannot allocate or return an array.

    That spares it counting references to its arguments, which more than halves a short call.
    """
    bare = {"_nrt": False, "no_cpython_wrapper": True}
    return cast(F, numba.njit(forceinline=True, **bare, **_OPTIONS)(function))


@functools.cache
def _say_once(message: str) -> None:
    log.info(message)


@functools.cache
def _declare_runtime_helpers() -> None:
    """Tell LLVM where the C functions of Numba's runtime are, as `rtsys.initialize` does."""
    for name, address in _nrt_python.c_helpers.items():
        add_symbol(name if name.startswith("_") else f"NRT_{name}", address)


class _OptionalCache(FunctionCache):  # type: ignore[misc]
    """Numba's own cache fails the call when a file of it is empty, damaged or unwritable."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba would first import its whole compiler, and SciPy with it, and compile its runtime:
        # a quarter of a short command. Cached code has that runtime linked in already.
        _declare_runtime_helpers()
        try:
            return self._load_overload(signature, context)
        except Exception:  # Unpickling a damaged file can raise anything.
            self._forget()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        try:
            super().save_overload(signature, compiled)
        except Exception:
            # The index is written first, and may now name a file that holds other code.
            self._forget()
            _say_once(_NO_CACHE)

    def _forget(self) -> None:
        with suppress(OSError):
            self.flush()


class _CompilationNotice(event.Listener):  # type: ignore[misc]
    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith("aftertaste."):
            _say_once("Compiling code that this machine has not run yet. Later runs reuse it.")

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompilationNotice())

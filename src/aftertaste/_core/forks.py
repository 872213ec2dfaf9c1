"""Noticing a fork that Polars cannot survive.

Polars starts its threads on first need and never again. A child that is forked after that has none
of them, and waits for ever on the first job that it hands to one.
"""

import os
import re
from contextlib import suppress
from pathlib import Path

from aftertaste.errors import AftertasteError

_POOL_THREAD = re.compile(rb"polars-\d|async-executor")
_pool_started = _pool_lost = False


def check_not_forked() -> None:
    """Raise, with the remedy, in a process where work on a table would hang."""
    if _pool_lost:
        raise AftertasteError(
            "This process was forked after Polars started its threads, so work here would hang. "
            'Start processes with multiprocessing.get_context("spawn"), or fork before the first '
            "read or prediction (under gunicorn, leave out --preload)."
        )


def _look_for_pool() -> None:
    # Only Linux lists threads here, and only there does Python fork by default.
    global _pool_started
    for thread in Path("/proc/self/task").glob("*"):
        with suppress(OSError):
            _pool_started |= bool(_POOL_THREAD.match((thread / "comm").read_bytes()))


def _note_fork() -> None:
    global _pool_lost
    _pool_lost = _pool_started


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_look_for_pool, after_in_child=_note_fork)

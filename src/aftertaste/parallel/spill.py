"""A list that moves to disk when the process outgrows its memory budget."""

import pickle
import threading
from collections.abc import Iterable, Sequence
from contextlib import suppress
from tempfile import TemporaryFile, gettempdir
from typing import IO, Any, NamedTuple, TypeVar

import numpy as np
import psutil

from aftertaste.errors import OutputError
from aftertaste.parallel.memory import return_freed_memory

T = TypeVar("T")

_RESIDENT_SHARE = 0.3
"""Shards stay in memory while the process is under this share. Solvers need the rest."""
_TRIM_SHARE = 0.5


class _OnDisk(NamedTuple):
    skeleton: bytes
    start: int
    sizes: list[int]


class Spilling(Sequence[T]):
    """The scratch file has no name, so the system removes it however the process ends."""

    def __init__(self, budget: int, items: Iterable[T] = ()) -> None:
        self.budget = budget
        self._entries: list[T | _OnDisk] = []
        self._file: IO[bytes] | None = None
        self._lock = threading.Lock()
        self.extend(items)

    def __len__(self) -> int:
        return len(self._entries)

    def __del__(self) -> None:
        if self._file:
            with suppress(OSError):
                self._file.close()

    def extend(self, items: Iterable[T]) -> None:
        process = psutil.Process()
        for item in items:
            share = process.memory_info().rss / self.budget
            self._entries.append(item if share < _RESIDENT_SHARE else self._write(item))
            if share > _TRIM_SHARE and len(self._entries) % 16 == 1:
                return_freed_memory()

    def __getitem__(self, index: Any) -> Any:
        entry = self._entries[index]
        return self._read(entry) if isinstance(entry, _OnDisk) else entry

    def __setitem__(self, index: int, item: T) -> None:
        self._entries[index] = item

    def _write(self, item: T) -> _OnDisk:
        buffers: list[pickle.PickleBuffer] = []
        # Only arrays reach the disk. What is unpickled never leaves this process.
        skeleton = pickle.dumps(item, 5, buffer_callback=buffers.append)
        try:
            with self._lock:
                self._file = self._file or TemporaryFile(prefix="aftertaste-")  # noqa: SIM115
                start = self._file.seek(0, 2)
                sizes = [self._file.write(buffer.raw()) for buffer in buffers]
                self._file.flush()
        except OSError as error:
            raise OutputError(
                f"Could not write scratch data in {gettempdir()}: {error.strerror}. "
                "Free some space, set TMPDIR to a larger disk, or raise --memory. "
                "Any earlier model is unchanged."
            ) from error
        return _OnDisk(skeleton, start, sizes)

    def _read(self, entry: _OnDisk) -> Any:
        buffers = [np.empty(size, np.uint8) for size in entry.sizes]
        with self._lock:
            assert self._file is not None
            self._file.seek(entry.start)
            for buffer in buffers:
                self._file.readinto(buffer)  # type: ignore[attr-defined]
        return pickle.loads(entry.skeleton, buffers=buffers)

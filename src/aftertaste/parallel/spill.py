"""Lists and arrays that move to disk when the process outgrows its memory budget."""

import mmap
import pickle
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from tempfile import TemporaryFile, gettempdir
from typing import IO, Any, NamedTuple, TypeVar

import numpy as np

from aftertaste._core.arrays import Array
from aftertaste._core.caller import option
from aftertaste.errors import OutputError
from aftertaste.parallel.memory import (
    budget_used,
    resident_bytes,
    return_freed_memory,
    scratch_maps,
)

T = TypeVar("T")

_RESIDENT_SHARE = 0.3
"""Shards stay in memory while the process is under this share. Solvers need the rest."""
_TRIM_SHARE = 0.5
_LEAST_PAGED_BYTES = 1 << 22


@contextmanager
def _writing_scratch() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OutputError(
            f"Could not write scratch data in {gettempdir()}: {error.strerror}. "
            f"Free some space, set TMPDIR to a larger disk, or raise {option('memory')}. "
            "Any earlier model is unchanged."
        ) from error


def paged(array: Array) -> Array:
    """The array, or where memory is short a copy in a scratch file, whose pages come when read."""
    if array.nbytes < _LEAST_PAGED_BYTES or budget_used() < _RESIDENT_SHARE:
        return array
    with _writing_scratch(), TemporaryFile(prefix="aftertaste-") as file:
        # Written before it is mapped, since a full disk under a map would kill the process.
        file.write(np.ascontiguousarray(array).data)
        file.flush()
        mapped = mmap.mmap(file.fileno(), 0)
    scratch_maps[id(mapped)] = mapped
    return np.frombuffer(mapped, array.dtype).reshape(array.shape)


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
        for item in items:
            share = resident_bytes() / self.budget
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
        with _writing_scratch(), self._lock:
            self._file = self._file or TemporaryFile(prefix="aftertaste-")  # noqa: SIM115
            start = self._file.seek(0, 2)
            sizes = [self._file.write(buffer.raw()) for buffer in buffers]
            self._file.flush()
        return _OnDisk(skeleton, start, sizes)

    def _read(self, entry: _OnDisk) -> Any:
        buffers = [np.empty(size, np.uint8) for size in entry.sizes]
        with self._lock:
            assert self._file is not None
            self._file.seek(entry.start)
            for buffer in buffers:
                self._file.readinto(buffer)  # type: ignore[attr-defined]
        return pickle.loads(entry.skeleton, buffers=buffers)

"""Lossless compression of arrays: Zstandard on byte planes, as in Blosc and HDF5.

One frame holds the first byte of every number, the next the second, and so on. Exponents and the
high bytes of integers then lie together, and shrink to a few bits each.
"""

import math

import numpy as np
import zstandard

from aftertaste._core.arrays import Array

_LEAST_BYTES = 1 << 12
_MOST_RATIO = 256
"""So that a small file cannot ask for all of a machine's memory. Padding keeps to it."""


def compress(array: Array) -> Array | None:
    """The bytes to store, or None where the array is better stored as it is."""
    if array.nbytes < _LEAST_BYTES:
        return None
    coder, planes = zstandard.ZstdCompressor(level=1), array.reshape(-1, 1).view(np.uint8).T
    frames = [coder.compress(np.ascontiguousarray(plane).data) for plane in planes]
    stored = b"".join(frames).ljust(math.ceil(array.nbytes / _MOST_RATIO), b"\0")
    return np.frombuffer(stored, np.uint8) if len(stored) < array.nbytes else None


def decompress(stored: Array, dtype: str, shape: list[int]) -> Array:
    """The inverse of `compress`."""
    count, width = math.prod(shape), np.dtype(dtype).itemsize
    if count * width > len(stored) * _MOST_RATIO:
        raise ValueError("an array is too large for what is stored of it")
    numbers, plane = np.empty((count, width), np.uint8), np.empty(count, np.uint8)
    with zstandard.ZstdDecompressor().stream_reader(stored.data, read_across_frames=True) as reader:
        for position in range(width):
            if reader.readinto(plane.data) != count:
                raise ValueError("an array is cut short")
            numbers[:, position] = plane
    return numbers.view(dtype).reshape(shape)

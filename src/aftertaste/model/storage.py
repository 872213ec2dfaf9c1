"""The model file: arrays and JSON in a safetensors container. Loading it never runs code.

The tensor `header` holds the format version and a checksum of the rest. `state` holds a tree of
JSON, whose leaves name the other tensors. `compressed` gives the type and shape of those that are
stored as `compression.py` describes.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import safetensors.numpy

from aftertaste._core.arrays import Array
from aftertaste._core.caller import for_caller
from aftertaste._core.files import PathLike, replacing
from aftertaste._core.serialization import State, UnknownNameError, encode, needs_pickle
from aftertaste.errors import AftertasteError, ModelFileError
from aftertaste.model.compression import compress, decompress
from aftertaste.parallel import parallel_map
from aftertaste.parallel.memory import return_freed_memory

FORMAT = 2
_LARGE_BYTES = 100_000_000

Tensors = dict[str, Array]


def save_state(state: State, path: PathLike) -> None:
    tree, arrays = encode(state)
    try:
        tensors = {**arrays, "state": _json_tensor(tree)}
    except orjson.JSONEncodeError as error:  # `encode` does not look inside lists.
        raise needs_pickle([]) from error
    write_tensors(tensors, path)


def write_tensors(tensors: Tensors, path: PathLike) -> None:
    stored, layouts = dict(tensors), {}
    if sum(tensor.nbytes for tensor in tensors.values()) > _LARGE_BYTES:
        return_freed_memory()  # Writing takes copies, which would come on top of training's peak.
    # `state` stays plain, so that a search of the file shows which names and words it holds.
    names = [name for name in tensors if name != "state"]
    compressed = parallel_map(lambda name: compress(tensors[name]), names, len(names))
    for name, smaller in zip(names, compressed, strict=True):
        if smaller is not None:
            stored[name], layouts[name] = smaller, (tensors[name].dtype.str, tensors[name].shape)
    stored["compressed"] = _json_tensor(layouts)
    stored["header"] = _json_tensor({"aftertaste": FORMAT, "sha256": _checksum(stored)})
    with replacing(path) as scratch:
        scratch.write_bytes(safetensors.numpy.save(stored))


def read_tensors(path: PathLike) -> tuple[Tensors, int]:
    """What `write_tensors` was given, and the file's format."""
    try:
        data = Path(path).read_bytes()
    except OSError as error:
        raise ModelFileError(
            f"Cannot open the model {path}: {error.strerror}. Make one with "
            + for_caller(command_line="`aftertaste train`.", python="`train(...).save(path)`.")
        ) from error
    with blaming_the_file(path):
        tensors = safetensors.numpy.load(data)
        del data
        header = orjson.loads(tensors.pop("header").tobytes())
        if header["aftertaste"] > FORMAT:
            raise ModelFileError(
                f"{path} is from a newer release: it has format {header['aftertaste']}, and this "
                f"one reads up to {FORMAT}. Upgrade Aftertaste to open it."
            )
        if header["sha256"] != _checksum(tensors):
            raise ValueError("its checksum does not match")
        layouts = orjson.loads(tensors.pop("compressed", _json_tensor({})).tobytes())
        whole = parallel_map(lambda n: decompress(tensors[n], *layouts[n]), layouts, len(layouts))
        return tensors | dict(zip(layouts, whole, strict=True)), header["aftertaste"]


@contextmanager
def blaming_the_file(path: PathLike) -> Iterator[None]:
    """Whatever fails in this block, the cause is the file."""
    try:
        yield
    except (AftertasteError, MemoryError):
        raise
    except UnknownNameError as error:
        raise ModelFileError(
            f"{path} is from a newer release: it holds {error}, which this one does not know. "
            "Upgrade Aftertaste to open it."
        ) from error
    except Exception as error:
        raise ModelFileError(
            f"{path} is damaged, or is not an Aftertaste model ({error}). "
            "Copy it again, or train a new one."
        ) from error


def _json_tensor(value: Any) -> Array:
    return np.frombuffer(orjson.dumps(value), np.uint8)


def _checksum(tensors: Tensors) -> str:
    digest = sha256()
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} {tensor.dtype.name} {tensor.shape}".encode())
        digest.update(tensor.reshape(-1).view(np.uint8).data)
    return digest.hexdigest()

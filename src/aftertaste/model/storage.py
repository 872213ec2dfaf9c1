"""The model file: arrays and JSON in a safetensors container. Loading it never runs code.

The tensor `header` holds the format version and a checksum of the rest. `state` holds a tree of
JSON, whose leaves name the other tensors.
"""

from dataclasses import fields
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import safetensors.numpy

from aftertaste.arrays import Array, Floats, Ints, Mask
from aftertaste.errors import ModelFileError
from aftertaste.files import PathLike, replacing
from aftertaste.learners.catalog import LEARNERS, learner_class
from aftertaste.state import State

FORMAT = 1
_ARRAY_KINDS: dict[object, str] = {Floats: "f", Ints: "iu", Mask: "b"}


def save_state(state: State, path: PathLike) -> None:
    packer = _Packer()
    tree = packer.pack(state)
    tensors = {**packer.arrays, "state": _json_tensor(tree)}
    tensors["header"] = _json_tensor({"aftertaste": FORMAT, "sha256": _checksum(tensors)})
    with replacing(path) as scratch:
        scratch.write_bytes(safetensors.numpy.save(tensors))


def load_state(path: PathLike, kind: type[State]) -> Any:
    try:
        data = Path(path).read_bytes()
    except OSError as error:
        raise ModelFileError(
            f"Cannot open the model {path}: {error.strerror}. Make one with `aftertaste train`."
        ) from error
    try:
        tensors = safetensors.numpy.load(data)
        header = orjson.loads(tensors.pop("header").tobytes())
        if header["aftertaste"] > FORMAT:
            raise ModelFileError(
                f"{path} has format {header['aftertaste']}, and this release reads up to {FORMAT}. "
                "Upgrade Aftertaste to open it."
            )
        if header["sha256"] != _checksum(tensors):
            raise ValueError("its checksum does not match")
        state = _Unpacker(tensors).unpack(orjson.loads(tensors["state"].tobytes()))
        if not isinstance(state, kind):
            raise TypeError(f"it holds a {type(state).__name__}")
    except ModelFileError:
        raise
    except Exception as error:  # Whatever failed, the cause is the file.
        raise ModelFileError(
            f"{path} is damaged, or is not an Aftertaste model ({error}). "
            "Copy it again, or train a new one."
        ) from error
    return state


def _json_tensor(value: Any) -> Array:
    return np.frombuffer(orjson.dumps(value), np.uint8)


def _checksum(tensors: dict[str, Array]) -> str:
    digest = sha256()
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} {tensor.dtype.name} {tensor.shape}".encode())
        digest.update(tensor.reshape(-1).view(np.uint8).data)
    return digest.hexdigest()


class _Packer:
    """Every container becomes `[tag, ...]`. A state or array that is shared is written once."""

    def __init__(self) -> None:
        self.arrays: dict[str, Array] = {}
        self._array_names: dict[int, str] = {}
        self._written: dict[int, int] = {}

    def pack(self, value: Any) -> Any:
        match value:
            case np.ndarray():
                name = self._array_names.setdefault(id(value), str(len(self.arrays)))
                self.arrays[name] = np.ascontiguousarray(value)
                return ["array", name]
            case State() if id(value) in self._written:
                return ["same", self._written[id(value)]]
            case State():
                saved = [f.name for f in fields(value) if f.metadata.get("saved", True)]  # type: ignore[arg-type]
                packed = {name: self.pack(getattr(value, name)) for name in saved}
                self._written[id(value)] = len(self._written)
                return ["state", type(value).__name__, packed]
            case dict():
                return ["dict", {key: self.pack(item) for key, item in value.items()}]
            case tuple():
                return ["tuple", [self.pack(item) for item in value]]
            case list():
                return ["list", value]
            case np.generic():
                return self.pack(value.item())
            case float() if not np.isfinite(value):
                return ["float", str(value)]
        return value


class _Unpacker:
    def __init__(self, arrays: dict[str, Array]) -> None:
        self._arrays = arrays
        self._read: list[State] = []

    def unpack(self, packed: Any) -> Any:
        match packed:
            case ["array", name]:
                return self._arrays[name]
            case ["same", position]:
                return self._read[position]
            case ["state", name, saved]:
                values = {key: self.unpack(item) for key, item in saved.items()}
                self._read.append(_checked(_state_class(name), values))
                return self._read[-1]
            case ["dict", items]:
                return {key: self.unpack(item) for key, item in items.items()}
            case ["tuple", items]:
                return tuple(map(self.unpack, items))
            case ["list", items]:
                return items
            case ["float", spelled]:
                return float(spelled)
        return packed


def _checked(kind: type[State], values: dict[str, Any]) -> State:
    """The state, unless a number or an array is not of the kind that its field declares."""
    for field in fields(kind):  # type: ignore[arg-type]
        value = values.get(field.name, field.default)
        if field.type in _ARRAY_KINDS:
            fits = isinstance(value, np.ndarray) and value.dtype.kind in _ARRAY_KINDS[field.type]
        else:
            fits = field.type not in (int, float) or isinstance(value, int | float)
        if not fits:
            raise TypeError(f"{kind.__name__}.{field.name} is of the wrong kind")
    return kind(**values)


def _state_class(name: str) -> type[State]:
    # Importing a learner defines its states. The default's comes first, and usually suffices.
    for learner in LEARNERS:
        if name not in State.by_name:
            learner_class(learner)
    return State.by_name[name]

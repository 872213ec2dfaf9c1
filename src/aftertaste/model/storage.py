"""The model file: arrays and JSON in a safetensors container. Loading it never runs code.

The tensor `header` holds the format version and a checksum of the rest. `state` holds a tree of
JSON, whose leaves name the other tensors.
"""

from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import safetensors.numpy

from aftertaste._core.arrays import Array
from aftertaste._core.files import PathLike, replacing
from aftertaste._core.serialization import (
    Node,
    State,
    UnknownNameError,
    build,
    decode,
    encode,
    needs_pickle,
    rewrite,
)
from aftertaste.errors import ModelFileError
from aftertaste.learners import fallback  # noqa: F401  Defines a state that no learner imports.
from aftertaste.learners.registry import LEARNERS, learner_class
from aftertaste.model.migrations import migrate

FORMAT = 2


def save_state(state: State, path: PathLike) -> None:
    tree, arrays = encode(state)
    try:
        tensors = {**arrays, "state": _json_tensor(tree)}
    except orjson.JSONEncodeError as error:  # `encode` does not look inside lists.
        raise needs_pickle([]) from error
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
                f"{path} is from a newer release: it has format {header['aftertaste']}, and this "
                f"one reads up to {FORMAT}. Upgrade Aftertaste to open it."
            )
        if header["sha256"] != _checksum(tensors):
            raise ValueError("its checksum does not match")
        tree = decode(orjson.loads(tensors["state"].tobytes()), tensors)
        state = rewrite(migrate(tree, header["aftertaste"]), _build)
        if not isinstance(state, kind):
            raise TypeError(f"it holds a {type(state).__name__}")
    except ModelFileError:
        raise
    except UnknownNameError as error:
        raise ModelFileError(
            f"{path} is from a newer release: it holds {error}, which this one does not know. "
            "Upgrade Aftertaste to open it."
        ) from error
    except Exception as error:  # Whatever failed, the cause is the file.
        raise ModelFileError(
            f"{path} is damaged, or is not an Aftertaste model ({error}). "
            "Copy it again, or train a new one."
        ) from error
    return state


def _build(node: Node) -> State:
    # Importing a learner defines its states. The default's comes first, and usually suffices.
    for learner in LEARNERS:
        if node.tag in State.by_tag:
            break
        learner_class(learner)
    return build(node)


def _json_tensor(value: Any) -> Array:
    return np.frombuffer(orjson.dumps(value), np.uint8)


def _checksum(tensors: dict[str, Array]) -> str:
    digest = sha256()
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} {tensor.dtype.name} {tensor.shape}".encode())
        digest.update(tensor.reshape(-1).view(np.uint8).data)
    return digest.hexdigest()

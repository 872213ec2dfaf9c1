"""Any result as JSON."""

from dataclasses import fields, is_dataclass
from pathlib import PurePath
from typing import Any

import orjson


def to_json(result: Any, *, indent: bool = True) -> str:
    """Dataclasses become objects, frames lists of rows, and NaN null."""
    options = (
        orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_PASSTHROUGH_DATACLASS | orjson.OPT_NON_STR_KEYS
    )
    return orjson.dumps(result, _simplify, options | orjson.OPT_INDENT_2 * indent).decode()


def _simplify(value: Any) -> Any:
    if is_dataclass(value):
        return {
            f.name: getattr(value, f.name) for f in fields(value) if f.metadata.get("json", True)
        }
    if hasattr(value, "to_dicts"):
        return value.to_dicts()
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, PurePath):
        return str(value)
    raise TypeError(f"{type(value).__name__} has no JSON form")

"""Any result as JSON."""

from dataclasses import fields, is_dataclass
from pathlib import PurePath
from typing import Any

import orjson


def to_json(result: Any, *, indent: bool = True) -> str:
    """Give any result as JSON, as `--json` prints it.

    Parameters
    ----------
    result
        Dataclasses become objects, frames lists of rows, and NaN null.
    indent
        False puts it all on one line.

    Returns
    -------
    str
        The JSON text.

    Examples
    --------
    >>> import aftertaste as at
    >>> at.to_json({"low": 3.5, "high": float("nan")}, indent=False)
    '{"low":3.5,"high":null}'
    """
    options = (
        orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_PASSTHROUGH_DATACLASS | orjson.OPT_NON_STR_KEYS
    )
    return orjson.dumps(result, _simplify, options | orjson.OPT_INDENT_2 * indent).decode()


def _simplify(value: Any) -> Any:
    if is_dataclass(value):
        # A field's "json" metadata is its key, or False to leave it out.
        keys = {f.name: f.metadata.get("json", f.name) for f in fields(value)}
        return {key: getattr(value, name) for name, key in keys.items() if key}
    if hasattr(value, "to_dicts"):
        return value.to_dicts()
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, PurePath):
        return str(value)
    raise TypeError(f"{type(value).__name__} has no JSON form")

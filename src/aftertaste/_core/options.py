"""Checking options against a dataclass, whether they come from Python or from `--set`."""

import difflib
import functools
import math
from collections.abc import Collection, Mapping
from dataclasses import fields
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

from aftertaste.errors import OptionError

T = TypeVar("T")

_WORDS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


@functools.cache
def _option_types(kind: Any) -> dict[str, Any]:
    hints = get_type_hints(kind)
    return {field.name: hints[field.name] for field in fields(kind)}


def with_options(kind: type[T], options: Mapping[str, Any], owner: str) -> T:
    """Build `kind`. A string stands for the value that it spells; commas separate a tuple's."""
    types, values = _option_types(kind), {}  # type: ignore[arg-type]
    for given, value in options.items():
        if (key := given.replace("-", "_")) not in types:
            raise OptionError(
                f"{owner} has no option {given!r}. It has: {', '.join(sorted(types))}."
            )
        try:
            values[key] = _convert(value, types[key])
        except (ValueError, TypeError, KeyError):
            raise OptionError(f"{key} must be {_describe(types[key])}, not {value!r}.") from None
    return kind(**values)


def require_positive(options: object, *names: str, most: float = math.inf) -> None:
    """None passes: it leaves the choice to tuning."""
    for name in names:
        if (value := getattr(options, name)) is not None and not 0 < value <= most:
            limit = f" and at most {most:,.0f}" if most < math.inf else ""
            raise OptionError(f"{name} must be above 0{limit}, not {value}.")


def require_not_negative(options: object, name: str) -> None:
    if ((value := getattr(options, name)) or 0) < 0:
        raise OptionError(f"{name} must be 0 or more, not {value}.")


def require_one_of(choices: Collection[str], name: str, what: str) -> None:
    if name not in choices:
        close = difflib.get_close_matches(name, choices, 1)
        hint = f" Did you mean {close[0]!r}?" if close else ""
        raise OptionError(f"There is no {what} {name!r}.{hint} Choose from: {', '.join(choices)}.")


def _convert(value: Any, kind: Any) -> Any:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (UnionType, Union):
        if value is None or value in ("none", "auto"):
            return {NoneType: None}[arguments[-1]]
        return _convert(value, arguments[0])
    if origin is Literal:
        return {str(choice): choice for choice in arguments}[str(value)]
    if origin is tuple:
        items = [item.strip() for item in value.split(",")] if isinstance(value, str) else value
        kinds = arguments[:1] * len(items) if arguments[-1] is ... else arguments
        return tuple(_convert(item, each) for item, each in zip(items, kinds, strict=True))
    if kind is bool:
        return _WORDS[str(value).lower()]
    if not isinstance(value, (str, {int: Integral, float: Real}.get(kind, str))):
        raise TypeError
    if isinstance(converted := kind(value), float) and not math.isfinite(converted):
        raise ValueError
    return converted


def _describe(kind: Any) -> str:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is Literal:
        return "one of " + ", ".join(map(str, arguments))
    if origin is tuple:
        count = "a list of" if arguments[-1] is ... else len(arguments)
        return f"{count} values separated by commas, each {_describe(arguments[0])}"
    return _describe(arguments[0]) if origin else _KINDS[kind]

"""Saved objects as a tree of JSON and named arrays, and back, without pickle."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from aftertaste._core.arrays import Array, Floats, Ints, Mask
from aftertaste.errors import OutputError

_ARRAY_KINDS: dict[object, str] = {Floats: "f", Ints: "iu", Mask: "b"}


class State:
    """A frozen dataclass that is saved field by field: `class Foo(State, tag="foo")`.

    The tag and the field names are the file format; the class's name and module are not. Fields
    hold arrays, JSON scalars, lists of strings, tuples, dicts and other states. Loading calls the
    constructor, so `__post_init__` is the place to `require` whatever a kernel would otherwise
    trust blindly.
    """

    by_tag: ClassVar[dict[str, type["State"]]] = {}
    _tag: ClassVar[str | None] = None
    """None for a class that cannot be saved. A subclass does not inherit it."""

    def __init_subclass__(cls, tag: str | None = None, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls._tag = tag
        if tag and (other := State.by_tag.setdefault(tag, cls)) is not cls:
            raise TypeError(f"{cls.__name__} and {other.__name__} have the same tag, {tag!r}.")

    def __getstate__(self) -> dict[str, Any]:
        """For pickle. Cached properties are left out: they hide arrays from `__setstate__`."""
        return {
            name: value
            for name, value in vars(self).items()
            if not isinstance(getattr(type(self), name, None), cached_property)
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        """joblib may map arrays read-only, which to Numba is another type than a kernel takes."""
        vars(self).update(_writable(state))

    def require(self, holds: object, what: str) -> None:
        if not holds:
            raise ValueError(f"{type(self).__name__} needs {what}")


@dataclass(eq=False)
class Node:
    """A state as it is stored, before its class is looked up. Migrations work on these."""

    tag: str
    fields: dict[str, Any]


class UnknownNameError(LookupError):
    """The tree has a tag or a field that this release does not define."""


def needs_pickle(value: object) -> OutputError:
    return OutputError(
        f"This model cannot be saved: it holds a {type(value).__name__}, which only pickle could "
        "store, and opening a pickle can run any code. A model file holds arrays and JSON alone. "
        "Use the model in this process, or train one of Aftertaste's learners."
    )


def encode(state: State) -> tuple[Any, dict[str, Array]]:
    """A tree of JSON, and the arrays that its leaves name.

    Every container becomes `[kind, ...]`. A state or array that is shared is written once.
    """
    arrays: dict[str, Array] = {}
    array_names: dict[int, str] = {}
    written: dict[int, int] = {}

    def pack(value: Any) -> Any:
        match value:
            case np.ndarray() if not value.dtype.hasobject:
                name = array_names.setdefault(id(value), str(len(arrays)))
                arrays[name] = np.ascontiguousarray(value)
                return ["array", name]
            case State() if id(value) in written:
                return ["same", written[id(value)]]
            case State(_tag=None):
                raise needs_pickle(getattr(value, "estimator", value))
            case State():
                packed = {name: pack(getattr(value, name)) for name in _saved_fields(type(value))}
                written[id(value)] = len(written)
                return ["state", value._tag, packed]
            case dict() if all(isinstance(key, str) for key in value):
                return ["dict", {key: pack(item) for key, item in value.items()}]
            case dict():
                return ["pairs", [[pack(key), pack(item)] for key, item in value.items()]]
            case tuple():
                return ["tuple", [pack(item) for item in value]]
            case list():
                return ["list", value]
            case np.generic():
                return pack(value.item())
            case float() if not np.isfinite(value):
                return ["float", str(value)]
            case str() | int() | float() | None:
                return value
        raise needs_pickle(value)

    return pack(state), arrays


def decode(tree: Any, arrays: dict[str, Array]) -> Any:
    """The inverse of `encode`, with a `Node` in place of each state."""
    nodes: list[Node] = []

    def unpack(packed: Any) -> Any:
        match packed:
            case ["array", name]:
                return arrays[name]
            case ["same", position]:
                return nodes[position]
            case ["state", tag, saved]:
                nodes.append(Node(tag, {key: unpack(item) for key, item in saved.items()}))
                return nodes[-1]
            case ["dict", items]:
                return {key: unpack(item) for key, item in items.items()}
            case ["pairs", items]:
                return {unpack(key): unpack(item) for key, item in items}
            case ["tuple", items]:
                return tuple(map(unpack, items))
            case ["list", items]:
                return items
            case ["float", spelled]:
                return float(spelled)
        return packed

    return unpack(tree)


def rewrite(tree: Any, change: Callable[[Node], Any]) -> Any:
    """Replace each node by `change(node)`, children first. What was shared stays shared."""
    done: dict[Node, Any] = {}

    def visit(value: Any) -> Any:
        match value:
            case Node():
                if value not in done:
                    done[value] = change(Node(value.tag, visit(value.fields)))
                return done[value]
            case dict():
                return {visit(key): visit(item) for key, item in value.items()}
            case tuple():
                return tuple(map(visit, value))
        return value

    return visit(tree)


def build(node: Node) -> State:
    """The state, unless a number or an array is not of the kind that its field declares."""
    if (kind := State.by_tag.get(node.tag)) is None:
        raise UnknownNameError(node.tag)
    if unknown := sorted(node.fields.keys() - set(_saved_fields(kind))):
        raise UnknownNameError(f"{node.tag}.{unknown[0]}")
    for field in fields(kind):  # type: ignore[arg-type]
        value = node.fields.get(field.name, field.default)
        if field.type in _ARRAY_KINDS:
            fits = isinstance(value, np.ndarray) and value.dtype.kind in _ARRAY_KINDS[field.type]
        else:
            fits = field.type not in (int, float) or isinstance(value, int | float)
        if not fits:
            raise TypeError(f"{node.tag}.{field.name} is of the wrong kind")
    return kind(**node.fields)


def _writable(value: Any) -> Any:
    if isinstance(value, np.ndarray) and not value.flags.writeable:
        return np.array(value)
    if type(value) is dict:
        return {key: _writable(item) for key, item in value.items()}
    return tuple(map(_writable, value)) if type(value) is tuple else value


def _saved_fields(kind: Any) -> list[str]:
    return [field.name for field in fields(kind) if field.metadata.get("saved", True)]

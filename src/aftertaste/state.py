"""The base of everything that a model file holds."""

from typing import Any, ClassVar


class State:
    """A frozen dataclass that is saved field by field, under its class name.

    Fields hold arrays, JSON scalars, lists of strings, tuples, string-keyed dicts and other
    states. Class and field names are part of the file format. Loading calls the constructor, so
    `__post_init__` is the place to `require` whatever a kernel would otherwise trust blindly.
    """

    by_name: ClassVar[dict[str, type["State"]]] = {}

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if State.by_name.setdefault(cls.__name__, cls).__module__ != cls.__module__:
            raise TypeError(f"Two saved classes are named {cls.__name__}.")

    def require(self, holds: object, what: str) -> None:
        if not holds:
            raise ValueError(f"{type(self).__name__} needs {what}")

"""Keys for the quantities that models work with: a column of the data, or one that we derive."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeVar

from aftertaste._core.serialization import State

T = TypeVar("T")


@dataclass(frozen=True)
class Derived(State, tag="derived"):
    """A quantity of our own. It never equals a string, so no column's name can collide with it."""

    name: str


Key = str | Derived
"""A string is the name of a column in the clean table."""

MATCH = Derived("match")
"""How well an item suits a user, beyond the offsets of each."""


def by_label(values: Mapping[Key, T]) -> dict[str, T]:
    """The same values under names to show. A column that shares a name with ours is marked."""
    labelled = {}
    for key, value in values.items():
        if isinstance(key, Derived):
            labelled[key.name] = value
        else:
            labelled[f"{key} (column)" if Derived(key) in values else key] = value
    return labelled

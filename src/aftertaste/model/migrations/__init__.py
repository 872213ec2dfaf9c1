"""Bringing the stored tree of an older format up to the current one, before any class is built."""

from typing import Any

from aftertaste._core.serialization import rewrite
from aftertaste.model.migrations import format1

_UPGRADES = (format1.upgrade,)
"""Entry `i` turns a node of format `i + 1` into one of the next format."""


def migrate(tree: Any, stored_format: int) -> Any:
    """The same model as a tree of the current format."""
    for upgrade in _UPGRADES[stored_format - 1 :]:
        tree = rewrite(tree, upgrade)
    return tree

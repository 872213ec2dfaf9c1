"""The rows that a typed value means, as in `--where style=Porter` and `--compare 2.0..2.4 2.5`."""

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl

from aftertaste._core.arrays import Ints, Mask
from aftertaste._core.wording import quoted
from aftertaste.analysis.groupings import Grouping, natural_order
from aftertaste.errors import OptionError

_NAMED = 12


def rows_with(table: pl.DataFrame, groups: Grouping, value: str) -> Mask:
    """`value` is a group's key, an item's name, a longer period such as 2024, or a range A..B."""
    keys = groups.keys
    codes = _matches(keys, value)
    if not len(codes) and groups.by == "item" and "item_name" in table.columns:
        codes = _named_item(table, groups, value)
    if not len(codes) and groups.ordered and natural_order(value):
        low, dots, high = value.partition("..")
        codes = _between(groups, low, high if dots else low)
    if not len(codes):
        some = (keys.reverse() if groups.ordered else keys).to_list()
        known = f" There are {quoted(some, _NAMED)}." if some else ""
        typed = value.strip().lower()
        if typed and not groups.ordered and (near := [k for k in some if typed in k.lower()]):
            known = f" These have it in their names: {quoted(near, _NAMED)}."
        raise OptionError(f"No review has {quoted([value])} as its {groups.by}.{known}")
    return groups.rows_in(codes)


def spelled(value: str) -> str:
    """A range in words; any other value as it is."""
    low, dots, high = value.partition("..")
    if not dots or high.startswith("."):
        return value
    return f"{low} to {high}" if low and high else f"{low} onward" if low else f"up to {high}"


def _matches(keys: pl.Series, value: str) -> Ints:
    exact = keys == value
    found = exact if exact.any() else keys.str.to_lowercase() == value.strip().lower()
    return found.arg_true().to_numpy()


def _named_item(table: pl.DataFrame, items: Grouping, name: str) -> Ints:
    codes = np.unique(items.codes[_matches(table["item_name"].cast(pl.String), name)])
    codes = codes[codes >= 0]
    if len(codes) > 1:
        ids = quoted(items.keys.gather(codes).to_list(), _NAMED)
        raise OptionError(f"Several items are called {quoted([name])}. Give one of the ids: {ids}.")
    return codes


def _between(groups: Grouping, low: str, high: str) -> Ints:
    """Either end may be empty, and neither need be a key."""
    keys = groups.keys
    if groups.calendar:
        # 2024 stands for all its months, but a quarter or a day stands for no month.
        if not all(_shape(groups.calendar[0]).startswith(_shape(end)) for end in (low, high)):
            return np.zeros(0, np.intp)
        inside = (keys >= low.upper()) & (keys.str.head(len(high)) <= high.upper())
        return inside.arg_true().to_numpy()
    is_number = not groups.is_version and not keys.cast(pl.Float64, strict=False).has_nulls()
    place: Callable[[str], Any] = float if is_number else natural_order
    try:
        first, last = (place(end) if end else None for end in (low, high))
    except ValueError:
        return np.zeros(0, np.intp)
    places = map(place, keys)
    return np.flatnonzero(
        [(first is None or first <= at) and (last is None or at <= last) for at in places]
    )


def _shape(period: str) -> str:
    return "".join("0" if character.isdigit() else character for character in period.upper())

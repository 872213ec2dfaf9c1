"""The ways to divide reviews into groups: by a role, by month, or by any column of the file."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from aftertaste._core.arrays import Ints
from aftertaste._core.wording import quoted
from aftertaste.data.reviews import Reviews
from aftertaste.data.schema import CATEGORY_FACTS, COLUMNS
from aftertaste.errors import OptionError

_BANDED = ("abv", "price")
_BANDS = 10
_VERSION = r"^[vV]?\d+(\.\d+)*$"
_MONTHS_IN_A_CHART = 48


@dataclass(frozen=True, eq=False)
class Grouping:
    by: str
    keys: pl.Series
    """Each group's value."""
    codes: Ints
    """Each row's position in `keys`, or -1."""
    ordered: bool = False
    """`keys` are in an order that means something."""

    @classmethod
    def of(cls, by: str, values: pl.Series, ordered: bool = False) -> "Grouping":
        keys = values.drop_nulls().unique().sort()
        if keys.dtype == pl.String and keys.str.contains(_VERSION).all():
            keys = pl.Series(sorted(keys, key=_version_order), dtype=pl.String)
            ordered = by not in COLUMNS
        index = pl.DataFrame({"key": keys, "code": np.arange(len(keys), dtype=np.int32)})
        codes = values.to_frame("key").join(index, on="key", how="left", maintain_order="left")
        return cls(by, keys, codes["code"].fill_null(-1).to_numpy(), ordered)

    def __len__(self) -> int:
        return len(self.keys)


def columns_to_keep(by: str | Sequence[str] | None) -> list[str]:
    """The file's own columns among `by`, which `read` has to be told to keep."""
    return [name for name in listed(by) if name not in COLUMNS and name != "month"]


def listed(by: str | Sequence[str] | None) -> list[str]:
    return [by] if isinstance(by, str) else list(dict.fromkeys(by or ()))


def usual_groupings(table: pl.DataFrame) -> list[str]:
    names: list[str] = [name for name in ("item", *CATEGORY_FACTS) if name in table.columns]
    return [*names, period(table["time"])] if "time" in table.columns else names


def period(times: pl.Series) -> str:
    """ "month", or "calendar year" where there are too many months to read."""
    months = times.dt.truncate("1mo").n_unique()
    return "month" if months <= _MONTHS_IN_A_CHART else "calendar year"


def grouping(reviews: Reviews, by: str) -> Grouping:
    table = reviews.table
    if by not in table.columns and "time" in table.columns:
        if by == "month":
            return _by_month(by, table["time"])
        if by in ("year", "calendar year"):
            return _spelled(Grouping.of(by, table["time"].dt.year(), ordered=True))
    values = table[_column_for(reviews, by)]
    if values.dtype in (pl.Date, pl.Datetime):
        return _by_month(by, values)
    if values.dtype.is_nested() or values.dtype in (pl.Binary, pl.Object):
        raise OptionError(f"Cannot group by {by!r}: its values are not plain text or numbers.")
    if not values.dtype.is_numeric():
        name = values.name if values.name in COLUMNS else by
        return Grouping.of(name, values.cast(pl.String).replace("", None))
    if values.name in _BANDED and values.n_unique() > 2 * _BANDS:
        return _banded(by, values)
    values = values.fill_nan(None) if values.dtype.is_float() else values
    return _spelled(Grouping.of(by, values, ordered=True))


def _column_for(reviews: Reviews, by: str) -> str:
    """A column of the file that was given a role now goes by the role's name."""
    roles = [role for role, sources in reviews.schema.sources.items() if sources == (by,)]
    for name in (by, *roles):
        if name in reviews.table.columns:
            return name
    if by in reviews.reading.unused:
        raise OptionError(f"The column {by!r} was not kept. Read the file with keep=[{by!r}].")
    if by == "month":
        raise OptionError("Grouping by month needs a time column. Name it with --time.")
    choices = [*reviews.table.columns, *reviews.reading.unused]
    raise OptionError(f"There is no column {by!r} to group by. There are: {quoted(choices)}.")


def _version_order(version: str) -> list[tuple[int, str]]:
    """2.9 comes before 2.10."""
    return [(len(part), part) for part in re.findall(r"0*(\d+)", version)]


def _by_month(by: str, times: pl.Series) -> Grouping:
    months = Grouping.of(by, times.dt.truncate("1mo"))
    return Grouping(by, months.keys.dt.to_string("%Y-%m"), months.codes, ordered=True)


def _spelled(numbers: Grouping) -> Grouping:
    keys = numbers.keys.cast(pl.String).str.strip_suffix(".0")
    return Grouping(numbers.by, keys, numbers.codes, numbers.ordered)


def _banded(by: str, values: pl.Series) -> Grouping:
    """About ten bands with the same number of reviews, each named for the values in it."""
    edges = np.quantile(values.drop_nulls().to_numpy(), np.arange(1, _BANDS) / _BANDS)
    band = pl.Series(np.searchsorted(edges, values.to_numpy())).set(values.is_null(), None)
    frame = pl.DataFrame({"band": band, "value": values}).drop_nulls()
    ends = frame.group_by("band").agg(low=pl.min("value"), high=pl.max("value")).sort("band")
    names = [f"{a:g}" if a == b else f"{a:g} to {b:g}" for _, a, b in ends.iter_rows()]
    return Grouping(by, pl.Series(names), Grouping.of(by, band).codes, ordered=True)

"""The ways to divide reviews into groups: by a role, by period, or by any column of the file."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from aftertaste._core.arrays import Ints, Mask
from aftertaste._core.caller import option
from aftertaste._core.wording import quoted
from aftertaste.data.reviews import Reviews
from aftertaste.data.schema import CATEGORY_FACTS, COLUMNS
from aftertaste.errors import OptionError

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

PERIODS = {"day": "1d", "week": "1w", "month": "1mo", "quarter": "1q", "calendar year": "1y"}
_PERIOD_LABELS = {"1d": "%F", "1w": "%G-W%V", "1mo": "%Y-%m", "1q": "%Y-Q%q", "1y": "%Y"}
_BANDS = 10
_DOTTED_NUMBER = r"^[vV]?\d+(\.\d+)*$"
_VERSION_HEADER = re.compile(r"(?i)(?<!con)version|^(app.?)?(build|release|firmware)(.?number)?$")
_LIST_HEADER = re.compile(r"(?i)genre|(?<![a-z])tags?\b|categories|shelves|labels|keywords|styles")
_MONTHS_IN_A_CHART = 48


@dataclass(frozen=True, eq=False)
class Grouping:
    by: str
    keys: pl.Series
    """Each group's value."""
    codes: Ints
    """Each row's position in `keys`, or -1. For a list, that of its first value."""
    ordered: bool = False
    """`keys` are in an order that means something."""
    calendar: list[str] = field(default_factory=list)
    """For periods, every one from the first to the last, with or without reviews."""
    pairs: tuple[Ints, Ints] | None = None
    """Where a row can be in several groups: the row and the code of each membership."""

    @classmethod
    def of(cls, by: str, values: pl.Series, ordered: bool = False) -> "Grouping":
        keys = values.drop_nulls().unique().sort()
        if keys.dtype == pl.String and _are_versions(by, keys):
            keys = pl.Series(sorted(keys, key=natural_order), dtype=pl.String)
            ordered = by not in COLUMNS
        index = pl.DataFrame({"key": keys, "code": np.arange(len(keys), dtype=np.int32)})
        codes = values.to_frame("key").join(index, on="key", how="left", maintain_order="left")
        return cls(by, keys, codes["code"].fill_null(-1).to_numpy(), ordered)

    def __len__(self) -> int:
        return len(self.keys)

    @property
    def is_version(self) -> bool:
        return self.ordered and bool(_VERSION_HEADER.search(self.by))

    def members(self) -> tuple[Ints, Ints]:
        """The row and the code of each membership."""
        rows = np.flatnonzero(self.codes >= 0)
        return self.pairs or (rows, self.codes[rows])

    def membership(self) -> "csr_matrix":
        """Groups by rows."""
        from scipy.sparse import csr_matrix

        rows, codes = self.members()
        return csr_matrix((np.ones(len(rows)), (codes, rows)), (len(self), len(self.codes)))

    def rows_in(self, codes: Sequence[int] | Ints) -> Mask:
        rows, own = self.members()
        chosen = np.zeros(len(self.codes), bool)
        chosen[rows[np.isin(own, codes)]] = True
        return chosen


def listed(names: str | Sequence[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else list(dict.fromkeys(names or ()))


def natural_order(text: str) -> list[tuple[int, str]]:
    """2.9 comes before 2.10."""
    return [(len(part), part) for part in re.findall(r"0*(\d+)", text)]


def version_column(names: Sequence[str]) -> str | None:
    """The column that holds a product's version. Of a code and a name, people know the name."""
    found = [name for name in names if _VERSION_HEADER.search(name)]
    return min(found, key=lambda name: "code" in name.lower(), default=None)


def usual_groupings(table: pl.DataFrame) -> list[str]:
    names = [version_column(table.columns), "item", *CATEGORY_FACTS]
    present = [name for name in names if name and name in table.columns]
    return [*present, period(table["time"])] if "time" in table.columns else present


def period(times: pl.Series) -> str:
    """ "month", or "calendar year" where there are too many months to read."""
    months = times.dt.truncate("1mo").n_unique()
    return "month" if months <= _MONTHS_IN_A_CHART else "calendar year"


def grouping(reviews: Reviews, by: str, *, bands: bool = True) -> Grouping:
    """`bands` gathers an amount with many values, such as a price, into about ten groups."""
    table = reviews.table
    if by not in table.columns and "time" in table.columns and by in (*PERIODS, "year"):
        return by_period(by, table["time"])
    values = table[_column_for(reviews, by)]
    if values.dtype in (pl.Date, pl.Datetime):
        return replace(by_period("month", values), by=by)
    if values.dtype.is_nested() or values.dtype in (pl.Binary, pl.Object):
        raise OptionError(f"Cannot group by {by!r}: its values are not plain text or numbers.")
    if not values.dtype.is_numeric():
        name = values.name if values.name in COLUMNS else by
        header = " ".join([by, *reviews.schema.sources.get(values.name, ())])
        return _by_label(name, values.cast(pl.String).replace("", None), header)
    values = values.fill_nan(None) if values.dtype.is_float() else values
    is_amount = values.name in ("abv", "price", *reviews.schema.features)
    if bands and is_amount and values.n_unique() > 2 * _BANDS:
        return banded(by, values)
    numbers = Grouping.of(by, values, ordered=True)
    return replace(numbers, keys=numbers.keys.cast(pl.String).str.strip_suffix(".0"))


def banded(by: str, values: pl.Series) -> Grouping:
    """About ten bands with the same number of reviews, each named for the values in it."""
    edges = np.quantile(values.drop_nulls().to_numpy(), np.arange(1, _BANDS) / _BANDS)
    band = pl.Series(np.searchsorted(edges, values.to_numpy())).set(values.is_null(), None)
    frame = pl.DataFrame({"band": band, "value": values}).drop_nulls()
    ends = frame.group_by("band").agg(low=pl.min("value"), high=pl.max("value")).sort("band")
    names = [f"{a:g}" if a == b else f"{a:g} to {b:g}" for _, a, b in ends.iter_rows()]
    return Grouping(by, pl.Series(names), Grouping.of(by, band).codes, ordered=True)


def _column_for(reviews: Reviews, by: str) -> str:
    """A column of the file that was given a role now goes by the role's name."""
    roles = [role for role, sources in reviews.schema.sources.items() if sources == (by,)]
    for name in (by, *roles):
        if name in reviews.table.columns:
            return name
    if by in reviews.reading.unused:
        raise OptionError(f"The column {by!r} was not kept. Read the file with keep=[{by!r}].")
    if by in PERIODS:
        raise OptionError(f"Grouping by {by} needs a time column. Name it with {option('time')}.")
    choices = [*reviews.table.columns, *reviews.reading.unused]
    raise OptionError(f"There is no column {by!r}. There are: {quoted(choices)}.")


def _are_versions(by: str, keys: pl.Series) -> bool:
    if _VERSION_HEADER.search(by):
        return 2 * keys.str.contains(r"\d").sum() > len(keys)
    return keys.str.contains(_DOTTED_NUMBER).all()


def by_period(by: str, times: pl.Series) -> Grouping:
    """`by` is one of `PERIODS`, or "year"."""
    every = PERIODS.get(by, "1y")
    periods, label = Grouping.of(by, times.dt.truncate(every).dt.date()), _PERIOD_LABELS[every]
    keys = periods.keys
    calendar = pl.date_range(keys[0], keys[-1], every, eager=True) if len(keys) else keys
    labels = calendar.dt.to_string(label).to_list()
    return Grouping(by, keys.dt.to_string(label), periods.codes, True, labels)


def _by_label(by: str, values: pl.Series, header: str) -> Grouping:
    """Commas part a list only under a header such as "tags": "Stout, Imperial" is one style."""
    whole = Grouping.of(by, values)
    separator = "[|,;]" if _LIST_HEADER.search(header) else r"\|"
    is_name = by in ("user", "item", "item_name", "maker", "text")
    if is_name or not whole.keys.str.contains(separator).any():
        return whole
    parts = pl.col("part").str.replace_all(separator, "|").str.split("|")
    members = (
        values.to_frame("part")
        .with_row_index("row")
        .with_columns(parts)
        .explode("part")
        .with_columns(pl.col("part").str.strip_chars(" []'\""))
        .filter(pl.col("part") != "")
        .unique(maintain_order=True)
    )
    groups, rows = Grouping.of(by, members["part"]), members["row"].to_numpy().astype(np.int64)
    first = np.full(len(values), -1, np.int32)
    first[rows[::-1]] = groups.codes[::-1]
    return Grouping(by, groups.keys, first, pairs=(rows, groups.codes))

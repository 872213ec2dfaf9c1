"""What can be read, and the options that say how."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol, TypeAlias, TypedDict

import polars as pl

from aftertaste._core.caller import option
from aftertaste._core.files import PathLike
from aftertaste.data.reviews import Reviews
from aftertaste.data.scale import Scale
from aftertaste.errors import OptionError
from aftertaste.io.databases.url import Database

if TYPE_CHECKING:
    import pandas as pd


class ArrowSource(Protocol):
    def __arrow_c_stream__(self) -> object: ...


Source: TypeAlias = (
    "PathLike | Database | pl.DataFrame | pl.LazyFrame | pd.DataFrame | ArrowSource | Reviews "
    "| Sequence[Mapping[str, object]] | Sequence[Source]"
)


class ReadOptions(TypedDict, total=False):
    """The keywords that every function which reads reviews takes. What is left out is inferred.

    Attributes
    ----------
    rating, user, item, time : str
        The column that has this role.
    text : str or list of str
        The column of the review's text. Several, such as pros and cons, each keep their identity.
    aspects : list of str
        Sub-ratings: each a column, or a column and its scale, as in "aroma=1:10".
    features : list of str
        More columns to learn from.
    keep : list of str
        Columns to carry into the table with no role.
    items : path, URL or frame
        A table of facts about the items, joined by id.
    scale : (low, high), Scale or dict of these
        The rating's lowest and highest value, or those of "rating" and each aspect by name.
    missing : list of str or float
        More values that mean "not rated".
    ignore : list of str
        Columns to give no role, or roles to leave empty.
    dates : {"day-first", "month-first"}
        How to read a date such as 03/04/2021.
    encoding, separator, sheet : str
        A text file's encoding, what parts its fields, and the one sheet of a spreadsheet to read.
    table, query : str
        What to read from a database: a table or view by name, or the rows of a SELECT statement.

    Examples
    --------
    >>> import aftertaste as at, polars as pl
    >>> options = at.ReadOptions(rating="mark", scale=(1, 10), missing=[0])
    >>> at.read(pl.DataFrame({"mark": [7, 0, 9]}), **options).table["rating"].to_list()
    [7.0, None, 9.0]
    """

    rating: str | None
    text: str | Sequence[str] | None
    user: str | None
    item: str | None
    time: str | None
    aspects: Sequence[str]
    features: Sequence[str]
    keep: Sequence[str]
    items: "Source | None"
    scale: tuple[float, float] | Scale | Mapping[str, tuple[float, float] | Scale] | None
    missing: Sequence[str | float]
    ignore: Sequence[str]
    dates: str | None
    encoding: str | None
    separator: str | None
    sheet: str | None
    table: str | None
    query: str | None


@dataclass(frozen=True)
class ReadSettings:
    """ReadOptions, checked and in one shape."""

    named: dict[str, tuple[str, ...]]
    aspects: tuple[str, ...]
    features: tuple[str, ...]
    keep: tuple[str, ...]
    ignore: tuple[str, ...]
    missing: tuple[str, ...]
    scales: dict[str, Scale]
    items: "Source | None"
    dates: str | None
    encoding: str | None
    separator: str | None
    sheet: str | None
    table: str | None
    query: str | None


def check_options(options: ReadOptions) -> ReadSettings:
    known = ReadOptions.__annotations__
    if unknown := [name for name in options if name not in known]:
        raise OptionError(f"Unknown option {unknown[0]!r}. Reading takes: {', '.join(known)}.")
    dates = options.get("dates")
    if dates not in (None, "day-first", "month-first"):
        raise OptionError(f"{option('dates')} is day-first or month-first, not {dates!r}.")
    separator = options.get("separator")
    separator = "\t" if separator in ("tab", "\\t") else separator
    if separator is not None and not re.fullmatch(r'[^"\r\n]+', separator):
        raise OptionError(
            f"{option('separator')} cannot be {separator!r}. Give one such as ';' or tab."
        )
    if options.get("table") is not None and options.get("query") is not None:
        raise OptionError(f"Give either {option('table')} or {option('query')}, not both.")
    roles = ("rating", "text", "user", "item", "time")
    aspects, scales = [], _scales(options.get("scale"))
    for aspect in _listed(options.get("aspects")):
        if scaled := re.fullmatch(r"(.+)=(-?\d+\.?\d*):(-?\d+\.?\d*)", aspect):
            scales[scaled[1]] = _scale([float(scaled[2]), float(scaled[3])])
        aspects.append(scaled[1] if scaled else aspect)
    return ReadSettings(
        named={role: names for role in roles if (names := _listed(options.get(role)))},
        aspects=tuple(aspects),
        features=_listed(options.get("features")),
        keep=_listed(options.get("keep")),
        ignore=_listed(options.get("ignore")),
        missing=_listed(options.get("missing")),
        scales=scales,
        items=options.get("items"),
        dates=dates,
        encoding=options.get("encoding"),
        separator=separator,
        sheet=options.get("sheet"),
        table=options.get("table"),
        query=options.get("query"),
    )


def _listed(given: object) -> tuple[str, ...]:
    if given is None:
        return ()
    several = isinstance(given, list | tuple | set | frozenset)
    return tuple(dict.fromkeys(map(str, given))) if several else (str(given),)  # type: ignore[call-overload]


def _scales(given: object) -> dict[str, Scale]:
    if given is None:
        return {}
    by_name = given if isinstance(given, Mapping) else {"rating": given}
    return {name: _scale(ends) for name, ends in by_name.items()}


def _scale(ends: object) -> Scale:
    match ends:
        case Scale(low, high, step) if low < high:
            return Scale(low, high, step, guessed=False)
        case [int() | float() as low, int() | float() as high] if -1e12 < low < high < 1e12:
            return Scale(float(low), float(high), guessed=False)
    raise OptionError(
        f"A scale is two numbers, the lower first, as in {option('scale', (1, 5))}; not {ends}."
    )

"""The items that a model can recommend: their facts, and ways to narrow them down."""

import difflib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from aftertaste._core.arrays import Floats, Ints, Mask
from aftertaste._core.caller import option
from aftertaste._core.serialization import State
from aftertaste._core.wording import quoted
from aftertaste.data.schema import LABEL_FACTS, NUMBER_FACTS, Schema
from aftertaste.errors import InputError, OptionError
from aftertaste.features.dataset import Dataset
from aftertaste.features.ids import Labels
from aftertaste.features.item_facts import ItemFacts
from aftertaste.recommend.matching import Matcher
from aftertaste.recommend.names.typed import folded

Wanted = str | Sequence[str] | None
Range = tuple[float | None, float | None]


@dataclass(frozen=True, eq=False)
class Catalog(State, tag="catalog"):
    facts: ItemFacts
    schema: Schema
    counts: Ints
    """How many ratings each item has."""

    def __post_init__(self) -> None:
        self.require(self.counts.shape == (len(self.facts.index),), "a count for each item")

    def __len__(self) -> int:
        return len(self.counts)

    @cached_property
    def features(self) -> Dataset:
        """A row for each item."""
        labels = {name: self.facts.labels(name) for name in self.facts.label_codes}
        labels["item"] = Labels(self.facts.index.names, np.arange(len(self), dtype=np.int32))
        return Dataset(len(self), self.schema, labels, dict(self.facts.numbers))

    @cached_property
    def table(self) -> pl.DataFrame:
        return facts_table(self.features)

    @cached_property
    def titles(self) -> list[str]:
        """What to call each item in a sentence."""
        names = zip(self.facts.labels("item_name").values(), self.facts.index.names, strict=True)
        return [name or item for name, item in names]

    def full_title(self, index: int) -> str:
        """With its maker."""
        makers = self.features.label_columns.get("maker")
        maker = makers.names[code] if makers and (code := makers.codes[index]) >= 0 else None
        return with_maker(self.titles[index], maker)

    @cached_property
    def matcher(self) -> Matcher:
        return Matcher(self.features, self.facts.index, self.counts)

    @cached_property
    def style_words(self) -> set[str]:
        return {
            word for style in self.facts.labels("style").names for word in folded(style).split()
        }

    @cached_property
    def by_popularity(self) -> Ints:
        return np.argsort(-self.counts, kind="stable")

    def take(self, indices: Ints) -> Dataset:
        labels = {name: each.take(indices) for name, each in self.features.label_columns.items()}
        numbers = {name: each[indices] for name, each in self.features.number_columns.items()}
        return Dataset(len(indices), self.schema, labels, numbers)

    def rows(self, indices: Ints) -> pl.DataFrame:
        """As `table[indices]`, without waking Polars' threads for a few rows."""
        return facts_table(self.take(indices))

    def search(self, query: str, n: int, *, whole_words: bool = False) -> Ints:
        """The most rated items whose id, name, maker and style have every word of the query."""
        found = self._searched
        for word in dict.fromkeys(folded(query).split()):
            found = found.filter(
                pl.col("words").str.contains(f" {word} " if whole_words else word, literal=True)
            )
        rows = found["row"].head(n).to_numpy()
        (exact,) = self.facts.index.find([query.strip()])
        return rows if exact < 0 else np.append(exact, rows[rows != exact])[:n]

    @cached_property
    def _searched(self) -> pl.DataFrame:
        named = self.table.select(
            pl.concat_str(pl.col(pl.String), separator=" ", ignore_nulls=True)
        )
        words = [f" {folded(text)} " for text in named.to_series()]
        return pl.DataFrame({"row": np.arange(len(self)), "words": words})[self.by_popularity]


def with_maker(title: str, maker: str | None) -> str:
    """A maker that is only a number, or that the title holds already, adds nothing."""
    return f"{title} by {maker}" if maker and not maker.isdigit() and maker not in title else title


def facts_table(items: Dataset) -> pl.DataFrame:
    """The columns that describe items to a reader."""
    columns = [
        pl.Series(name, items.labels(name).values(), pl.String)
        for name in ("item", *LABEL_FACTS)
        if name == "item" or name in items.label_columns
    ]
    for name in NUMBER_FACTS:
        if name in items.number_columns:
            column = pl.Series(name, items.numbers(name), nan_to_null=True)
            columns.append(column.cast(pl.Int32) if name == "year" else column)
    return pl.DataFrame(columns)


@dataclass(frozen=True)
class Filters:
    style: Wanted = None
    maker: Wanted = None
    abv: Range | None = None

    def passed_by(self, items: Dataset) -> Mask:
        passed = np.ones(len(items), bool)
        for name, wanted in (("style", self.style), ("maker", self.maker)):
            if wanted:
                wanted = [wanted] if isinstance(wanted, str) else wanted
                passed &= _named(items.labels(name), wanted, name)
        if self.abv is not None:
            if not items.any_present("abv"):
                raise InputError("These items have no ABV to filter by.")
            passed &= _within(items.numbers("abv"), self.abv)
        return passed


def _named(labels: Labels, wanted: Sequence[str], column: str) -> Mask:
    """The rows whose label has all the words of any wanted one: "stout" finds "Stout - Milk"."""
    if not labels.names:
        raise InputError(f"These items have no {column} to filter by.")
    names = [set(folded(name).split()) for name in labels.names]
    chosen = np.zeros(len(names) + 1, bool)
    for value in map(str, wanted):
        words = set(folded(value).split())
        found = [at for at, name in enumerate(names) if words and words <= name]
        if not found:
            close = difflib.get_close_matches(value, labels.names, 3, 0.5)
            hint = f" The nearest are {quoted(close)}." if close else ""
            raise InputError(f"No item has the {column} {quoted([value])}.{hint}")
        chosen[found] = True
    return chosen[labels.codes]


def _within(values: Floats, limits: Range) -> Mask:
    try:
        low, high = limits
        low, high = float(-np.inf if low is None else low), float(np.inf if high is None else high)
    except (TypeError, ValueError):
        low = high = np.nan
    if not low <= high:
        raise OptionError(
            f"abv is two numbers, the lower first, as in {option('abv', (4, 6.5))}; not {limits}."
        )
    return (low <= values) & (values <= high)

"""The rows that a learner sees: every column but the rating, as arrays."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar, cast

import numpy as np
import polars as pl

from aftertaste._core.arrays import Floats, Mask
from aftertaste.data.schema import LABEL_FACTS, NUMBER_FACTS, Schema
from aftertaste.features.ids import Labels
from aftertaste.parallel.spill import paged
from aftertaste.text.tokens import Corpus, tokenize

LABELS = ("user", "item", *LABEL_FACTS)
NUMBERS = (*NUMBER_FACTS, "time")
_MICROSECONDS_A_DAY = 86_400e6
_MANY_ROWS = 200_000

T = TypeVar("T")
Derivation = Callable[[Corpus, pl.Series], T]


class Texts:
    """A column of text, tokenised on first use and never again, however it is split."""

    def __init__(self, series: pl.Series, *, spans: bool = False) -> None:
        self.series, self.spans = series, spans
        self._derived: dict[Derivation[Any], Any] = {}

    @classmethod
    def tokenised(cls, corpus: Corpus) -> "Texts":
        """Texts that were too large to keep. `series` is empty, so only tokens can be used."""
        texts = cls(pl.Series(dtype=pl.String))
        texts.corpus = corpus
        return texts

    @cached_property
    def corpus(self) -> Corpus:
        return tokenize(self.series, spans=self.spans)

    def derived(self, derive: Derivation[T]) -> T:
        """The result of slow work on each text, such as tagging, done once for all splits."""
        if derive not in self._derived:
            self._derived[derive] = derive(self.corpus, self.series)
        return cast(T, self._derived[derive])


def _narrowed(ratings: Floats) -> Floats:
    """In a quarter of the memory where that loses nothing, as with whole and half stars."""
    with np.errstate(over="ignore"):
        halves = ratings.astype(np.float16)
    return halves if np.array_equal(halves, ratings, equal_nan=True) else ratings.astype(float)


@dataclass(frozen=True, eq=False)
class Dataset:
    """Rows, column by column. A column that is absent reads as unknown in every row."""

    size: int
    schema: Schema
    label_columns: dict[str, Labels] = field(default_factory=dict)
    number_columns: dict[str, Floats] = field(default_factory=dict)
    texts: Texts | None = None
    text_rows: Mask | None = None
    """Which rows of `texts` these are; None for all."""

    @classmethod
    def of(cls, table: pl.DataFrame, schema: Schema, *, spans: bool = False) -> "Dataset":
        """Take the columns with a role from a clean table. `spans` keeps character offsets."""
        labels, numbers, texts = {}, {}, None
        for column in table.get_columns():
            name = column.name
            if name == "text":
                texts = Texts(column, spans=spans)
            elif name in LABELS or schema.features.get(name) == "label":
                labels[name] = Labels.of_column(column)
            elif name == "time":
                numbers[name] = column.to_physical().to_numpy() / _MICROSECONDS_A_DAY
            elif name in schema.aspects and table.height > _MANY_ROWS:
                numbers[name] = _narrowed(column.to_numpy())
            elif name in NUMBERS or name in schema.aspects or name in schema.features:
                numbers[name] = column.to_numpy().astype(np.float64)
        return cls(table.height, schema, labels, {n: paged(c) for n, c in numbers.items()}, texts)

    def __len__(self) -> int:
        return self.size

    def labels(self, name: str) -> Labels:
        return self.label_columns.get(name) or Labels.unknown(self.size)

    def numbers(self, name: str) -> Floats:
        """A column with NaN where it is unknown. `time` counts days since 1970."""
        column = self.number_columns.get(name)
        return np.full(self.size, np.nan) if column is None else np.asarray(column, float)

    def matrix(self, names: Collection[str]) -> Floats:
        """Numeric columns side by side."""
        columns = np.empty((self.size, len(names)))
        for position, name in enumerate(names):
            columns[:, position] = self.numbers(name)
        return columns

    def notnull(self, name: str) -> Mask:
        """The rows that have a value in a column."""
        if name == "text":
            return self.corpus.lengths > 0 if self.texts else np.zeros(self.size, bool)
        if name in self.label_columns:
            return self.label_columns[name].codes >= 0
        column = self.number_columns.get(name)
        return np.zeros(self.size, bool) if column is None else ~np.isnan(column)

    def has_column(self, name: str) -> bool:
        """Whether there is such a column at all."""
        has_text = name == "text" and self.texts is not None
        return has_text or name in self.label_columns or name in self.number_columns

    def any_present(self, name: str) -> bool:
        """Whether any row has a value in it."""
        return self.has_column(name) and bool(self.notnull(name).any())

    @cached_property
    def corpus(self) -> Corpus:
        if self.texts is None:
            return tokenize(pl.repeat("", self.size, eager=True))
        return self._own_rows(self.texts.corpus)

    def text_list(self) -> list[str]:
        """The texts themselves, for a learner with its own tokeniser."""
        if self.texts is None:
            return [""] * self.size
        series = self.texts.series.fill_null("")
        return (series if self.text_rows is None else series.filter(self.text_rows)).to_list()

    def derived_corpus(self, derive: Derivation[Corpus]) -> Corpus:
        return self._own_rows(self.texts.derived(derive)) if self.texts else self.corpus

    def _own_rows(self, corpus: Corpus) -> Corpus:
        return corpus if self.text_rows is None else corpus.take(self.text_rows)

    def take(self, chosen: Mask) -> "Dataset":
        """The chosen rows, in their order."""
        if chosen.all():
            return self
        text_rows = chosen
        if self.text_rows is not None:
            text_rows = self.text_rows.copy()
            text_rows[self.text_rows] = chosen
        return replace(
            self,
            size=int(np.count_nonzero(chosen)),
            label_columns={name: c.take(chosen) for name, c in self.label_columns.items()},
            number_columns={name: paged(c[chosen]) for name, c in self.number_columns.items()},
            text_rows=text_rows,
        )

    def select(self, names: Collection[str]) -> "Dataset":
        """Only these label and number columns, which makes `take` cheap."""
        labels = {name: c for name, c in self.label_columns.items() if name in names}
        numbers = {name: c for name, c in self.number_columns.items() if name in names}
        return Dataset(self.size, self.schema, labels, numbers)

    def masked(self, names: Collection[str], rows: Mask) -> "Dataset":
        """The same rows, with some label and number columns made unknown in `rows`."""
        labels, numbers = dict(self.label_columns), dict(self.number_columns)
        for name in labels.keys() & names:
            labels[name] = Labels(labels[name].names, np.where(rows, -1, labels[name].codes))
        for name in numbers.keys() & names:
            numbers[name] = np.where(rows, np.nan, numbers[name])
        return replace(self, label_columns=labels, number_columns=numbers)

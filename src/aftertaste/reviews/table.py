"""The clean table, and what a model must remember to read more of it."""

from dataclasses import dataclass, field, replace

import polars as pl

from aftertaste.errors import InputError
from aftertaste.reviews.account import Reading
from aftertaste.reviews.scale import Scale
from aftertaste.state import State

COLUMNS: dict[str, pl.DataType] = {
    "user": pl.String(),
    "item": pl.String(),
    "item_name": pl.String(),
    "maker": pl.String(),
    "style": pl.String(),
    "abv": pl.Float64(),
    "price": pl.Float64(),
    "year": pl.Int32(),
    "time": pl.Datetime("us"),
    "rating": pl.Float64(),
    "text": pl.String(),
}
"""A clean table has those that apply, then aspects (Float64), features and kept columns."""

FACTS = ("item_name", "maker", "style", "abv", "price", "year")
ME = "me"
"""The user of a personal export."""


@dataclass(frozen=True)
class Schema(State):
    scale: Scale | None = None
    aspects: dict[str, Scale] = field(default_factory=dict)
    features: dict[str, str] = field(default_factory=dict)
    """Columns that the user named as features, each a "number" (Float64) or a "label" (String)."""
    sources: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """For each clean column, the file's columns that it came from."""
    personal: bool = False
    """One person's export: every row has the same user."""
    synthetic: bool = False
    dates: str | None = None
    """"day-first" or "month-first", where the file's dates could be read either way."""


@dataclass(frozen=True)
class Reviews:
    table: pl.DataFrame
    schema: Schema
    reading: Reading = field(default_factory=Reading, repr=False, compare=False)
    repeats: pl.Series | None = field(default=None, repr=False, compare=False)
    """True for each row that repeats an earlier one; None where no row does."""

    def __len__(self) -> int:
        return self.table.height

    def for_training(self) -> "Reviews":
        """The rated rows, each review once. Raises where the ratings cannot be learned from."""
        return replace(self, table=self.table.filter(self.training_rows()), repeats=None)

    def training_rows(self) -> pl.Series:
        """True for each row that `for_training` keeps."""
        if self.reading.problems:
            raise InputError(" ".join(self.reading.problems))
        if "rating" not in self.table.columns:
            raise InputError("The table has no rating column. Name it with --rating COLUMN.")
        rated = self.table["rating"].is_not_null()
        return rated if self.repeats is None else rated & ~self.repeats

    def labelled(self) -> pl.DataFrame:
        """The table as it is written: synthetic reviews carry a column that says so."""
        return self.table.with_columns(synthetic=True) if self.schema.synthetic else self.table


@dataclass(frozen=True)
class Batch:
    raw: pl.DataFrame
    """The input's own columns, untouched."""
    clean: pl.DataFrame
    """The same rows in the same order. One that could not be split into fields is all null."""

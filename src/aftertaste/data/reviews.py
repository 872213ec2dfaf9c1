"""The clean table of reviews, whole or a batch at a time."""

from dataclasses import dataclass, field, replace

import polars as pl

from aftertaste.data.read_report import ReadReport
from aftertaste.data.schema import Schema
from aftertaste.errors import InputError


@dataclass(frozen=True)
class Reviews:
    table: pl.DataFrame
    schema: Schema
    reading: ReadReport = field(default_factory=ReadReport, repr=False, compare=False)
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

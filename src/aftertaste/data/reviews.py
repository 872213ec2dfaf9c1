"""The clean table of reviews, whole or a batch at a time."""

from dataclasses import dataclass, field, replace

import polars as pl

from aftertaste._core.caller import option
from aftertaste.data.read_report import ReadReport
from aftertaste.data.schema import Schema
from aftertaste.errors import InputError


@dataclass(frozen=True)
class Reviews:
    """The clean table of reviews, as `read` and `generate` return it.

    Attributes
    ----------
    table : polars.DataFrame
        Those that apply of user, item, item_name, maker, style, abv, price, year, time, rating
        and text; then aspects, features and kept columns.
    schema : Schema
        The scales, and where each column came from.
    reading : ReadReport
        What was understood, guessed and left out.
    repeats : polars.Series or None
        True for each row that repeats an earlier one; None where no row does.

    Examples
    --------
    >>> import aftertaste as at
    >>> reviews = at.generate(100)
    >>> len(reviews), reviews.table.columns[:2]
    (100, ['user', 'item'])
    """

    table: pl.DataFrame
    schema: Schema
    reading: ReadReport = field(default_factory=ReadReport, repr=False, compare=False)
    repeats: pl.Series | None = field(default=None, repr=False, compare=False)

    def __len__(self) -> int:
        return self.table.height

    def for_training(self) -> "Reviews":
        """Keep the rated rows, each review once.

        Returns
        -------
        Reviews

        Raises
        ------
        InputError
            If the ratings cannot be learned from: see `reading.problems`.

        Examples
        --------
        >>> import aftertaste as at, polars as pl
        >>> len(at.read(pl.DataFrame({"rating": [4, None, 2]})).for_training())
        2
        """
        return replace(self, table=self.table.filter(self.training_rows()), repeats=None)

    def training_rows(self) -> pl.Series:
        """Mark the rows that `for_training` keeps, or raise as it does.

        Returns
        -------
        polars.Series of bool

        Examples
        --------
        >>> import aftertaste as at, polars as pl
        >>> at.read(pl.DataFrame({"rating": [4, None, 2]})).training_rows().to_list()
        [True, False, True]
        """
        if self.reading.problems:
            raise InputError(" ".join(self.reading.problems))
        if "rating" not in self.table.columns:
            raise InputError(
                f"The table has no rating column. Name it with {option('rating', 'COLUMN')}."
            )
        rated = self.table["rating"].is_not_null()
        return rated if self.repeats is None else rated & ~self.repeats

    def labelled(self) -> pl.DataFrame:
        """The table as it is written: synthetic reviews carry a column that says so.

        Returns
        -------
        polars.DataFrame

        Examples
        --------
        >>> import aftertaste as at
        >>> at.generate(10).labelled().columns[-1]
        'synthetic'
        """
        return self.table.with_columns(synthetic=True) if self.schema.synthetic else self.table


@dataclass(frozen=True)
class Batch:
    raw: pl.DataFrame
    """The input's own columns, untouched."""
    clean: pl.DataFrame
    """The same rows in the same order. One that could not be split into fields is all null."""

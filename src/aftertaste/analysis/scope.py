"""The reviews that an analysis covers, and where each stands in the whole clean table."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from aftertaste._core.arrays import Floats, Ints, Mask
from aftertaste._core.caller import option
from aftertaste._core.progress import log
from aftertaste.analysis.groupings import PERIODS, Grouping, grouping, listed, version_column
from aftertaste.analysis.row_selection import rows_with
from aftertaste.data.reviews import Reviews
from aftertaste.data.schema import COLUMNS, Schema
from aftertaste.errors import InputError
from aftertaste.features.dataset import Dataset
from aftertaste.features.placeholders import find_placeholders
from aftertaste.io import ReadOptions, Source, input_files, read
from aftertaste.text.privacy import mask_contacts
from aftertaste.validation.near_copies import copy_groups

Where = Mapping[str, object]
"""For each column, a value or a list of values."""

_LACK_OF_EVIDENCE = "has nothing to learn from"
_LACK_OF_RATINGS = ("has no rating column", "has a rating in")


@dataclass(frozen=True, eq=False)
class Excerpt:
    """The part of a clean table that is to be analysed."""

    reviews: Reviews
    rows: Ints
    """Each review's row in the whole table."""
    whole_rows: int
    sampled_from: int | None = None
    """Where these are a random sample, the number of reviews that it was drawn from."""

    @classmethod
    def of(cls, whole: Reviews, where: dict[str, list[str]]) -> "Excerpt":
        kept = rows_to_analyse(whole, where)
        reviews = replace(whole, table=whole.table.filter(kept), repeats=None)
        return cls(reviews, np.flatnonzero(kept), len(whole))


def rows_to_analyse(whole: Reviews, where: dict[str, list[str]]) -> Mask:
    """Each review once, if it meets every condition."""
    _check_problems(whole)
    kept = np.ones(len(whole), bool) if whole.repeats is None else ~whole.repeats.to_numpy()
    for column, values in where.items():
        groups = grouping(whole, column, bands=False)
        kept &= np.any([rows_with(whole.table, groups, value) for value in values], axis=0)
    if where and not kept.any():
        raise InputError(f"No review meets all the conditions of {option('where')}.")
    return kept


@dataclass(frozen=True, eq=False)
class Scope:
    reviews: Reviews
    rows: Ints
    """Each review's row in the whole clean table."""
    copies: Ints
    """A number that the copies of a text share."""
    features: Dataset
    """The users, items and texts, which are tokenised once."""

    @classmethod
    def of(cls, excerpt: Excerpt) -> "Scope":
        """With contacts masked and no stock text."""
        table, reading = excerpt.reviews.table, excerpt.reviews.reading
        features = Dataset(table.height, Schema())
        copies: Ints = np.arange(table.height)
        if "text" in table.columns and table["text"].count():
            table = table.with_columns(mask_contacts(table["text"]))
            table, features, copies, note = _without_stock_texts(table)
            if note:
                log.info(note)
                reading = replace(reading, notes=[*reading.notes, note])
        reviews = replace(excerpt.reviews, table=table, reading=reading)
        return cls(reviews, excerpt.rows, copies, features)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def table(self) -> pl.DataFrame:
        return self.reviews.table

    def take(self, chosen: Mask) -> "Scope":
        if chosen.all():
            return self
        reviews = replace(self.reviews, table=self.table.filter(chosen))
        return Scope(reviews, self.rows[chosen], self.copies[chosen], self.features.take(chosen))

    def has(self, column: str) -> Mask:
        """The rows that have a value in a column, which need not exist."""
        if column not in self.table.columns:
            return np.zeros(len(self), bool)
        values = self.table[column]
        present = values.str.len_bytes() > 0 if column == "text" else values.is_not_null()
        return present.fill_null(False).to_numpy()

    @cached_property
    def ratings(self) -> Floats | None:
        """None unless every row has one."""
        return self.table["rating"].to_numpy() if len(self) and self.has("rating").all() else None

    @cached_property
    def originals(self) -> Mask:
        """The first of each set of copies, and the reviews that have none."""
        return pl.Series(self.copies).is_first_distinct().to_numpy()

    @cached_property
    def roles(self) -> dict[str, Grouping]:
        present = (role for role in ("item", "user") if role in self.table.columns)
        return {role: Grouping.of(role, self.table[role]) for role in present}


def conditions(where: Where | None) -> dict[str, list[str]]:
    return {
        column: list(map(str, value)) if isinstance(value, list | tuple | set) else [str(value)]
        for column, value in (where or {}).items()
    }


def read_with_groups(
    source: Source,
    by: str | Sequence[str] | None,
    where: Where | None,
    reading: ReadOptions,
    reader: Callable[[Source, ReadOptions], Reviews] = lambda source, how: read(source, **how),
) -> Reviews:
    """Read reviews, keeping the columns to group and filter by.

    Only reading shows whether a file has a version, or its own column called "quarter", so such a
    file is read again.
    """
    if isinstance(source, Reviews):
        return reader(source, reading)
    names = [*listed(by), *(where or ())]
    keep = [*listed(reading.get("keep")), *(n for n in names if n not in (*COLUMNS, *PERIODS))]
    try:
        reviews = reader(source, reading | {"keep": keep})
    except InputError as error:
        # The reader takes every kept column for a group.
        for name in names:
            if (wrong := f"{name!r}, which {option('keep')}") in str(error):
                right = f"{name!r}, which {option('by' if name in listed(by) else 'where')}"
                raise InputError(str(error).replace(wrong, right)) from None
        raise
    unused = [name for name in reviews.reading.unused if name not in listed(reading.get("ignore"))]
    has_time = "time" in reviews.table.columns
    more = [name for name in names if name in unused and not (name == "month" and has_time)]
    if not by and not version_column(reviews.table.columns):
        more += listed(version_column(unused))
    if more and not _is_piped(source):
        return reader(source, reading | {"keep": [*keep, *more]})
    return reviews


def _without_stock_texts(table: pl.DataFrame) -> tuple[pl.DataFrame, Dataset, Ints, str]:
    """The table and its features with a site's stock texts blanked, the copies, and a note."""
    related = [name for name in ("user", "item", "text") if name in table.columns]
    features = Dataset.of(table.select(related), Schema())
    known = "rating" in table.columns and table["rating"].count()
    ratings = table["rating"].to_numpy() if known else np.full(table.height, np.nan)
    placeholders, copies = find_placeholders(features, ratings), copy_groups(features.corpus)
    stock = placeholders.rows(features)
    if stock.any():
        # A site's text comes with any rating. One that always has the same may be a campaign's.
        varies = pl.DataFrame({"rating": ratings, "copy": copies}).select(
            pl.col("rating").n_unique().over("copy") > 1
        )
        copies = np.where(
            stock & (varies.to_series().to_numpy() | (not known)), np.arange(table.height), copies
        )
        table = table.with_columns(text=pl.when(~pl.Series(stock)).then("text"))
    return table, placeholders.blanked(features), copies, placeholders.note


def _is_piped(source: Source) -> bool:
    parts = source if isinstance(source, list | tuple) else [source]
    has_dash = any(isinstance(part, str) and part == "-" for part in parts)
    return has_dash or not all(path.is_file() for path in input_files(source))


def _check_problems(whole: Reviews) -> None:
    """Unlike training, this can do with text alone or ratings alone, but not with misread ones."""
    texts = whole.table.get_column("text", default=None)
    has_text = bool(whole.reading.counts.get("texts") if texts is None else texts.count())
    harmless = (_LACK_OF_EVIDENCE, *(_LACK_OF_RATINGS if has_text else ()))
    problems = [each for each in whole.reading.problems if not any(m in each for m in harmless)]
    if problems or not has_text:
        replace(whole, reading=replace(whole.reading, problems=problems)).training_rows()

"""A tasting's score sheet or form: a row for each taster, and columns for each drink."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from aftertaste._core.wording import counted
from aftertaste.io import column_names
from aftertaste.io.clean import values
from aftertaste.io.formats.raw import Chunk, null_strings
from aftertaste.io.infer.column_types import (
    as_ratings,
    holds_marks,
    holds_ratings,
    holds_words,
    variety,
)
from aftertaste.io.infer.mapping import ColumnMapping

_SPLITS = (
    r"(.+?)\s*[\[(](.+)[\])]",
    r"(.+?)\s*(?:[:_|.\n]| [-–] )\s*(.+)",
    r"(.+)(?:[:_|.\n]| [-–] )\s*(.+)",
    r"(.+)[ -](\S+)",
    r"(\S+?)[ -](.+)",
    r"(\D+)(\d+)",
)
"""The ways in which one name holds two, as in "Pale Ale_Aroma" or "Rating [Cider 1]"."""
_FEWEST_ITEMS = 3
"""Two columns of marks may as well be two ratings of one thing."""

Grid = dict[str, dict[str, str]]
"""For each item, the column of each thing that is asked about it."""


@dataclass(frozen=True)
class ScoreSheet:
    grid: Grid
    taster: str | None
    """A column to call the user. With none, and no user, each row is one."""
    has_user: bool

    @property
    def columns(self) -> list[str]:
        """Those that are about an item, and the taster's."""
        about_items = [column for own in self.grid.values() for column in own.values()]
        return [*about_items, *filter(None, [self.taster])]

    @property
    def note(self) -> str:
        items = counted(len(self.grid), "item")
        return f"This is a score sheet of {items}: each taster's marks for one are a review."

    def unpivot(self, chunk: Chunk) -> Chunk:
        """A row for each taster and item, without the items that the taster skipped."""
        answers, count = self._answers(chunk.frame), len(self.grid)
        given = ~pl.all().str.strip_chars().str.to_lowercase().is_in(values.NO_NUMBER)
        answered = answers.select(pl.any_horizontal(given).fill_null(False)).to_series()
        kept = answered.to_numpy().reshape(count, len(chunk.lines)).T.copy()
        kept[list(chunk.broken)] = np.arange(count) == 0
        rows, items = np.nonzero(kept)
        shared = [column.gather(rows) for column in self._shared(chunk)]
        names = pl.Series("item", list(self.grid)).gather(items)
        long = pl.DataFrame([*shared, names, *answers[items * len(chunk.lines) + rows]])
        broken = {int(np.searchsorted(rows, row)): why for row, why in chunk.broken.items()}
        return replace(chunk, frame=long, lines=chunk.lines[rows], broken=broken)

    def _shared(self, chunk: Chunk) -> pl.DataFrame:
        """The columns that are about the taster, and so the same for each item."""
        shared = chunk.frame.drop(c for own in self.grid.values() for c in own.values())
        if self.taster:
            return shared.rename({self.taster: "user"})
        rows = "row " + pl.Series("user", chunk.lines).cast(pl.String)
        return shared if self.has_user else pl.DataFrame([*shared, rows.alias("user")])

    def _answers(self, frame: pl.DataFrame) -> pl.DataFrame:
        """A column for each question, with all tasters' answers for one item after another."""
        answers, blank = {}, null_strings(len(frame))
        for question in dict.fromkeys(q for own in self.grid.values() for q in own):
            columns = (own.get(question) for own in self.grid.values())
            # A drink's "Name" is not the taster's.
            clashes = question in frame or column_names.is_a("name", question)
            answers[f"item {question}" if clashes else question] = pl.concat(
                blank if column is None else values.strings(frame[column]) for column in columns
            )
        return pl.DataFrame(answers)


def find_score_sheet(sample: pl.DataFrame, mapping: ColumnMapping) -> ScoreSheet | None:
    """The layout, if a table with no rating and no item of its own is such a sheet."""
    sources = mapping.sources
    if "rating" in sources or "item" in sources or sample.width < _FEWEST_ITEMS:
        return None
    columns = [c for c in sample.columns if c not in sources.get("user", ())]
    first = sample[:, 0]
    lists_people = (
        holds_words(first) and variety(first) == 1 and not column_names.is_familiar(first.name)
    )
    taster = first.name if lists_people and "user" not in sources else None
    grids = [_grid(columns, split, swap) for split in _SPLITS for swap in (False, True)]
    grid = max((each for each in grids if _holds_marks(sample, each)), key=_fit, default=None)
    if grid is None and (taster or sources.keys() & {"user", "time"}):
        grid = _plain_grid(sample, [c for c in columns if c not in mapping.features])
    if not grid:
        return None
    own = {column for questions in grid.values() for column in questions.values()}
    return ScoreSheet(grid, None if taster in own else taster, "user" in sources)


def _grid(columns: list[str], split: str, swap: bool) -> Grid:
    by_question: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for column in columns:
        if match := re.fullmatch(split, column.strip()[:200], re.DOTALL):
            item, question = (part.strip() for part in match.groups()[:: -1 if swap else 1])
            if _may_be_item(item):
                by_question[question][item] = column
    grid: Grid = defaultdict(dict)
    fewest = 2 if sum(len(items) == 2 for items in by_question.values()) > 1 else _FEWEST_ITEMS
    for question, items in by_question.items():
        for item, column in items.items() if len(items) >= fewest else ():
            grid[item][question] = column
    return dict(grid)


def _plain_grid(sample: pl.DataFrame, columns: list[str]) -> Grid:
    """One mark for each item, under its name alone, or in brackets after a question."""
    marks = [c for c in columns if _may_be_item(c) and holds_marks(sample[c])]
    scales = {(as_ratings(sample[column]) > 10).any() for column in marks}
    if len(marks) < max(_FEWEST_ITEMS, len(columns) / 2) or len(scales) > 1:
        return {}
    bracketed = [re.search(r"\[(.+)\]\s*$", column) for column in marks]
    names = [match[1] for match in bracketed if match] if all(bracketed) else marks
    return {name: {"rating": column} for name, column in zip(names, marks, strict=True)}


def _may_be_item(name: str) -> bool:
    summary = column_names.key(name) in ("total", "average", "avg", "mean", "median", "sum")
    return not summary and not column_names.is_familiar(name) and not name.startswith("column_")


def _holds_marks(sample: pl.DataFrame, grid: Grid) -> bool:
    asked = (pair for questions in grid.values() for pair in questions.items())
    marks = (c for question, c in asked if column_names.rating_subject(question) is not None)
    return any(holds_ratings(sample[column], 0.9) for column in marks)


def _fit(grid: Grid) -> tuple[int, int]:
    """More columns, then fewer items: a bad cut leaves a part of the question with the item."""
    return sum(map(len, grid.values())), -len(grid)

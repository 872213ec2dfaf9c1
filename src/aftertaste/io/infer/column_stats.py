"""What one file shows about its scales and its dates, in memory that does not grow with it."""

from collections import Counter
from dataclasses import dataclass, field

import polars as pl

from aftertaste.io.clean.chunk import ParsedChunk
from aftertaste.io.clean.dates import count_orders, count_years

_FEW_ROWS = 1_000
"""Below this, Python counts sooner than Polars starts."""

Tally = Counter[tuple[float, float | None]]
"""How often each rating occurs, with the top that it states."""


@dataclass
class ColumnStats:
    tallies: dict[str, Tally] = field(default_factory=dict)
    first_of_top: dict[tuple[str, float], str] = field(default_factory=dict)
    """Where each column first states each top."""
    orders: Counter[str] = field(default_factory=Counter)
    ambiguous_date: str | None = None
    years: Counter[int] = field(default_factory=Counter)

    def add(self, parsed: ParsedChunk, aspects: list[str]) -> None:
        for name in parsed.columns.keys() & {"rating", *aspects}:
            self._add_ratings(name, parsed)
        if (times := parsed.columns.get("time")) is None:
            return
        day_first = parsed.day_first
        self.years += count_years(times if day_first is None else times.fill_null(day_first))
        if day_first is not None:
            self.orders += count_orders(times, day_first)
            for row in (times != day_first).arg_true()[:1]:
                candidates = f"{day_first[row]:%d %B %Y} or {times[row]:%d %B %Y}"
                self.ambiguous_date = (
                    self.ambiguous_date or f"line {parsed.lines[row]} is either {candidates}"
                )

    def _add_ratings(self, name: str, parsed: ParsedChunk) -> None:
        tally = self.tallies.setdefault(name, Counter())
        # Rounding keeps the tally small where ratings are continuous.
        ratings = parsed.columns[name].round(3).rename("value")
        if name not in parsed.tops and len(ratings) < _FEW_ROWS:
            tally.update((value, None) for value in ratings.to_list() if value is not None)
            return
        if name not in parsed.tops:
            counts = ratings.drop_nulls().value_counts().iter_rows()
            tally.update({(value, None): count for value, count in counts})
            return
        pairs = pl.DataFrame({"value": ratings, "top": parsed.tops[name], "line": parsed.lines})
        groups = pairs.drop_nulls("value").group_by("value", "top").agg(pl.len(), pl.min("line"))
        for value, top, count, line in groups.sort("line").iter_rows():
            tally[value, top] += count
            self.first_of_top.setdefault((name, top), f"{parsed.file}, line {line}")

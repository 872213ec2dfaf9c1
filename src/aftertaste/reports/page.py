"""A report as one HTML page. Jinja escapes every value; only our own SVG is marked as safe."""

import functools
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from aftertaste._core.figures import Cell, Chart, Table
from aftertaste._core.version import __version__
from aftertaste._core.wording import percent, points, shortened
from aftertaste.analysis import Quote
from aftertaste.model.explain import Span
from aftertaste.reports.decimals import spelled
from aftertaste.reports.sections.report_section import RankingTable

_MOST_ROWS = 150
_LONGEST_CELL = 700
_LONGEST_QUOTE = 560
_THIN_BINS_NAMED = 8
_HALF_PAGE = 78
"""Characters."""


def render_page(report: object) -> str:
    """Only the template reads `report`, which is a `Report`."""
    page = _environment().get_template("report.html")
    return page.render(report=report, version=__version__)


@functools.cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("aftertaste.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.tests["chart"] = lambda figure: isinstance(figure, Chart)
    filters = svg, thin_bins, numbers, laid_out, highlighted, axis, sparkline
    environment.filters |= {function.__name__: function for function in (*filters, points, percent)}
    return environment


def svg(chart: Chart) -> str:
    from aftertaste.reports.charts import draw

    return draw(chart) if chart.x and chart.series else ""


def thin_bins(chart: Chart) -> str:
    """The counts behind the hollow marks. A ranking prints all its counts itself."""
    from aftertaste.reports.charts import THIN

    if not chart.counts or chart.kind not in ("bars", "lines"):
        return ""
    pairs = zip(_labels(chart), chart.counts, strict=True)
    thin = [f"{count} at {shortened(label, 24)}" for label, count in pairs if 0 < count < THIN]
    named = ": " + ", ".join(thin) if len(thin) <= _THIN_BINS_NAMED else "; Numbers has the counts"
    return f"Hollow marks rest on fewer than {THIN} reviews{named}." if thin else ""


def numbers(chart: Chart) -> Table:
    """The chart's values, for screen readers and for copying."""
    if chart.kind == "heatmap":
        by_series: list[list[Cell]] = [[series.name, *series.values] for series in chart.series]
        return Table(chart.title, [chart.y_label, *_labels(chart)], by_series)
    columns: list[tuple[str, Any]] = [(chart.x_label, _labels(chart))]
    for series in chart.series:
        columns.append((series.name or chart.y_label, series.values))
        columns += [("From", series.lows), ("To", series.highs)] if series.lows else []
    columns += [("Reviews", chart.counts)] if chart.counts else []
    names, values = zip(*columns, strict=True)
    return Table(chart.title, list(names), [list(row) for row in zip(*values, strict=True)])


def _labels(chart: Chart) -> list[str]:
    return [x if isinstance(x, str) else f"{x:.4g}" if x % 1 else f"{x:.0f}" for x in chart.x]


@dataclass(frozen=True)
class TableLayout:
    rows: list[tuple[str, ...]]
    kinds: list[str]
    """For each column, "number", "prose" or "name"."""
    wide: bool
    omitted: int


def laid_out(table: Table) -> TableLayout:
    values = list(zip(*table.rows[:_MOST_ROWS], strict=True))
    columns = [
        [shortened(cell, _LONGEST_CELL) for cell in cells]
        for cells in spelled(table.columns[: len(values)], values)
    ]
    lengths = [max(map(len, cells)) for cells in columns]
    kinds = [
        "number"
        if all(re.fullmatch(r"[-+−]?\d[-+\d.,%–x to]*|", cell) for cell in cells)
        else ("prose" if length > 40 else "name")
        for cells, length in zip(columns, lengths, strict=True)
    ]
    wide = sum(max(length, 6) + 2 for length in lengths) > _HALF_PAGE
    rows = list(zip(*columns, strict=True))
    return TableLayout(
        rows, kinds or ["name"] * len(table.columns), wide, len(table.rows) - len(rows)
    )


def highlighted(quote: Quote) -> list[tuple[str, str, float]]:
    """The text in pieces, each with its class (or none) and its contribution."""
    text, words = quote.text, _excerpt(quote.words)
    start = words[0].start if words[:1] != quote.words[:1] else 0
    end = words[-1].end if words[-1:] != quote.words[-1:] else len(text)
    strongest = max((abs(word.contribution) for word in words), default=0)
    pieces, done = [("… " if start else "", "", 0.0)], start
    for word in words:
        if abs(word.contribution) > strongest / 3 and word.start >= done:
            side = "lift" if word.contribution > 0 else "sink"
            strong = " strong" if abs(word.contribution) > strongest * 0.6 else ""
            pieces += [
                (text[done : word.start], "", 0.0),
                (word.text, side + strong, word.contribution),
            ]
            done = word.end
    return [*pieces, (text[done:end] + " …" * (end < len(text)), "", 0.0)]


def _excerpt(words: list[Span]) -> list[Span]:
    """The stretch of a long review whose words weigh most. Verdicts often come last."""
    if not words:
        return words
    ends = np.array([word.end for word in words])
    stops = np.searchsorted(ends, [word.start + _LONGEST_QUOTE for word in words], side="right")
    weights = np.cumsum([0, *(word.contribution**2 for word in words)])
    first = int(np.argmax(weights[stops] - weights[:-1]))
    return words[first : max(stops[first], first + 1)]


@dataclass(frozen=True)
class Axis:
    low: float
    high: float

    def at(self, value: float) -> str:
        return f"{100 * (value - self.low) / ((self.high - self.low) or 1):.1f}%"


def axis(ranking: RankingTable) -> Axis:
    ends = [ranking.mean, *(end for row in ranking.rows for end in (row.low, row.high))]
    return Axis(min(ends), max(ends))


def sparkline(shares: list[float]) -> str:
    """The points of a line in a box of 100 by 24, whose floor is zero."""
    top, last = max(shares) or 1, len(shares) - 1
    return " ".join(f"{100 * x / last:.1f},{23 - 22 * y / top:.1f}" for x, y in enumerate(shares))

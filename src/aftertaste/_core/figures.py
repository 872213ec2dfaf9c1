"""Tables and charts as plain data, which the terminal and reports both show."""

from dataclasses import dataclass, field
from typing import Literal

Cell = str | int | float | None


@dataclass(frozen=True)
class Table:
    title: str
    columns: list[str]
    rows: list[list[Cell]]
    note: str = ""


@dataclass(frozen=True)
class Series:
    name: str
    values: list[float | None]
    """One for each of the chart's `x`."""
    lows: list[float | None] | None = None
    highs: list[float | None] | None = None


@dataclass(frozen=True)
class Chart:
    """`bars` stand on a short axis; `ranking` lays them flat beside long labels.

    A `heatmap` has a row for each series and a column for each `x`.
    """

    kind: Literal["bars", "ranking", "lines", "heatmap"]
    title: str
    """States the finding."""
    x_label: str
    y_label: str
    x: list[str] | list[float]
    series: list[Series]
    counts: list[int] | None = None
    """The reviews behind each `x`, so that thin bins can be marked."""
    note: str = ""


@dataclass(frozen=True)
class Section:
    name: str
    """A short key, such as "seasons"."""
    title: str
    finding: str
    """One or two plain sentences."""
    figures: list[Table | Chart] = field(default_factory=list)
    source: str = ""
    """The paper's figure or table that this repeats, if any."""


@dataclass(frozen=True)
class Skipped:
    name: str
    title: str
    reason: str

"""Sections that hold more than tables and charts."""

from dataclasses import dataclass, field

from aftertaste._core.figures import Section
from aftertaste.analysis.results import Quote


@dataclass(frozen=True)
class RankingRow:
    """One row of a standings table."""

    group: str
    name: str
    reviews: int
    mean: float
    standing: float
    low: float
    high: float
    lifts: str | None = None
    sinks: str | None = None


@dataclass(frozen=True)
class RankingTable:
    title: str
    places: list[RankingRow]
    omitted: int
    """The groups left out of the middle of `places`."""
    mean: float
    """Of all ratings."""
    note: str


@dataclass(frozen=True)
class ReportSection(Section):
    league: RankingTable | None = None
    quotes: list[Quote] = field(default_factory=list)
    note: str = ""

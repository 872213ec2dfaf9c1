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
    rows: list[RankingRow] = field(metadata={"json": "places"})
    omitted: int
    """The groups left out of the middle of `rows`."""
    mean: float
    """Of all ratings."""
    note: str


@dataclass(frozen=True)
class ReportSection(Section):
    ranking: RankingTable | None = field(default=None, metadata={"json": "league"})
    quotes: list[Quote] = field(default_factory=list)
    note: str = ""

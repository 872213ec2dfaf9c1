"""Sections that hold more than tables and charts."""

from dataclasses import dataclass, field

from aftertaste._core.figures import Section
from aftertaste.analysis.findings import Quote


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
    praised: str | None = None
    criticised: str | None = None
    lifts: str | None = None
    sinks: str | None = None


@dataclass(frozen=True)
class RankingTable:
    title: str
    rows: list[RankingRow] = field(metadata={"json": "places"})
    omitted: int
    omitted_at: int
    """Where in `rows` the groups that are left out would go."""
    mean: float
    """Of all ratings."""
    note: str


@dataclass(frozen=True)
class Passage:
    text: str
    row: int
    rating: float | None


@dataclass(frozen=True)
class ThemeRow:
    name: str
    words: str
    reviews: int
    share: float
    praise: int
    complaints: int
    cost: float | None
    low: float | None
    high: float | None
    cost_in_words: tuple[str, str] | None
    """The cost, and its interval."""
    trend: str | None
    trend_in_words: str
    history: list[float]
    """The share of reviews that complain, from the earliest to the latest."""
    complaining: list[Passage]
    praising: list[Passage]


@dataclass(frozen=True)
class ReportSection(Section):
    ranking: RankingTable | None = field(default=None, metadata={"json": "league"})
    quotes: list[Quote] = field(default_factory=list)
    themes: list[ThemeRow] = field(default_factory=list)
    note: str = ""

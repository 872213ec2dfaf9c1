"""Sections that hold more than tables and charts."""

from dataclasses import dataclass, field

from aftertaste.analysis.results import Quote
from aftertaste.figures import Section


@dataclass(frozen=True)
class Place:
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
class League:
    title: str
    places: list[Place]
    omitted: int
    """The groups left out of the middle of `places`."""
    mean: float
    """Of all ratings."""
    note: str


@dataclass(frozen=True)
class Exhibit(Section):
    league: League | None = None
    quotes: list[Quote] = field(default_factory=list)
    note: str = ""

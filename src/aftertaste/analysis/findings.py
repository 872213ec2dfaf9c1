"""The parts of what `insights` finds."""

import math
from dataclasses import dataclass, field

import polars as pl

from aftertaste.data.scale import Scale
from aftertaste.model.explain import Span


@dataclass(frozen=True)
class Profile:
    source: str
    """The file's name, without its folder."""
    rows: int
    """Rated reviews, each counted once; all reviews, where none is rated."""
    counts: dict[str, int]
    """Those that apply of texts, users, items, makers, styles and unrated reviews."""
    scale: Scale | None
    mean: float | None
    deviation: float | None
    ratings: dict[str, int]
    """Reviews with each rating or, where there are very many ratings, in each band."""
    commonest: dict[str, int]
    """The most common rating, or those that tie for it, with their reviews."""
    periods: dict[str, int]
    """Reviews in each year, or in each month of a short file."""
    notes: list[str]
    """What the reader guessed or left out."""
    where: dict[str, list[str]]
    """The conditions that the reviews were chosen by."""
    sampled_from: int | None = None
    """Where a memory budget allowed only a random sample, the reviews that it was drawn from."""

    @property
    def sample_share(self) -> float:
        """The share of the reviews that was analysed."""
        analysed = self.rows + self.counts.get("unrated", 0)
        return analysed / (self.sampled_from or analysed)


@dataclass(frozen=True)
class Side:
    """One side of a comparison."""

    label: str
    reviews: int
    mean: float | None


@dataclass(frozen=True)
class Stretch:
    """A run of ordered groups, such as "2.0 to 2.4"."""

    label: str
    reviews: int
    mean: float
    first: str
    last: str


@dataclass(frozen=True)
class Contrast:
    """Two clearly different stretches of a series."""

    before: Stretch
    after: Stretch

    @property
    def weight(self) -> float:
        """The difference, in proportion to its standard error."""
        error = math.sqrt(1 / self.before.reviews + 1 / self.after.reviews)
        return abs(self.after.mean - self.before.mean) / error


@dataclass(frozen=True, eq=False)
class Standings:
    by: str
    corrected_for: str | None
    """"user" for harsh and generous reviewers; "item" where users themselves are compared."""
    ordered: bool
    """The groups have an order of their own, as months do, and the table follows it."""
    table: pl.DataFrame = field(repr=False)
    """group, name, reviews, mean, standing, low, high, praised, criticised, lifts, sinks.

    The best first. Without ratings, the largest first, and only the columns that need none.
    """
    missing: int = 0
    """Reviews that are in no group."""
    overlapping: bool = False
    """A review can be in several groups, as with a list of genres."""
    calendar: list[str] = field(default_factory=list, repr=False)
    """For periods, every one from the first to the last, with or without reviews."""
    shifts: list[Contrast] = field(default_factory=list)
    """Where the mean rating of a series of periods or versions steps up or down."""
    drift: Contrast | None = None
    """The first and last thirds of ordered groups, if they differ clearly."""
    phrases: pl.DataFrame | None = field(default=None, repr=False)
    """group, phrase, effect, reviews, share, share_elsewhere; a group's most telling first."""
    themes: pl.DataFrame | None = field(default=None, repr=False)
    """group, theme, reviews, share, praise, complaints, excess."""
    items: dict[str, "Standings"] = field(default_factory=dict, repr=False)
    """For versions of several items, each item's own; those with the most reviews first."""


@dataclass(frozen=True, eq=False)
class GroupComparison:
    """How B differs from A. `gap` is B's mean rating less A's, and `parts` add up to it."""

    by: str
    a: Side
    b: Side
    ordered: bool
    """The groups have an order, so B may be said to follow A."""
    item: str | None
    """Set where only one item's reviews were compared."""
    themes: pl.DataFrame = field(repr=False)
    """theme, effect, low, high, clear, moved, side, the shares, row, quote, counted_under."""
    parts: pl.DataFrame = field(repr=False)
    """part, kind, effect, low, high, clear, mean_a, mean_b."""
    gap: float | None = None
    low: float | None = None
    high: float | None = None
    clear: bool = False
    enough: bool = True
    """False where a side has too few reviews to judge by."""


@dataclass(frozen=True, eq=False)
class Driver:
    name: str
    kind: str
    """"sub-rating", "number" or "label"."""
    reviews: int
    explained: float
    """The share of the ratings' variance that it explains alone, adjusted for its groups."""
    clear: bool
    table: pl.DataFrame = field(repr=False)
    """group, reviews, mean, low, high: for each value, or each band of values."""


@dataclass(frozen=True)
class Quote:
    """A review, with what its words add to the rating that its text suggests."""

    text: str
    words: list[Span]
    rating: float
    prediction: float
    about: str
    """The item and the date, where they are known."""

"""What `insights` found."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from aftertaste._core.figures import Skipped
from aftertaste._core.files import PathLike
from aftertaste.data.scale import Scale
from aftertaste.errors import OutputError
from aftertaste.io import output_format, write_table
from aftertaste.model.explain import Span


@dataclass(frozen=True)
class Profile:
    source: str
    """The file's name, without its folder."""
    rows: int
    """Rated reviews, each counted once."""
    counts: dict[str, int]
    """Those that apply of texts, users, items, makers and styles."""
    scale: Scale
    mean: float
    deviation: float
    ratings: dict[str, int]
    """Reviews in each rating class."""
    periods: dict[str, int]
    """Reviews in each year, or in each month of a short file."""
    notes: list[str]
    """What the reader guessed or left out."""


@dataclass(frozen=True, eq=False)
class Standings:
    by: str
    corrected_for: str | None
    """"user" for harsh and generous reviewers; "item" where users themselves are compared."""
    ordered: bool
    """The groups have an order of their own, as months do, and the table follows it."""
    table: pl.DataFrame = field(repr=False)
    """group, name, reviews, mean, standing, low, high, lifts, sinks; the best first."""
    phrases: pl.DataFrame | None = field(default=None, repr=False)
    """group, phrase, effect, reviews, share, share_elsewhere; a group's most telling first."""


@dataclass(frozen=True)
class Quote:
    """A review, with what its words add to the rating that its text suggests."""

    text: str
    words: list[Span]
    rating: float
    prediction: float
    about: str
    """The item and the date, where they are known."""


@dataclass(frozen=True, eq=False)
class Insights:
    """What `insights` found. Whatever rests on text is None or empty where text cannot be used.

    Attributes
    ----------
    profile
        Counts, the scale and the distribution of the ratings.
    standings
        The table of groups for each column that was grouped by.
    skipped
        What was left out, and why.
    synthetic
        Whether the reviews are generated.
    words
        phrase, effect, reviews, mean_rating; from the most lifting to the most sinking.
    contradictions
        row, any user, item and time, rating, prediction, strength, text; the strongest first.
    text_r2
        The share of the ratings' variance that text explains, on reviews not learned from.
    examples
        A high, a middling and a low review.
    contradicting
        The starkest few of `contradictions`, in each direction.

    Examples
    --------
    >>> import aftertaste as at
    >>> list(at.insights(at.generate(300), by="style").tables())
    ['standings-style', 'phrases-style', 'words', 'contradictions']
    """

    profile: Profile
    standings: dict[str, Standings]
    skipped: list[Skipped]
    synthetic: bool
    words: pl.DataFrame | None = field(default=None, repr=False)
    contradictions: pl.DataFrame | None = field(default=None, repr=False)
    text_r2: float | None = None
    examples: list[Quote] = field(default_factory=list, repr=False)
    contradicting: list[Quote] = field(default_factory=list, repr=False)

    def tables(self) -> dict[str, pl.DataFrame]:
        """Every table in full, under a name that is safe for a file."""
        tables: dict[str, pl.DataFrame | None] = {}
        for by, standings in self.standings.items():
            name = re.sub(r"\W+", "-", by.lower())[:60].strip("-") or "column"
            while f"standings-{name}" in tables:
                name += "-again"
            tables[f"standings-{name}"] = standings.table
            tables[f"phrases-{name}"] = standings.phrases
        tables |= {"words": self.words, "contradictions": self.contradictions}
        label = {"synthetic": True} if self.synthetic else {}
        return {name: t.with_columns(**label) for name, t in tables.items() if t is not None}

    def export(self, folder: PathLike, format: str = "csv") -> list[Path]:
        """Write each of `tables` to a file.

        Parameters
        ----------
        folder
            Made if need be.
        format
            "csv", "tsv", "xlsx", "parquet", "json" or "jsonl".

        Returns
        -------
        list of Path
            The files that were written.
        """
        ending = output_format(None, format)
        try:
            Path(folder).mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise OutputError(f"Could not make the folder {folder}: {error.strerror}.") from error
        written = {Path(folder, f"{name}.{ending}"): t for name, t in self.tables().items()}
        for path, table in written.items():
            write_table(table, path)
        return list(written)

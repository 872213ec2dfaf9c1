"""What `insights` found."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import astuple, dataclass, field
from functools import cached_property
from pathlib import Path

import polars as pl

from aftertaste._core.figures import Skipped
from aftertaste._core.files import PathLike
from aftertaste._core.wording import quoted
from aftertaste.analysis.findings import Driver, GroupComparison, Profile, Quote, Standings
from aftertaste.analysis.passages import with_passages
from aftertaste.errors import OptionError, OutputError
from aftertaste.io import output_format, write_table

_SHEET_ROWS = 1_000_000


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
    themes
        theme, reviews, share, praise, complaints, cost, low, high, clear, words and any trend;
        what to fix first comes first.
    mentions
        row, start, end, theme, polarity. `passages` gives their text.
    quotes
        theme, polarity, row, rating, text: typical passages on each side.
    trends
        theme, period, all_reviews, praise, complaints.
    comparisons
        The one that was asked for or else, if any, the latest versions or the largest shift.
    drivers
        How sub-ratings, price, strength and features go with the rating.
    suspicious
        row, case, kind, reason, any user, item and time, rating, text.
    cautions
        What a reader must know before trusting the figures.
    words
        phrase, effect, reviews, mean_rating, clear, example; the most lifting first.
    contradictions
        row, any user, item and time, rating, prediction, strength, text; the strongest first.
    text_r2
        The share of the ratings' variance that text explains, on reviews not learned from.
    examples
        A high, a middling and a low review.
    contradicting
        The starkest few of `contradictions`, in each direction.
    texts
        The texts that `mentions` point into, by row, with contact details masked.

    Examples
    --------
    >>> import aftertaste as at
    >>> at.insights(at.generate(300), by="style").themes.columns[:8]
    ['theme', 'reviews', 'share', 'praise', 'complaints', 'cost', 'low', 'high']
    """

    profile: Profile
    standings: dict[str, Standings]
    skipped: list[Skipped]
    synthetic: bool
    themes: pl.DataFrame | None = field(default=None, repr=False)
    mentions: pl.DataFrame | None = field(default=None, repr=False, metadata={"json": False})
    quotes: pl.DataFrame | None = field(default=None, repr=False)
    trends: pl.DataFrame | None = field(default=None, repr=False)
    comparisons: list[GroupComparison] = field(default_factory=list, repr=False)
    drivers: list[Driver] = field(default_factory=list, repr=False)
    suspicious: pl.DataFrame | None = field(default=None, repr=False)
    cautions: list[str] = field(default_factory=list, repr=False)
    words: pl.DataFrame | None = field(default=None, repr=False)
    contradictions: pl.DataFrame | None = field(default=None, repr=False)
    text_r2: float | None = None
    examples: list[Quote] = field(default_factory=list, repr=False)
    contradicting: list[Quote] = field(default_factory=list, repr=False)
    texts: pl.Series | None = field(default=None, repr=False, metadata={"json": False})

    def passages(self, theme: str | None = None, polarity: int | None = None) -> pl.DataFrame:
        """Give the rows of `mentions` behind a number, each with its text.

        Parameters
        ----------
        theme
            By default, every theme.
        polarity
            -1 for complaints, 1 for praise and 0 for the rest. By default, all.

        Returns
        -------
        polars.DataFrame
        """
        if self.themes is None or self.mentions is None or self.texts is None:
            raise OptionError("No themes were found. `skipped` says why.")
        if theme is not None and theme not in (names := self.themes["theme"].to_list()):
            raise OptionError(f"There is no theme {theme!r}. There are: {quoted(names)}.")
        wanted = {"theme": theme, "polarity": polarity}
        conditions = (pl.col(name) == value for name, value in wanted.items() if value is not None)
        return with_passages(self.mentions.filter(True, *conditions), self.texts)

    def tables(self) -> dict[str, pl.DataFrame]:
        """Every table in full, under a name that is safe for a file."""
        return dict(self._tables)

    @cached_property
    def _tables(self) -> dict[str, pl.DataFrame]:
        tables = {"themes": self.themes, "quotes": self.quotes, "trends": self.trends}
        tables["mentions"] = None if self.mentions is None else self.passages()
        tables["changes"] = _stacked((each.themes, _sides(each)) for each in self.comparisons)
        tables["gaps"] = _stacked((each.parts, _sides(each)) for each in self.comparisons)
        for by, standings in self.standings.items():
            name = re.sub(r"\W+", "-", by.lower())[:60].strip("-") or "column"
            while f"standings-{name}" in tables:
                name += "-again"
            tables[f"standings-{name}"] = standings.table
            each_item = ((own.table, {"item": item}) for item, own in standings.items.items())
            tables[f"item-standings-{name}"] = _stacked(each_item)
            tables[f"themes-{name}"] = standings.themes
            tables[f"phrases-{name}"] = standings.phrases
        tables["shifts"] = _shifts(self.standings.values())
        tables["drivers"] = _stacked(
            (each.table, {"driver": each.name, "explained": each.explained, "clear": each.clear})
            for each in self.drivers
        )
        tables |= {"suspicious": self.suspicious, "words": self.words}
        tables["contradictions"] = self.contradictions
        label: dict[str, float] = {"synthetic": True} if self.synthetic else {}
        label |= {"sample": self.profile.sample_share} if self.profile.sampled_from else {}
        return {name: t.with_columns(**label) for name, t in tables.items() if t is not None}

    def export_paths(self, folder: PathLike, format: str = "csv") -> list[Path]:
        """Name the files that `export` would write. A table too long for a sheet gets .csv.

        Parameters
        ----------
        folder, format
            As for `export`.

        Returns
        -------
        list of Path
        """
        return [
            Path(folder, f"{name}.{'csv' if format == 'xlsx' and len(t) > _SHEET_ROWS else format}")
            for name, t in self._tables.items()
        ]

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
        paths = self.export_paths(folder, ending)
        for path, table in zip(paths, self.tables().values(), strict=True):
            write_table(table, path)
        return paths


def _stacked(parts: Iterable[tuple[pl.DataFrame, Mapping[str, object]]]) -> pl.DataFrame | None:
    """Tables one under another, each with the constant columns that tell it apart."""
    tables = [t.with_columns(**{k: pl.lit(v) for k, v in labels.items()}) for t, labels in parts]
    return pl.concat(tables, how="diagonal_relaxed") if tables else None


def _sides(comparison: GroupComparison) -> dict[str, str]:
    item = {"item": comparison.item} if comparison.item else {}
    return {"by": comparison.by, "a": comparison.a.label, "b": comparison.b.label, **item}


def _shifts(standings: Iterable[Standings]) -> pl.DataFrame | None:
    rows = [
        (each.by, item, shift.after.first, *astuple(shift.before)[:3], *astuple(shift.after)[:3])
        for each in standings
        for item, series in [(None, each), *each.items.items()]
        for shift in series.shifts
    ]
    kinds = {"": pl.String, "_reviews": pl.Int64, "_mean": pl.Float64}
    sides = {side + name: kind for side in ("before", "after") for name, kind in kinds.items()}
    schema = {**dict.fromkeys(("by", "item", "at"), pl.String), **sides}
    return pl.DataFrame(rows, schema, orient="row") if rows else None

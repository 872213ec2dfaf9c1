"""Checks on the assembled table: reviews that repeat, and a scale that changes partway."""

import numpy as np
import polars as pl

from aftertaste._core.arrays import Ints
from aftertaste._core.caller import option
from aftertaste.data.scale import Scale
from aftertaste.io.clean.chunk import ParsedChunk
from aftertaste.io.formats.raw import null_strings
from aftertaste.io.infer.rating_scale import find_break, smaller_top

_DISTINCTIVE_BYTES = 100


def repeat_keys(parsed: ParsedChunk, aspects: list[str]) -> pl.DataFrame:
    """What `find_repeats` needs of each row, but for the time and rating, which may yet change."""
    columns, blank = parsed.columns, null_strings(len(parsed.lines))
    frame = pl.DataFrame({name: columns.get(name, blank) for name in ("user", "item", "text")})
    compared = frame.hstack([columns[a].alias(f"{n}") for n, a in enumerate(sorted(aspects))])
    return frame.select(
        pl.all().is_not_null(),
        long=pl.col("text").str.len_bytes().fill_null(0) >= _DISTINCTIVE_BYTES,
        hash=compared.hash_rows(),
    )


def find_repeats(table: pl.DataFrame, keys: pl.DataFrame, files: Ints) -> pl.Series:
    """The numbers of the rows that are an earlier review again.

    Two strangers can both write "Good" and give five stars, so equal rows are one review only if
    enough is known about them. Less is needed across files, since exports do overlap.
    """
    settled = [table[name] for name in ("time", "rating") if name in table]
    hashes = pl.DataFrame([keys["hash"], *settled]).hash_rows()
    ordered = np.sort(hashes.to_numpy())
    shared = pl.Series(np.unique(ordered[1:][ordered[1:] == ordered[:-1]]))
    rows = hashes.is_in(shared.implode()).arg_true()
    if rows.is_empty():
        return rows
    user, item, text, long, file = map(pl.col, ("user", "item", "text", "long", "file"))
    time = pl.lit(table["time"].gather(rows).is_not_null() if "time" in table else False)
    certain = (user & item & (time | text)) | ((user | time) & long)
    likely = long | (user & (item | time | text)) | (time & text)
    overlap = file != file.first().over("key")
    again = ~pl.col("key").is_first_distinct() & (certain | (overlap & likely))
    equal = keys[rows].with_columns(key=hashes.gather(rows), file=pl.Series(files).gather(rows))
    return rows.filter(equal.select(again).to_series())


def find_relisted(table: pl.DataFrame, files: Ints) -> pl.Series:
    """The numbers of the rows whose item an earlier file has already rated."""
    file = pl.col("file")
    rows = table.select("item", "rating", file=pl.Series(files))
    first = file.filter(pl.col("rating").is_not_null()).min().over("item")
    return rows.select((file > first).arg_true()).to_series()


def scale_break(
    table: pl.DataFrame, scale: Scale, files: Ints, lines: Ints, names: list[str]
) -> str | None:
    """A message that says where the rating's scale changes, if it does."""
    if scale.high < 10 or scale.low > 1 or not scale.guessed:
        return None
    ratings = table["rating"].cast(pl.Float32).to_numpy()
    rated = ~np.isnan(ratings)
    if len(names) > 1:
        highest = np.full(len(names), -np.inf, np.float32)
        np.fmax.at(highest, files, ratings)
        for file in np.flatnonzero(highest <= scale.high / 2)[:20]:
            inside = files == file
            if top := smaller_top(ratings[rated & inside], ratings[rated & ~inside], scale):
                return (
                    f"The rating scale changes between files: it ends at {top:g} in {names[file]}, "
                    f"but at {scale.high:g} in {names[highest.argmax()]}. {_remedy()}"
                )
    if "time" in table:
        dated = rated & table["time"].is_not_null().to_numpy()
        days = table["time"].dt.date().to_physical().fill_null(0).to_numpy()[dated]
        if found := find_break(ratings[dated], days, scale):
            return _changes(found, str(np.datetime64(found[0], "D")))
    ratings, rows = ratings[rated], np.arange(len(rated), dtype=np.uint32)[rated]
    unsorted = (ratings[1:] > ratings[:-1]).any() and (ratings[1:] < ratings[:-1]).any()
    # Sites list reviews by helpfulness, which puts short runs of low ratings at either end.
    if unsorted and (found := find_break(ratings, rows, scale, least=50)):
        return _changes(found, f"line {lines[found[0]]} of {names[files[found[0]]]}")
    return None


def _changes(found: tuple[int, float, float], place: str) -> str:
    _, before, after = found
    return (
        f"The rating scale changes: it ends at {before:g} until about {place}, "
        f"and at {after:g} after. {_remedy()}"
    )


def _remedy() -> str:
    return (
        "Put the ratings on one scale, or train on one part. "
        f"If it is one scale, give {option('scale')}."
    )

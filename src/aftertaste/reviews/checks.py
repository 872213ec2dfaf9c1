"""Checks on the assembled table: reviews that repeat, and a scale that changes partway."""

import numpy as np
import polars as pl

from aftertaste.arrays import Ints
from aftertaste.reviews.guess_scale import find_break, smaller_top
from aftertaste.reviews.scale import Scale

_DISTINCTIVE_BYTES = 100
_REMEDY = "Put the ratings on one scale, or train on one part. If it is one scale, give --scale."


def text_marks(text: pl.Series) -> pl.DataFrame:
    """What `find_repeats` needs to know of each text."""
    return pl.DataFrame({"hash": text.hash(), "bytes": text.str.len_bytes().fill_null(0)})


def find_repeats(
    table: pl.DataFrame, aspects: list[str], marks: pl.DataFrame | None, files: Ints
) -> pl.Series | None:
    """True for each row that is an earlier review again; None if no row is.

    Two strangers can both write "Good" and give five stars, so equal rows are one review only if
    enough is known about them. Less is needed across files, since exports do overlap.
    """
    compared = [name for name in ("user", "item", "time", "rating", *aspects) if name in table]
    if not {"user", "time"} & set(compared) and marks is None:
        return None
    keys = pl.DataFrame(
        [*table.select(compared), *([] if marks is None else [marks["hash"].rename("\0")])]
    )
    fingerprints = keys.hash_rows()
    if fingerprints.n_unique() == len(fingerprints):
        return None

    def has(name: str) -> pl.Expr:
        return pl.col(name).is_not_null() if name in table else pl.lit(False)

    size = pl.lit(0 if marks is None else marks["bytes"])
    user, item, time, text, long = (
        has("user"),
        has("item"),
        has("time"),
        size > 0,
        size >= _DISTINCTIVE_BYTES,
    )
    file = pl.col("\0file")
    overlap = file != file.first().over("\0key")
    certain = (user & item & (time | text)) | ((user | time) & long)
    likely = long | (user & (item | time | text)) | (time & text)
    rows = keys.with_columns(fingerprints.alias("\0key"), pl.Series("\0file", files))
    again = ~pl.col("\0key").is_first_distinct() & (certain | (overlap & likely))
    repeats = rows.select(again).to_series()
    return repeats if repeats.any() else None


def find_relisted(table: pl.DataFrame, files: Ints) -> pl.Series:
    """True for each row whose item an earlier file has already rated."""
    file = pl.col("file")
    rows = table.select("item", "rating", file=pl.Series(files))
    first = file.filter(pl.col("rating").is_not_null()).min().over("item")
    return rows.select((file > first).fill_null(False)).to_series()


def scale_break(
    table: pl.DataFrame, scale: Scale, files: Ints, lines: Ints, names: list[str]
) -> str | None:
    """A message that says where the rating's scale changes, if it does."""
    if scale.high < 10 or scale.low > 1 or not scale.guessed:
        return None
    times = table.select("time").get_columns() if "time" in table else []
    rated = pl.DataFrame(
        [table["rating"], *times, pl.Series("file", files), pl.Series("line", lines)]
    )
    rated = rated.drop_nulls("rating")
    ratings = rated["rating"].to_numpy()
    if len(names) > 1:
        highest = rated.group_by("file").agg(pl.max("rating")).sort("rating", "file")
        for file in highest.filter(pl.col("rating") <= scale.high / 2)["file"][-20:]:
            inside = rated["file"].to_numpy() == file
            if top := smaller_top(ratings[inside], ratings[~inside], scale):
                return (
                    f"The rating scale changes between files: it ends at {top:g} in {names[file]}, "
                    f"but at {scale.high:g} in {names[highest['file'][-1]]}. {_REMEDY}"
                )
    if times:
        dated = rated.select("time", "rating").drop_nulls().sort("time")
        if found := find_break(dated["rating"].to_numpy(), scale):
            return _changes(found, f"{dated['time'][found[0]]:%Y-%m-%d}")
    steps = np.diff(ratings)
    if (steps > 0).any() and (steps < 0).any() and (found := find_break(ratings, scale)):
        row = rated.row(found[0], named=True)
        return _changes(found, f"line {row['line']} of {names[row['file']]}")
    return None


def _changes(found: tuple[int, float, float], place: str) -> str:
    _, before, after = found
    return (
        f"The rating scale changes: it ends at {before:g} until about {place}, "
        f"and at {after:g} after. {_REMEDY}"
    )

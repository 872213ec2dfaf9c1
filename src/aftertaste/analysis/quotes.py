"""Single reviews worth reading: those that contradict their rating, and a few typical ones."""

import numpy as np
import polars as pl

from aftertaste.analysis.phrase_model import PhraseModel
from aftertaste.analysis.results import Quote

_SHOWN = ("user", "item", "item_name", "time")
_LEAST_GAP = 2.0
"""In typical errors of the text model."""
_LONGEST_QUOTE = 20_000
_READABLE = 120, 520


def contradictions(scored: pl.DataFrame, mean: float) -> pl.DataFrame:
    """The reviews whose text lies on one side of the mean and whose rating lies far on the other.

    `strength` is the geometric mean of the two distances from the mean. A terse text predicts the
    mean, so it cannot rank high however extreme its rating.
    """
    rating, prediction = pl.col("rating"), pl.col("prediction")
    gap, opposed = (rating - prediction).abs(), (rating - mean) * (mean - prediction)
    return (
        scored.filter((opposed > 0) & (gap > _LEAST_GAP * gap.pow(2).mean().sqrt()))
        .select(
            "row",
            *(name for name in _SHOWN if name in scored.columns),
            rating,
            prediction,
            opposed.sqrt().alias("strength"),
            "text",
        )
        .sort("strength", "row", descending=[True, False])
    )


def starkest(found: pl.DataFrame, most: int = 6) -> pl.DataFrame:
    """As many that rate lower than they read as higher, where there are enough of both."""
    rank = pl.int_range(pl.len()).over(pl.col("rating") > pl.col("prediction"))
    chosen = found.sort(rank, maintain_order=True).head(most)
    return chosen.sort(pl.col("rating") > pl.col("prediction"), maintain_order=True)


def typical(scored: pl.DataFrame) -> pl.DataFrame:
    """Reviews of a readable length near the top, the middle and the bottom of the scale."""
    readable = scored.filter(pl.col("text").str.len_bytes().is_between(*_READABLE))
    pool = readable if readable.height >= 20 else scored
    ratings, predictions = pool["rating"].to_numpy(), pool["prediction"].to_numpy()
    levels = np.quantile(ratings, [0.97, 0.4, 0.02])
    nearest = [int(np.argmin(abs(ratings - level) + abs(predictions - level))) for level in levels]
    return pool[list(dict.fromkeys(nearest))]


def quotes(rows: pl.DataFrame, phrase_model: PhraseModel) -> list[Quote]:
    found = []
    for row in rows.iter_rows(named=True):
        text, day = row["text"][:_LONGEST_QUOTE], row.get("time")
        facts = row.get("item_name") or row.get("item"), day and day.date().isoformat()
        about = " · ".join(filter(None, facts))
        found.append(
            Quote(text, phrase_model.highlight(text), row["rating"], row["prediction"], about)
        )
    return found

"""Single reviews worth reading: those that contradict their rating, and a few typical ones."""

import numpy as np
import polars as pl

from aftertaste.analysis.findings import Quote
from aftertaste.analysis.phrase_model import PhraseModel
from aftertaste.data.scale import Scale

CONTEXT = ("user", "item", "item_name", "time")
_LEAST_GAP = 2.5
"""In typical errors of the text model."""
_OUTER_SCALE, _OUTER_TEXTS = 0.3, 0.3
"""The share of the scale, and of the texts, that counts as plainly bad or plainly good."""
_LEAST_TONE = 0.6
_LONGEST_QUOTE = 20_000
_READABLE = 120, 520


def contradictions(scored: pl.DataFrame, mean: float, scale: Scale) -> pl.DataFrame:
    """The reviews whose rating is at one end of the scale, and whose text plainly takes the other.

    The ridge alone misreads too many, so `tone`, the balance of the review's praise and
    complaints from -1 to 1, has to agree with it. `strength` is the geometric mean of the
    rating's and the prediction's distances from the mean.
    """
    rating, prediction, tone = pl.col("rating"), pl.col("prediction"), pl.col("tone")
    gap, opposed = (rating - prediction).abs(), (rating - mean) * (mean - prediction)
    place = (rating - scale.low) / (scale.high - scale.low)
    warm = (prediction >= prediction.quantile(1 - _OUTER_TEXTS)) & (place <= _OUTER_SCALE)
    cold = (prediction <= prediction.quantile(_OUTER_TEXTS)) & (place >= 1 - _OUTER_SCALE / 2)
    cold &= prediction < (scale.low + scale.high) / 2
    agreed = (tone * (prediction - rating).sign() >= _LEAST_TONE).fill_null(True)
    far = (opposed > 0) & (gap > _LEAST_GAP * gap.pow(2).mean().sqrt())
    return (
        scored.filter(warm | cold, agreed, far)
        .select(
            "position",
            "row",
            *(name for name in CONTEXT if name in scored.columns),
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
            Quote(
                text,
                phrase_model.highlight(text, row["position"]),
                row["rating"],
                row["prediction"],
                about,
            )
        )
    return found

"""Remarks on delivery, packaging and price, which move the rating. One complaint multiplies."""

from typing import NamedTuple

import numpy as np
import polars as pl

from aftertaste.data.scale import Scale

CHANGE_YEAR = 2020
_PRAISE_SHARE, _PRAISE_WORTH = 0.08, 0.25


class PlantedTheme(NamedTuple):
    shares: tuple[float, float]
    """Of the reviews that complain, before `CHANGE_YEAR` and from then on."""
    cost: float
    """The rating points that a complaint takes off."""
    complaints: str
    praise: str


THEMES = {
    "packaging": PlantedTheme(
        (0.03, 0.33),
        1.5,
        "The packaging was damaged and leaking|Flimsy packaging that fell apart in my hands|"
        "Sadly the packaging came crushed and sticky|The packaging is cheap and tore at once|"
        "Such poor packaging for something so fragile|The packaging had split and made a bad mess",
        "The packaging is sturdy and smart|Lovely packaging that makes a good gift|"
        "Neat packaging kept everything safe",
    ),
    "delivery": PlantedTheme(
        (0.09, 0.09),
        1.0,
        "Delivery was painfully slow this time|The delivery came two weeks late|"
        "Delivery was late and nobody apologised|A slow and careless delivery",
        "Delivery was quick and friendly|The delivery came a day early, happily|"
        "A fast and careful delivery",
    ),
    "price": PlantedTheme(
        (0.11, 0.11),
        1.0,
        "The price is far too high for this|Not worth the steep price they ask|"
        "The price has become ridiculous|A painful price for one small bottle",
        "The price is very fair for this|The price is a pleasant surprise|Well worth the price",
    ),
}


def with_remarks(table: pl.DataFrame, scale: Scale, rng: np.random.Generator) -> pl.DataFrame:
    """Add a sentence on each theme to some reviews, and move their ratings to match."""
    late = table["time"].dt.year().to_numpy() >= CHANGE_YEAR
    ratings, texts = table["rating"].to_numpy(), table["text"]
    for theme in THEMES.values():
        draws = rng.random(table.height)
        complains = draws < np.where(late, theme.shares[1], theme.shares[0])
        praises = draws > 1 - _PRAISE_SHARE
        ratings = ratings - theme.cost * complains + _PRAISE_WORTH * praises
        for wordings, chosen in ((theme.complaints, complains), (theme.praise, praises)):
            sentences = pl.Series(["", *(f" {each}." for each in wordings.split("|"))])
            texts += sentences.gather(rng.integers(1, len(sentences), table.height) * chosen)
    step = scale.step or 1
    rounded = np.floor(ratings / step + rng.random(table.height)) * step
    return table.with_columns(rating=rounded.clip(scale.low, scale.high), text=texts)

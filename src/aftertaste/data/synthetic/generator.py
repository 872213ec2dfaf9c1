"""Seeded beer reviews with planted structure, for the demo and the tests."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np
import polars as pl

from aftertaste._core.arrays import Floats, Ints
from aftertaste._core.forks import check_not_forked
from aftertaste.data.reviews import Reviews
from aftertaste.data.scale import Scale
from aftertaste.data.schema import Schema
from aftertaste.data.synthetic import word_lists
from aftertaste.data.synthetic.notes import ASPECTS, Notes, invented_names, pick
from aftertaste.data.synthetic.remarks import with_remarks
from aftertaste.errors import OptionError

_ASPECT_WEIGHTS = np.array([0.08, 0.2, 0.52, 0.2])
_TASTE_RANK = 3
_FIRST_YEAR, _YEARS = 2012, 10
_ROWS_AT_ONCE = 100_000


@dataclass(frozen=True)
class _Beers:
    facts: pl.DataFrame
    family: Ints
    quality: Floats
    strengths: Floats
    """How far each aspect lies from the beer's quality: beers by aspects."""
    traits: Floats


def generate(
    rows: int,
    *,
    seed: int = 0,
    users: int | None = None,
    items: int | None = None,
    words: int | None = None,
    themes: bool = False,
) -> Reviews:
    """Make up beer reviews with planted structure.

    A rating is the sum of the user's generosity, the beer's quality (its style's and its
    maker's included), the user's liking for the style, a low-rank taste and noise. The aspects
    scatter around it, each sentence follows its aspect, and styles are drunk in their season.

    Parameters
    ----------
    rows : int
        How many reviews.
    seed : int, default 0
        The same seed gives the same reviews.
    users, items : int, optional
        How many to draw from. By default they grow with `rows`.
    words : int, default 50
        The rough length of a review; 0 for no text.
    themes : bool, default False
        Add remarks on delivery, packaging and price, which move the rating. Complaints about
        packaging rise from 3% to 33% of reviews in 2020.

    Returns
    -------
    Reviews

    Examples
    --------
    >>> import aftertaste as at
    >>> at.generate(200, users=10).table["user"].n_unique()
    10
    """
    check_not_forked()
    users = max(5, round(rows**0.7)) if users is None else users
    items = max(5, round(rows**0.75 / 3)) if items is None else items
    words = 50 if words is None else words
    if min(rows, users, items) < 1 or words < 0:
        raise OptionError("rows, users and items must be at least 1, and words at least 0.")
    rng = np.random.default_rng(seed)
    beers = _beers(rng, items)
    user, item = _pairs(rng, rows, users, items)
    family = beers.family[item]
    scores = _scores(rng, beers, user, item, users)
    times = _times(rng, family)
    table = beers.facts[item].select(
        ("u" + pl.Series(user).cast(pl.String)).alias("user"),
        pl.all(),
        times.alias("time"),
        rating=scores["rating"],
    )
    if words:
        notes, season = Notes(words), times.dt.month().to_numpy() % 12 // 3
        parts = (slice(start, start + _ROWS_AT_ONCE) for start in range(0, rows, _ROWS_AT_ONCE))
        texts = [notes.write(rng, scores[part], family[part], season[part]) for part in parts]
        table = table.with_columns(text=pl.concat(texts))
    table = table.hstack(scores.select(ASPECTS))
    scale = Scale(1.0, 5.0, 0.5)
    if themes and words:
        table = with_remarks(table, scale, rng)
    sources: dict[str, tuple[str, ...]] = {name: (name,) for name in table.columns}
    schema = Schema(scale, dict.fromkeys(ASPECTS, scale), sources=sources, synthetic=True)
    return Reviews(table, schema)


def _beers(rng: np.random.Generator, count: int) -> _Beers:
    styles = pl.DataFrame(
        [
            (style, abv, number, family.appeal)
            for number, family in enumerate(word_lists.FAMILIES)
            for style, abv in family.styles.items()
        ],
        schema=["style", "abv", "family", "appeal"],
        orient="row",
    )
    styles = styles[rng.permutation(count) % styles.height]
    makers = max(2, count // 8)
    maker = rng.integers(makers, size=count)
    maker_names = invented_names(np.arange(makers) * 37 + 70) + " "
    maker_names += pick(rng, word_lists.MAKER_KINDS, makers)
    names = pick(rng, word_lists.NAME_STARTS, count) + " " + pick(rng, word_lists.NAME_ENDS, count)
    facts = pl.DataFrame(
        {
            "item": "b" + pl.int_range(count, eager=True).cast(pl.String),
            "item_name": names + " " + styles["style"],
            "maker": maker_names.gather(maker),
            "style": styles["style"],
            "abv": (styles["abv"].to_numpy() * rng.lognormal(0, 0.08, count)).round(1),
        }
    )
    quality = styles["appeal"].to_numpy() + rng.normal(0, 0.25, makers)[maker]
    return _Beers(
        facts,
        styles["family"].to_numpy(),
        quality + rng.normal(0, 0.33, count),
        rng.normal(0, 0.15, (count, len(ASPECTS))),
        rng.normal(0, 1, (count, _TASTE_RANK)),
    )


def _pairs(rng: np.random.Generator, rows: int, users: int, items: int) -> tuple[Ints, Ints]:
    """Who reviews what. Low numbers are the most active, and a pair seldom comes twice."""

    def skewed(population: int, size: int) -> Ints:
        offset = 2 + population / 200
        drawn = offset * ((population / offset + 1) ** rng.random(size) - 1)
        return np.minimum(drawn.astype(np.int64), population - 1)

    user, item = skewed(users, rows), skewed(items, rows)
    for _ in range(6):
        again = np.flatnonzero(~pl.Series(user * items + item).is_first_distinct().to_numpy())
        user[again], item[again] = skewed(users, len(again)), skewed(items, len(again))
    return user, item


def _scores(
    rng: np.random.Generator, beers: _Beers, user: Ints, item: Ints, users: int
) -> pl.DataFrame:
    rows = len(user)
    generosity = rng.normal(0, 0.28, users)[user]
    style_liking = rng.normal(0, 0.2, (users, len(word_lists.FAMILIES)))[user, beers.family[item]]
    taste = (rng.normal(0, 0.14, (users, _TASTE_RANK))[user] * beers.traits[item]).sum(axis=1)
    liking = 3.6 + beers.quality[item] + style_liking + taste + rng.normal(0, 0.25, rows)
    aspects = (liking + generosity)[:, None] + beers.strengths[item]
    aspects += rng.normal(0, 0.35, aspects.shape)
    rating = (aspects * _ASPECT_WEIGHTS).sum(axis=1) + rng.normal(0, 0.2, rows)
    halves = np.clip(np.round(np.column_stack([aspects, rating]) * 2) / 2, 1, 5)
    return pl.DataFrame(halves, schema=[*ASPECTS, "rating"], orient="row")


def _times(rng: np.random.Generator, family: Ints) -> pl.Series:
    peak = np.array([each.peak_month - 0.5 for each in word_lists.FAMILIES])[family] / 12
    years = rng.integers(_YEARS, size=len(family)) + rng.normal(peak, 0.24) % 1
    seconds = pl.Series((years * 365.25 * 86_400).astype(np.int64))
    return pl.select(datetime(_FIRST_YEAR, 1, 1) + pl.duration(seconds=pl.lit(seconds))).to_series()
